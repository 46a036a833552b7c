package host

import (
	"strings"

	"github.com/prometheus/procfs"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
)

// addKernelHolders finds what keeps a pod's files busy although no process has them open, so that lsof shows nothing.
func (s *helperSearch) addKernelHolders() {
	s.addLoopDevices()
	s.addSwapFiles()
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

func (s *helperSearch) addLoopDevices() {
	devices, err := names(s.direct("sys", "block"))
	s.note(err)
	for _, name := range values.Filter(devices, func(name string) bool { return strings.HasPrefix(name, "loop") }) {
		file, err := s.attribute("sys", "block", name, "loop", "backing_file")
		if s.note(err); !mayBePods(file) {
			continue
		}
		holder := evidence.KernelHolder{Kind: evidence.LoopDevice, Device: "/dev/" + name, Path: strings.TrimSuffix(file, " (deleted)")}
		above, err := names(s.direct("sys", "block", name, "holders"))
		if s.note(err); len(above) > 0 {
			holder.Mapping, err = s.attribute("sys", "block", above[0], "dm", "name")
			s.note(err)
		}
		s.addKernelHolder(holder)
	}
}

func (s *helperSearch) addSwapFiles() {
	proc, err := procfs.NewFS(s.direct("proc"))
	if s.note(err); err != nil {
		return
	}
	swaps, err := proc.Swaps()
	s.note(err)
	for _, swap := range swaps {
		s.addKernelHolder(evidence.KernelHolder{Kind: evidence.SwapFile, Path: swap.Filename})
	}
}
