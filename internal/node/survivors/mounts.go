package survivors

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
)

// blockMapping matches where the kubelet and CSI drivers bind a raw device for a pod.
var blockMapping = regexp.MustCompile(`/plugins/.*/volumeDevices/(?:publish/)?([^/]+)/(?:dev/)?([^/]+)$`)

// findMounts looks for the volumes in the mount tables.
func (s *search) findMounts(ctx context.Context) {
	onHost := sets.New[attachment]()
	for _, mount := range s.mounts.ofHost {
		onHost.Insert(s.mounts.attachmentOf(mount))
		s.addStaged(mount)
	}
	for _, table := range s.mounts.all {
		for _, mount := range table.mounts {
			if table.ofHost {
				s.addBlockMapping(mount)
			} else if !onHost.Has(s.mounts.attachmentOf(mount)) {
				s.addPrivateMount(ctx, table.first, mount)
			}
		}
	}
}

func (s *search) addBlockMapping(mount host.Mount) {
	if !strings.Contains(mount.Point, "/volumeDevices/") {
		return
	}
	if match := blockMapping.FindStringSubmatch(mount.Point); match != nil && s.pods[types.UID(match[2])] != nil {
		pod := s.pods[types.UID(match[2])]
		pod.Mounts = appendShown(pod.Mounts, evidence.StrayMount{Volume: match[1], Path: mount.Point})
	}
}

// addPrivateMount takes a mount that only another namespace has. A process there can write by path, with nothing open
// between two writes.
func (s *search) addPrivateMount(ctx context.Context, task host.Task, mount host.Mount) {
	if uid, copied, isVolume := mount.PodVolume(); isVolume && s.pods[uid] != nil && s.pods[uid].isPersistent(copied) {
		stray := evidence.StrayMount{Volume: copied.Volume, Path: mount.Point, In: s.kernel.Describe(ctx, task)}
		s.pods[uid].Mounts = appendShown(s.pods[uid].Mounts, stray)
		return
	}
	// A pod's mounts are in its spec, and one of the host's folders is no sign that it writes there.
	if !mount.Writable || task.PodUID != "" {
		return
	}
	handle := host.Handle{Through: evidence.HoldPrivateMount, Path: mount.Point, Writes: true}
	for _, found := range s.matchAttached(task, handle, mount) {
		s.addWriter(ctx, task, handle, found)
	}
}

func (t *target) isPersistent(mount evidence.Mount) bool {
	return mount.IsPersistentRoot() && !slices.Contains(t.ReadOnlyCSI, mount.Volume)
}

// addStaged takes the mount that the kubelet's MountDevice makes once for all the pods of a volume.
func (s *search) addStaged(mount host.Mount) {
	if path.Base(mount.Point) != csiStagingFolder && !host.Within(mount.Point, path.Join(s.KubeletRoot, "plugins")) {
		return
	}
	places := placesOf(mount, mount.Point)
	for _, v := range s.volumes.holding(places) {
		if !s.neededByAnother(v, places) {
			v.pod.Staged = appendShown(v.pod.Staged, evidence.StrayMount{Volume: v.Name, Path: mount.Point})
		}
	}
}

func (s *search) neededByAnother(v *volume, staged []place) bool {
	for uid, mounted := range s.volumes.ofNeighbours {
		if uid != v.pod.NodeUID() && slices.ContainsFunc(mounted, staged[0].holds) {
			return true
		}
	}
	return false
}

func appendShown[T comparable](list []T, item T) []T {
	if len(list) == shown || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
