package host

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// rootfsPath matches a container's root filesystem in containerd's bundle folder.
var rootfsPath = regexp.MustCompile(`/([0-9a-f]{64})/rootfs(?:/|$)`)

const holdersShown = 8

// reference is a path that a process keeps open.
type reference struct {
	through evidence.Hold
	path    string
}

func mayBePods(path string) bool {
	return strings.Contains(path, "/pods/") || strings.Contains(path, "/rootfs")
}

// heldAt returns the pod in whose volume or root filesystem a path lies, or nil.
func (s *helperSearch) heldAt(path string) (helpers *evidence.Helpers, volume string, rootfs evidence.ContainerID) {
	if uid, mount, inVolume := volumeAt(path); inVolume {
		return s.found[uid], mount.Volume, ""
	}
	rootfs = evidence.ContainerID(text.Submatch(rootfsPath, path))
	return s.found[s.owners[rootfs]], "", rootfs
}

func (s *helperSearch) addHolder(ctx context.Context, process task) {
	if process.PID == s.Kubelet || process.PID == s.Runtime || process.inKernel() {
		return
	}
	folder := s.direct("proc", process.PID.String())
	references, err := guarded(ctx, s.tasks, fmt.Sprintf("the open files of PID %d", process.PID), func() ([]reference, error) {
		return podReferences(folder, s.sockets)
	})
	s.noteOf(process, err)
	for _, ref := range references {
		helpers, volume, rootfs := s.heldAt(ref.path)
		listed := func(h evidence.Holder) bool { return h.PID == process.PID && h.Volume == volume && h.Rootfs == rootfs }
		if helpers != nil && len(helpers.Holders) < holdersShown && !slices.ContainsFunc(helpers.Holders, listed) {
			holder := evidence.Holder{Thread: s.withOwner(ctx, process.Thread), Through: string(ref.through), Volume: volume, Rootfs: rootfs}
			helpers.Holders = append(helpers.Holders, holder)
		}
	}
}

// podReferences only reads links: following one would touch the filesystem behind it.
func podReferences(processFolder string, sockets map[string]string) (references []reference, failure error) {
	add := func(through evidence.Hold, link string) {
		path, err := os.Readlink(processFolder + link)
		failure = cmp.Or(failure, unlessGone(err))
		if bound := sockets[path]; bound != "" {
			through, path = evidence.HoldSocket, bound
		}
		if mayBePods(path) {
			references = append(references, reference{through, strings.TrimSuffix(path, " (deleted)")})
		}
	}
	add(evidence.HoldWorkingDirectory, "/cwd")
	add(evidence.HoldRootDirectory, "/root")
	add(evidence.HoldExecutable, "/exe")
	descriptors, listErr := names(processFolder + "/fd")
	for _, descriptor := range descriptors {
		add(evidence.HoldOpenFile, "/fd/"+descriptor)
	}
	mapped, mapsErr := mappedFiles(Task{folder: processFolder})
	for _, handle := range values.Filter(mapped, func(h Handle) bool { return mayBePods(h.Path) }) {
		references = append(references, reference{handle.Through, handle.Path})
	}
	return references, cmp.Or(listErr, unlessGone(mapsErr), failure)
}

// readBoundSockets finds the host's sockets whose path is in a pod's files. Such a socket pins the mount, and its
// descriptor shows no path.
func (s *helperSearch) readBoundSockets() {
	table, err := procfs.NewFS(s.direct("proc", "1"))
	if s.note(err); err != nil {
		return
	}
	sockets, err := table.NetUNIX()
	s.note(err)
	s.sockets = map[string]string{}
	for _, socket := range values.OrZero(sockets).Rows {
		if mayBePods(socket.Path) {
			s.sockets[fmt.Sprintf("socket:[%d]", socket.Inode)] = socket.Path
		}
	}
}
