package host

import (
	"context"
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
	for _, ref := range s.podFiles(ctx, process) {
		helpers, volume, rootfs := s.heldAt(ref.Path)
		listed := func(h evidence.Holder) bool { return h.PID == process.PID && h.Volume == volume && h.Rootfs == rootfs }
		if helpers != nil && len(helpers.Holders) < holdersShown && !slices.ContainsFunc(helpers.Holders, listed) {
			holder := evidence.Holder{Thread: s.withOwner(ctx, process.Thread), Through: string(ref.Through), Volume: volume, Rootfs: rootfs}
			helpers.Holders = append(helpers.Holders, holder)
		}
	}
}

// podFiles lists what a process holds that may lie in a pod's volumes or root filesystems.
func (s *helperSearch) podFiles(ctx context.Context, process task) []Handle {
	task := s.taskOf(process.Thread)
	open, err := s.descriptors(ctx, task)
	s.noteOf(process, err)
	mapped, err := s.MappedFiles(ctx, task)
	s.noteOf(process, err)
	held := values.Filter(slices.Concat(open.handles, mapped), func(h Handle) bool { return mayBePods(h.Path) })
	for _, socket := range open.sockets {
		if path := s.sockets[socket]; path != "" {
			held = append(held, Handle{Through: evidence.HoldSocket, Path: path})
		}
	}
	return held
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
	s.sockets = map[uint64]string{}
	for _, socket := range values.OrZero(sockets).Rows {
		if mayBePods(socket.Path) {
			s.sockets[socket.Inode] = socket.Path
		}
	}
}
