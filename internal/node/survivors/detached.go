package survivors

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
)

// matchDetached has only the device, as no table says at which directory of it the mount begins.
func (s *search) matchDetached(ctx context.Context, task host.Task, handle host.Handle, file host.File) (found []match) {
	if !file.HoldsData {
		return s.matchBlockDevice(task, file)
	}
	onSameDevice := s.volumes.byFilesystem[filesystem{device: file.Device}]
	for _, v := range onSameDevice {
		wasItsMount := slices.ContainsFunc(v.mounts, func(m host.Mount) bool { return m.ID != 0 && m.ID == handle.Mount })
		if wasItsMount || slices.Contains(v.places, onDevice(file.Device, "/")) {
			found = append(found, match{volume: v, detached: true})
		}
	}
	for _, v := range s.volumes.writable {
		if len(onSameDevice) == 0 && v.subvolume == file.Device {
			found = append(found, match{volume: v, detached: true})
		}
	}
	// Shared memory is a deleted file on a mount of the kernel's own, and a GPU's buffer is on another.
	isBuffer := file.Device.Anonymous() && strings.HasPrefix(handle.Path, "/dmabuf:")
	keepsData := handle.Writes && !handle.Deleted && !isBuffer
	if len(found) > 0 || !keepsData {
		return found
	}
	suspects := slices.Clone(onSameDevice)
	for _, v := range s.volumes.writable {
		if !slices.Contains(onSameDevice, v) && s.mayBeDetached(v, file.Device) {
			suspects = append(suspects, v)
		}
	}
	if len(suspects) == 0 || s.isAtItsPath(ctx, task, handle, file) || s.isAtItsPath(ctx, s.mounts.init, handle, file) {
		return nil
	}
	for _, v := range onSameDevice {
		if slices.ContainsFunc(s.filesIn(ctx, v, handle.Path), func(f host.File) bool { return f.Inode == file.Inode }) {
			return append(found, s.matchesAt(v, handle)...)
		}
	}
	for _, v := range suspects {
		found = append(found, match{volume: v, detached: true, uncertain: true})
	}
	return found
}

// matchesAt returns every volume that holds a file which was found in one. Several pods can have the same.
func (s *search) matchesAt(in *volume, handle host.Handle) (found []match) {
	var places []place
	for _, p := range in.places {
		places = append(places, place{p.filesystem, path.Join(p.path, handle.Path)})
	}
	for _, v := range s.volumes.holding(places) {
		found = append(found, match{volume: v, places: places, detached: true})
	}
	return found
}

// isAtItsPath reports whether a task has the very same file at the handle's path, outside every volume. It looks only
// on a local disk.
func (s *search) isAtItsPath(ctx context.Context, task host.Task, handle host.Handle, file host.File) bool {
	mount := s.mounts.over(task, handle.Path)
	if mount == nil || len(s.volumes.holding(placesOf(*mount, handle.Path))) > 0 {
		return false
	}
	// Before Linux 6.8, the maps of a file in an overlay give the device and the inode beneath it.
	beneathOverlay := mount.Type == "overlay" && handle.Through == evidence.HoldMemoryMap
	if !beneathOverlay && (mount.Device != file.Device || (!mount.OnLocalDisk() && mount.Type != "tmpfs")) {
		return false
	}
	there, err := s.kernel.FileAt(ctx, task, handle.Path)
	s.noteHandlesOf(task, err)
	return there.Inode == file.Inode || (beneathOverlay && there.HoldsData)
}

// filesIn returns the files in use at a path below the root of a volume that the host has on a local disk. A mount of the
// volume that has been detached shows its files at such paths.
func (s *search) filesIn(ctx context.Context, v *volume, inside string) (files []host.File) {
	for _, p := range v.places {
		i := slices.IndexFunc(s.mounts.ofHost, func(m host.Mount) bool {
			return m.Device == p.filesystem.device && m.OnLocalDisk() && host.Within(p.path, m.Root)
		})
		if i < 0 {
			continue
		}
		mount := s.mounts.ofHost[i]
		at := path.Join(mount.Point, below(p.path, mount.Root), inside)
		if over := host.MountOver(at, s.mounts.ofHost); over.Device == mount.Device {
			file, err := s.kernel.FileAt(ctx, s.mounts.init, at)
			s.noteFor(v.pod, err)
			files = append(files, file)
		}
	}
	return files
}
