package survivors

import (
	"context"
	"slices"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
)

// findMounts looks for the volumes in the mount tables.
func (s *search) findMounts(ctx context.Context) {
	for _, mount := range s.mounts.ofHost {
		s.addStaged(mount)
		s.addBlockMapping(mount)
	}
	for _, table := range s.mounts.all {
		for _, mount := range table.private {
			s.addPrivateMount(ctx, table.first, mount)
		}
	}
}

func (s *search) addBlockMapping(mount host.Mount) {
	uid, name, _ := mount.BlockMapping()
	if pod := s.pods[uid]; pod != nil && !pod.isReadOnly(name) {
		pod.Mounts = appendBounded(pod.Mounts, evidence.StrayMount{Volume: name, Path: mount.Point})
	}
}

// addPrivateMount records a mount that only another namespace has. A process there can write by path, with nothing open
// between two writes.
func (s *search) addPrivateMount(ctx context.Context, task host.Task, mount host.Mount) {
	addStray := func(pod *target, volume string) {
		pod.Mounts = appendBounded(pod.Mounts, evidence.StrayMount{Volume: volume, Path: mount.Point, In: s.kernel.Describe(ctx, task)})
	}
	if uid, copied, isVolume := mount.PodVolume(); isVolume && s.pods[uid] != nil && s.pods[uid].isPersistent(copied) {
		addStray(s.pods[uid], copied.Volume)
		return
	}
	handle := host.Handle{Through: evidence.HoldPrivateMount, Path: mount.Point, Writes: mount.Writable}
	for _, found := range s.matchAttached(task, handle, mount) {
		// A read-only mount matters only where it is all that keeps the filesystem, and its dirty data, alive.
		keepsAlive := found.wholeDisk() != "" && !slices.ContainsFunc(s.mounts.ofHost, func(m host.Mount) bool { return m.Device == mount.Device })
		switch {
		case found.ReadOnly, task.PodUID == found.pod.NodeUID(), s.entitled(task, found):
		case mount.Writable && task.PodUID == "":
			s.addWriter(ctx, task, handle, found)
		case mount.Writable, keepsAlive:
			// None of the other pod's processes was seen to use it, so none is named as a writer.
			addStray(found.pod, found.Name)
		}
	}
}

func (t *target) isReadOnly(name string) bool {
	return evidence.AllReadOnly(t.Volumes) || slices.ContainsFunc(t.Volumes, func(v evidence.PersistentVolume) bool { return v.Name == name && v.ReadOnly })
}

func (t *target) isPersistent(mount evidence.Mount) bool {
	return mount.IsPersistentRoot() && !slices.Contains(t.ReadOnlyCSI, mount.Volume) && !t.isReadOnly(mount.Volume)
}

// addStaged records the mount that the kubelet's MountDevice makes once for all the pods of a volume, and any other that the
// host has of a disk that only a driver should mount.
func (s *search) addStaged(mount host.Mount) {
	if !s.volumes.onFilesystemOf(mount) {
		return
	}
	isStaging, places := s.isStaging(mount), placesOf(mount, mount.Point)
	_, _, ofPod := mount.PodVolume()
	for _, v := range s.volumes.holding(places) {
		isLeftover := !ofPod && v.Path == "" && v.wholeDisk() == mount.Device && !s.volumes.ofSystem[mount.Device] && !s.usedByOtherPod(v) &&
			len(s.volumes.byPod[v.pod.NodeUID()]) == 0
		if (isStaging || isLeftover) && !s.neededByAnother(v, places) {
			v.pod.Staged = appendBounded(v.pod.Staged, evidence.StrayMount{Volume: v.Name, Path: mount.Point, OutsideKubelet: !isStaging})
		}
	}
}

func (s *search) neededByAnother(v *volume, staged []place) bool {
	for uid, mounted := range s.volumes.byPod {
		if uid != v.pod.NodeUID() && slices.ContainsFunc(mounted, staged[0].holds) {
			return true
		}
	}
	return false
}

func appendBounded[T comparable](list []T, item T) []T {
	if len(list) == maxListed || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
