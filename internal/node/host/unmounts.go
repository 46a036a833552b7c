package host

import (
	"context"
	"maps"
	"slices"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
)

// unmountedBy finds the filesystem that a blocked umount2 waits for, and the pod's volume that it belongs to.
//
// The last unmount of a filesystem first takes the mount out of the table, and then writes the dirty data out. While
// it hangs, its path therefore leads to the filesystem beneath, which is not at fault.
func (s *blockageSearch) unmountedBy(ctx context.Context, call blockedCall) (evidence.Storage, evidence.PodVolume) {
	var volume evidence.PodVolume
	uid, at, inVolume := volumeAt(call.path)
	seen, asked := s.query.Mounts[uid]
	if inVolume && asked {
		volume = evidence.PodVolume{Pod: uid, Volume: at.Volume}
	}
	if mount := values.Find(seen, func(m evidence.Mount) bool { return m.Path == call.path }); mount != nil {
		return s.storage.describe(ctx, Mount{MountOrigin: mount.MountOrigin, Type: mount.Type}), volume
	}
	var storage evidence.Storage
	if mount := MountOver(call.path, s.storage.mountsOf(ctx, call.Task)); mount != nil && mount.Point == call.path {
		storage = s.storage.describe(ctx, *mount)
	} else {
		unmounted := values.Filter(s.volumes, func(m Mount) bool { return s.storage.onHostAt(m.Device) == nil })
		storage, _ = onlyOneInTrouble(s.storage.describeAll(ctx, slices.Concat(unmounted, s.storage.unmountedDisks())))
	}
	if !inVolume && storage.Point == "" { // a staging mount, which is the volume's last
		volume = s.volumeOn(storage.Device)
	}
	return storage, volume
}

func (s *blockageSearch) volumeOn(device evidence.Device) evidence.PodVolume {
	for _, uid := range slices.Sorted(maps.Keys(s.query.Mounts)) {
		for _, mount := range s.query.Mounts[uid] {
			if mount.Device == device && mount.IsPersistentRoot() {
				return evidence.PodVolume{Pod: uid, Volume: mount.Volume}
			}
		}
	}
	return evidence.PodVolume{}
}
