package survivors

import (
	"context"
	"slices"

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
	if len(s.volumes.all) == 0 {
		return
	}
	for _, task := range tasks {
		files, err := s.kernel.OpenFiles(ctx, task)
		s.note(err)
		mapped, err := s.kernel.MappedFiles(ctx, task)
		s.note(err)
		for _, handle := range slices.Concat(files, mapped) {
			// A file that is open for reading changes nothing. One that is mapped can be made writable later.
			if !handle.Writes && handle.Through != evidence.HoldMemoryMap {
				continue
			}
			for _, found := range s.matches(ctx, task, handle) {
				s.addWriter(ctx, task, handle, found)
			}
		}
	}
}

func (s *search) matches(ctx context.Context, task host.Task, handle host.Handle) []match {
	if handle.Through == evidence.HoldMemoryMap {
		return s.matchMapped(ctx, task, handle)
	}
	switch mount := s.mounts.byID[handle.Mount]; {
	case mount == nil:
		return s.matchDetached(ctx, task, handle, s.identify(ctx, task, handle))
	case mount.Type == "devtmpfs", mount.Type == "tmpfs" && host.Within(handle.Path, "/dev"):
		node := deviceNode{handle.Mount, handle.Path}
		file, known := s.identified[node]
		if !known {
			if file = s.identify(ctx, task, handle); file.Device != "" {
				s.identified[node] = file
			}
		}
		return append(s.matchBlockDevice(task, file), s.matchAttached(task, handle, *mount)...)
	default:
		return s.matchAttached(task, handle, *mount)
	}
}

func (s *search) identify(ctx context.Context, task host.Task, handle host.Handle) host.File {
	file, err := s.kernel.Identify(ctx, task, handle)
	s.note(err)
	return file
}

// matchAttached has the mount's line, which says exactly where the handle is. Doubt is left only about the volume.
func (s *search) matchAttached(task host.Task, handle host.Handle, mount host.Mount) (found []match) {
	places := placesOf(mount, handle.Path)
	for _, v := range s.volumes.holding(places) {
		found = append(found, match{volume: v, places: places})
	}
	// What a pod has attached, the kubelet has given it.
	if len(found) > 0 || !handle.Writes || task.PodUID != "" {
		return found
	}
	suspects := s.volumes.namedIn(places[0].path)
	if !s.volumes.spokenFor[mount.Device] {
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
	if len(found) == 0 && task.PodUID == "" && !s.volumes.spokenFor[file.BlockDevice] {
		for _, v := range values.Filter(s.volumes.unplaced, func(v *volume) bool { return v.Block }) {
			found = append(found, match{volume: v, uncertain: true})
		}
	}
	return found
}

// matchMapped has a device and a path, but not the mount from which the path begins. Mostly that is one of the task's own.
func (s *search) matchMapped(ctx context.Context, task host.Task, handle host.Handle) []match {
	device := handle.File.Device
	candidates := s.volumes.byFilesystem[filesystem{device: device}]
	mayBeUnplaced := handle.Writes && !s.volumes.spokenFor[device]
	if len(candidates) == 0 && !mayBeUnplaced {
		return nil
	}
	mount := host.MountOver(handle.Path, values.OrZero(s.mounts.byView[viewOf(task)]).mounts)
	if mount == nil || mount.Device != device {
		return s.matchDetached(ctx, task, handle, handle.File)
	}
	found := s.matchAttached(task, handle, *mount)
	// A path from a detached mount can pass for one on the same filesystem.
	if len(found) == 0 && len(candidates) > 0 && task.PodUID == "" {
		return s.matchDetached(ctx, task, handle, handle.File)
	}
	return found
}

// matchDetached has only the device, as no table says at which folder of it the mount begins.
func (s *search) matchDetached(ctx context.Context, task host.Task, handle host.Handle, file host.File) (found []match) {
	if !file.HoldsData {
		return s.matchBlockDevice(task, file)
	}
	// Shared memory is a deleted file on a mount of the kernel's own.
	keepsData := handle.Writes && !handle.Deleted
	onSameDevice := s.volumes.byFilesystem[filesystem{device: file.Device}]
	for _, v := range onSameDevice {
		if slices.Contains(v.places, onDevice(file.Device, "/")) || slices.Contains(v.mountIDs, handle.Mount) {
			found = append(found, match{volume: v, detached: true})
		}
	}
	if len(found) > 0 || !keepsData {
		return found
	}
	suspects := onSameDevice
	if len(suspects) > 0 && s.isAtItsPath(ctx, handle, file) {
		return nil
	}
	for _, v := range s.volumes.all {
		if !slices.Contains(onSameDevice, v) && s.mayBeDetached(v, file.Device) {
			suspects = append(slices.Clip(suspects), v)
		}
	}
	for _, v := range suspects {
		found = append(found, match{volume: v, detached: true, uncertain: true})
	}
	return found
}

// isAtItsPath reports whether the host has the very same file at the handle's path, outside every volume. It looks only
// on a local disk.
func (s *search) isAtItsPath(ctx context.Context, handle host.Handle, file host.File) bool {
	mount := host.MountOver(handle.Path, s.mounts.ofHost)
	if mount == nil || mount.Device != file.Device || len(s.volumes.holding(placesOf(*mount, handle.Path))) > 0 {
		return false
	}
	if mount.Device.Anonymous() && mount.Type != "btrfs" && mount.Type != "tmpfs" {
		return false
	}
	there, err := s.kernel.FileAt(ctx, handle.Path)
	s.note(err)
	return there.Inode == file.Inode
}

// entitled reports whether the task belongs to another pod that was given the same data.
func (s *search) entitled(task host.Task, found match) bool {
	if task.PodUID == "" || task.PodUID == found.pod.NodeUID() {
		return false
	}
	return found.sharedWith(s.Neighbour(task.PodUID)) || slices.ContainsFunc(s.volumes.ofNeighbours[task.PodUID], func(own place) bool {
		return slices.ContainsFunc(found.places, own.holds)
	})
}

// addWriter keeps one hold of each process, and the certain writers ahead of the others.
func (s *search) addWriter(ctx context.Context, task host.Task, handle host.Handle, found match) {
	writers := found.pod.Writers
	noNews := func(w evidence.Writer) bool { return w.PID == task.PID && (found.uncertain || !w.Uncertain) }
	full := len(writers) == shown && (found.uncertain || !writers[shown-1].Uncertain)
	if full || slices.ContainsFunc(writers, noNews) || s.entitled(task, found) {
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
	found.pod.Writers = slices.Insert(writers, at, writer)[:min(len(writers)+1, shown)]
}
