package survivors

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/pastgrace/pastgrace/internal/node/host"
	"github.com/pastgrace/pastgrace/internal/text"
)

// A failed read affects only the pods that it could concern. One blocked process must not make a whole node unknown.

// note takes a failed read that concerns every pod.
func (s *search) note(err error) {
	s.failure = cmp.Or(s.failure, err)
	for _, pod := range s.pods {
		s.noteFor(pod, err)
	}
}

func (s *search) noteFor(pod *target, err error) {
	if err != nil && pod.Incomplete == "" {
		pod.Incomplete, s.failure = text.Excerpt(err.Error()), cmp.Or(s.failure, err)
	}
}

// noteWhere takes a failed read that concerns the pods of some volumes.
func (s *search) noteWhere(err error, concerns func(*volume) bool) {
	if err == nil {
		return
	}
	s.noteDenial(err)
	for _, v := range s.volumes.writable {
		if concerns(v) {
			s.noteFor(v.pod, err)
		}
	}
}

// noteDenial lets doctor report a lack of rights, also where no pod is concerned.
func (s *search) noteDenial(err error) {
	if errors.Is(err, fs.ErrPermission) {
		s.failure = cmp.Or(s.failure, err)
	}
}

func (s *search) noteForVolumes(err error) { s.noteWhere(err, func(*volume) bool { return true }) }

// noteHandlesOf takes a failed read of what a task has open or mapped.
func (s *search) noteHandlesOf(task host.Task, err error) {
	s.noteWhere(err, func(v *volume) bool { return s.couldWrite(task, v) })
}

// couldWrite reports whether a task's handles must be read before the volume can be cleared.
func (s *search) couldWrite(task host.Task, v *volume) bool {
	return !v.released && s.mayReach(task, v) && !s.entitled(task, match{volume: v})
}

// mayReach reports whether a task has a way to a volume. In the host's PID namespace, /proc leads to every mount.
func (s *search) mayReach(task host.Task, v *volume) bool {
	table := s.mounts.byView[viewOf(task)]
	switch {
	case len(v.places) == 0 && !v.Block && !s.volumes.anyUnaccounted && len(s.orphans) == 0:
		return false // the volume has no filesystem on this node
	case !task.Nested, table == nil:
		return true
	case len(v.places) == 0:
		return task.PodUID == "" // any mount that a pod has was given to it by the kubelet
	}
	if s.reached[table] == nil {
		s.reached[table] = map[*volume]bool{}
		for mount := range table.matching(func(shape *host.Mount) bool { return s.volumes.onFilesystemOf(*shape) }) {
			for _, overlapping := range s.volumes.overlapping(placesOf(mount, mount.Point)) {
				s.reached[table][overlapping] = true
			}
		}
	}
	return s.reached[table][v]
}

// noteLaunchOf takes a failed read of a task's command line or environment. A container's process cannot be older than
// its pod, and it ends with its PID namespace unless that is the host's.
func (s *search) noteLaunchOf(ctx context.Context, task host.Task, err error) {
	if err == nil {
		return
	}
	s.noteDenial(err)
	started := s.kernel.Describe(ctx, task).Started
	for _, pod := range s.pods {
		mayBeItsProcess := pod.HostPID && !task.Nested && pod.Hostname != ""
		mayBeItsMachine := pod.RuntimeClass != "" || slices.ContainsFunc(pod.Sandboxes, hasHandler)
		if task.PodUID == pod.NodeUID() || (task.PodUID == "" && mayBeYounger(started, pod) && (mayBeItsProcess || mayBeItsMachine)) {
			s.noteFor(pod, err)
		}
	}
}
