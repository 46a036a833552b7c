package survivors

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// match is a volume that a handle is on, or may be on.
type match struct {
	*volume
	// places is where the handle is, if that is known.
	places              []place
	detached, uncertain bool
}

// deviceNode is a path in a /dev.
type deviceNode struct {
	mount evidence.MountID
	path  string
}

func (s *search) findWriters(ctx context.Context, tasks []host.Task) {
	// A released filesystem has no open files. Its disk, while that is attached, can still be opened as a raw device.
	unproved := values.Filter(s.volumes.writable, func(v *volume) bool { return !v.released })
	if len(unproved) == 0 && !slices.ContainsFunc(s.volumes.writable, s.hasDisk) {
		return
	}
	for _, task := range tasks {
		handles, err := s.kernel.OpenFiles(ctx, task)
		s.noteHandlesOf(task, err)
		if slices.ContainsFunc(handles, func(h host.Handle) bool { return h.Path == "/dev/fuse" }) {
			s.fuseDaemons = append(s.fuseDaemons, task)
		}
		// Reading a process's maps takes its memory lock, so they are read only where they could matter.
		if slices.ContainsFunc(unproved, func(v *volume) bool { return !task.Nested || s.mayReach(task, v) }) {
			mapped, err := s.kernel.MappedFiles(ctx, task)
			s.noteHandlesOf(task, err)
			handles = slices.Concat(handles, mapped)
		}
		for _, handle := range handles {
			if handle.Writes && strings.HasPrefix(handle.Path, "/dev/loop") {
				s.loopUsers[handle.Path] = task
			}
			for _, found := range s.matches(ctx, task, &handle) {
				s.addWriter(ctx, task, handle, found)
			}
		}
	}
}

func (s *search) hasDisk(v *volume) bool {
	device, err := s.blockDevice(v.wholeDisk())
	return device.Name != "" || err != nil
}

// matches returns the volumes to which the task can write through the handle. It marks a handle on a directory as such.
func (s *search) matches(ctx context.Context, task host.Task, handle *host.Handle) []match {
	switch {
	case handle.Through == evidence.HoldMemoryMap && handle.Shared: // it can be made writable later
		return s.matchMapped(ctx, task, *handle)
	case handle.Through == evidence.HoldMemoryMap, handle.Through == evidence.HoldExecutable:
		return nil
	}
	mount := s.mounts.find(task, handle.Mount)
	if !handle.Writes {
		if !s.isOpenDirectory(ctx, task, *handle, mount) {
			return nil
		}
		handle.Through, handle.Writes = evidence.HoldOpenDirectory, true
	}
	switch {
	case mount == nil:
		return s.matchDetached(ctx, task, *handle, s.identifyDetached(ctx, task, *handle))
	case mount.Type == "devtmpfs", mount.Type == "tmpfs" && host.Within(handle.Path, "/dev"):
		node := deviceNode{handle.Mount, handle.Path}
		file, known := s.identified[node]
		if !known {
			if file = s.identify(ctx, task, *handle); file.Device != "" {
				s.identified[node] = file
			}
		}
		return append(s.matchBlockDevice(task, file), s.matchAttached(task, *handle, *mount)...)
	case !mount.Writable && handle.Through != evidence.HoldOpenFile:
		return nil
	}
	return s.matchAttached(task, *handle, *mount)
}

// isOpenDirectory is for a handle that is open for reading. That changes nothing in a file, but files can be created
// through a directory. The kubelet opens directories only to measure them.
func (s *search) isOpenDirectory(ctx context.Context, task host.Task, handle host.Handle, mount *host.Mount) bool {
	if slices.Contains(s.Daemons, task.PID) {
		return false
	}
	if handle.Writes = true; mount != nil && len(s.matchAttached(task, handle, *mount)) == 0 {
		return false
	}
	isDirectory, err := s.kernel.IsDirectory(ctx, task, handle)
	s.noteHandlesOf(task, err)
	return isDirectory
}

// identifyDetached avoids asking about a file on a volume's SMB mount, which could wait for the server.
func (s *search) identifyDetached(ctx context.Context, task host.Task, handle host.Handle) host.File {
	for _, v := range values.Filter(s.volumes.writable, func(v *volume) bool { return !v.released }) {
		if smb := values.Find(v.mounts, func(m host.Mount) bool { return m.ID == handle.Mount && host.Family(m.Type) == "cifs" }); smb != nil {
			return host.File{Device: smb.Device, HoldsData: true}
		}
	}
	return s.identify(ctx, task, handle)
}

func (s *search) identify(ctx context.Context, task host.Task, handle host.Handle) host.File {
	file, err := s.kernel.Identify(ctx, task, handle)
	s.noteHandlesOf(task, err)
	return file
}

// matchAttached has the mount's line, which says exactly where the handle is. Only the volume's location can be uncertain.
func (s *search) matchAttached(task host.Task, handle host.Handle, mount host.Mount) (found []match) {
	places := placesOf(mount, handle.Path)
	for _, v := range s.volumes.holding(places) {
		found = append(found, match{volume: v, places: places})
	}
	// Any mount that a pod has was given to it by the kubelet.
	if len(found) > 0 || !handle.Writes || task.PodUID != "" {
		return found
	}
	suspects := values.Filter(s.volumes.namedIn(places[0].path), func(v *volume) bool { return !v.mounted || !v.remote() })
	if !s.volumes.accountedFor[mount.Device] {
		suspects = append(suspects, s.volumes.unplaced...)
	}
	for _, v := range suspects {
		found = append(found, match{volume: v, uncertain: true})
	}
	return found
}

func (s *search) matchBlockDevice(task host.Task, file host.File) (found []match) {
	if file.BlockDevice == "" {
		return nil
	}
	for _, v := range s.volumes.holding([]place{onDevice(file.BlockDevice, "/")}) {
		found = append(found, match{volume: v})
	}
	if len(found) == 0 && !s.volumes.accountedFor[file.BlockDevice] && !s.mappedFor(task.PodUID, file.BlockDevice) {
		for _, v := range values.Filter(s.volumes.unplaced, func(v *volume) bool { return v.Block }) {
			found = append(found, match{volume: v, uncertain: true})
		}
	}
	return found
}

func (s *search) mappedFor(pod types.UID, device evidence.Device) bool {
	return slices.Contains(s.volumes.byPod[pod], onDevice(device, "/"))
}

// matchMapped has a device and a path, but not the mount from which the path begins. Mostly that is one of the task's own.
func (s *search) matchMapped(ctx context.Context, task host.Task, handle host.Handle) []match {
	device := handle.File.Device
	candidates := s.volumes.byFilesystem[filesystem{device: device}]
	mayBeUnplaced := handle.Writes && !s.volumes.accountedFor[device]
	if len(candidates) == 0 && !mayBeUnplaced {
		return nil
	}
	mount := s.mounts.over(task, handle.Path)
	if mount != nil && mount.Device == device {
		// A path from a detached mount can pass for one on the same filesystem.
		if found := s.matchAttached(task, handle, *mount); len(found) > 0 || len(candidates) == 0 || task.PodUID != "" {
			return found
		}
	}
	return s.matchDetached(ctx, task, handle, handle.File)
}

// entitled reports whether the task belongs to another pod that was given the same data.
func (s *search) entitled(task host.Task, found match) bool {
	if task.PodUID == "" || task.PodUID == found.pod.NodeUID() {
		return false
	}
	return found.sharedWith(s.Neighbour(task.PodUID)) || slices.ContainsFunc(s.volumes.byPod[task.PodUID], func(own place) bool {
		return slices.ContainsFunc(found.places, own.holds)
	})
}

// addWriter keeps one hold of each process, and the certain writers ahead of the others.
func (s *search) addWriter(ctx context.Context, task host.Task, handle host.Handle, found match) {
	writers := found.pod.Writers
	alreadyListed := func(w evidence.Writer) bool { return w.PID == task.PID && (found.uncertain || !w.Uncertain) }
	full := len(writers) == maxListed && (found.uncertain || !writers[maxListed-1].Uncertain)
	if found.ReadOnly || full || slices.ContainsFunc(writers, alreadyListed) || s.entitled(task, found) {
		return
	}
	writer := evidence.Writer{
		Thread: s.kernel.Describe(ctx, task), Volume: found.Label(), Through: handle.Through, Path: text.Excerpt(handle.Path),
		Detached: found.detached, Uncertain: found.uncertain,
	}
	writers = slices.DeleteFunc(writers, func(w evidence.Writer) bool { return w.PID == task.PID })
	at := slices.IndexFunc(writers, func(w evidence.Writer) bool { return w.Uncertain })
	if found.uncertain || at < 0 {
		at = len(writers)
	}
	found.pod.Writers = slices.Insert(writers, at, writer)[:min(len(writers)+1, maxListed)]
}
