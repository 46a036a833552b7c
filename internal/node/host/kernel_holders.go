package host

import (
	"cmp"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
)

// KernelUser is a file or directory that the kernel itself has in use, so that lsof shows nothing.
type KernelUser struct {
	evidence.KernelHolder
	// Writes is false if it is read-only, or its file has been deleted.
	Writes bool
}

// KernelUsers lists the loop devices, the swap files and the NFS exports that are in use. With an error it still returns
// what it could read.
func (h *Host) KernelUsers() ([]KernelUser, error) {
	loops, loopsErr := h.loopDevices()
	swaps, swapsErr := h.swapFiles()
	exports, exportsErr := h.nfsExports()
	return append(append(loops, swaps...), exports...), cmp.Or(loopsErr, swapsErr, exportsErr)
}

func (h *Host) loopDevices() ([]KernelUser, error) {
	devices, failure := names(h.direct("sys", "block"))
	read := func(elements ...string) string {
		content, err := h.attribute(append([]string{"sys", "block"}, elements...)...)
		failure = cmp.Or(failure, err)
		return content
	}
	var users []KernelUser
	for _, name := range values.Filter(devices, func(name string) bool { return strings.HasPrefix(name, "loop") }) {
		file, deleted := strings.CutSuffix(read(name, "loop", "backing_file"), " (deleted)")
		if file == "" {
			continue
		}
		holder := evidence.KernelHolder{Kind: evidence.LoopDevice, Device: "/dev/" + name, Path: file}
		above, err := names(h.direct("sys", "block", name, "holders"))
		if failure = cmp.Or(failure, err); len(above) > 0 {
			holder.Mapping = read(above[0], "dm", "name")
		}
		users = append(users, KernelUser{holder, !deleted && read(name, "ro") != "1"})
	}
	return users, failure
}

func (h *Host) swapFiles() (users []KernelUser, _ error) {
	proc, err := procfs.NewFS(h.direct("proc"))
	if err != nil {
		return nil, unlessGone(err)
	}
	swaps, err := proc.Swaps()
	for _, swap := range swaps {
		users = append(users, KernelUser{evidence.KernelHolder{Kind: evidence.SwapFile, Path: swap.Filename}, true})
	}
	return users, unlessGone(err)
}

// nfsExports reads the NFS server's cache, whose lines are "path<tab>client(options)".
func (h *Host) nfsExports() (users []KernelUser, _ error) {
	cache, err := h.attribute("proc", "1", "net", "rpc", "nfsd.export", "content")
	for line := range strings.Lines(cache) {
		if path, client, _ := strings.Cut(line, "\t"); strings.HasPrefix(path, "/") && !strings.Contains(client, "()") {
			holder := evidence.KernelHolder{Kind: evidence.NFSExport, Path: strings.ReplaceAll(path, `\040`, " ")}
			users = append(users, KernelUser{holder, strings.Contains(client, "(rw")})
		}
	}
	return users, err
}

// addKernelHolders finds what keeps a pod's files busy although no process has them open.
func (s *helperSearch) addKernelHolders() {
	users, err := s.KernelUsers()
	s.note(err)
	for _, user := range values.Filter(users, func(u KernelUser) bool { return u.Kind != evidence.NFSExport }) {
		s.addKernelHolder(user.KernelHolder)
	}
	s.note(scanMounts(s.direct("proc", "1", "mountinfo"), func(mount Mount) {
		if isNested(mount.Point) {
			s.addKernelHolder(evidence.KernelHolder{Kind: evidence.NestedMount, Path: mount.Point})
		}
	}))
}

// isNested reports whether a mount point lies inside a volume or a root filesystem, where neither daemon mounts anything.
func isNested(point string) bool {
	if _, mount, inVolume := volumeAt(point); inVolume {
		return mount.Plugin != "" && !mount.IsRoot()
	}
	return strings.Contains(point, "/rootfs/")
}

func (s *helperSearch) addKernelHolder(holder evidence.KernelHolder) {
	var helpers *evidence.Helpers
	if helpers, holder.Volume, holder.Rootfs = s.heldAt(holder.Path); helpers != nil && len(helpers.KernelHolders) < holdersShown {
		helpers.KernelHolders = append(helpers.KernelHolders, holder)
	}
}
