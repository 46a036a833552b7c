package survivors

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/internal/node/host"
	"github.com/pastgrace/pastgrace/internal/values"
)

// traceThroughMounts finds the mounts that the kubelet or a driver has made of the volumes, for any pod.
func (s *search) traceThroughMounts(ctx context.Context) {
	index := &s.volumes
	claimed := map[string][]*volume{}
	for _, v := range values.Filter(index.all, func(v *volume) bool { return v.Claim != "" }) {
		claimed[v.Name] = append(claimed[v.Name], v)
	}
	index.byPod = map[types.UID][]place{}
	for _, mount := range s.mounts.ofHost {
		s.tracePodMount(ctx, mount, claimed)
	}
	for _, mount := range s.mounts.ofHost {
		s.traceByName(ctx, s.mounts.init, mount, s.stagedAt(ctx, mount, claimed))
	}
	for _, table := range s.mounts.all {
		for _, mount := range table.private {
			s.traceByName(ctx, table.first, mount, index.namedIn(csiStagingParent(mount.Point)))
		}
	}
}

func (s *search) tracePodMount(ctx context.Context, mount host.Mount, claimed map[string][]*volume) {
	uid, name, mapped := mount.BlockMapping()
	add, places := func(v *volume) { v.addMount(mount) }, placesOf(mount, mount.Point)
	if mapped {
		node, _ := s.kernel.FileAt(ctx, s.mounts.init, mount.Point) // its user then counts as not entitled
		if node.BlockDevice == "" {
			return
		}
		add, places = func(v *volume) { v.addDisk(node.BlockDevice) }, []place{onDevice(node.BlockDevice, "/")}
	} else {
		pod, ofPod, isVolume := mount.PodVolume()
		if uid, name = pod, ofPod.Volume; !isVolume || !ofPod.IsPersistentRoot() {
			return
		}
	}
	s.volumes.byPod[uid] = append(s.volumes.byPod[uid], places...)
	for _, v := range claimed[name] {
		if v.sharedWith(s.Neighbour(uid)) {
			add(v)
		}
	}
}

// traceByName assigns a mount to the volumes staged there, and to those that its device or directory is named after.
func (s *search) traceByName(ctx context.Context, task host.Task, mount host.Mount, staged []*volume) {
	named := s.volumes.byName[path.Base(mount.Root)]
	// A pod that has mounted a disk by itself is the storage system's, and serves the volume from it.
	if task.PodUID == "" {
		named = slices.Concat(named, s.volumes.byName[path.Base(mount.Source)])
	}
	named = values.Filter(named, func(v *volume) bool { return !v.remote() || !mount.OnLocalDisk() })
	for _, v := range slices.Concat(staged, named) {
		if mount.Type != "devtmpfs" {
			v.addMount(mount)
			continue
		}
		node, err := s.kernel.FileAt(ctx, task, mount.Point)
		if s.noteFor(v.pod, err); node.BlockDevice != "" {
			v.addDisk(node.BlockDevice)
		}
	}
}

// csiStagingParent returns the kubelet's directory for a staged CSI volume, if a mount point is in one. Some drivers mount
// at its globalmount, and others, such as ceph-csi, below that.
func csiStagingParent(point string) string {
	if parent, _, staged := strings.Cut(point+"/", "/globalmount/"); staged {
		return parent
	}
	return ""
}

func (s *search) isStaging(mount host.Mount) bool {
	return csiStagingParent(mount.Point) != "" || host.Within(mount.Point, path.Join(s.KubeletRoot, "plugins"))
}

// stagedAt returns the volumes of which a mount of the host is the staging mount.
func (s *search) stagedAt(ctx context.Context, mount host.Mount, claimed map[string][]*volume) []*volume {
	if _, _, forOnePod := mount.BlockMapping(); !s.isStaging(mount) || (forOnePod && !strings.Contains(mount.Point, "/staging/")) {
		return nil
	}
	staged, parent := s.volumes.namedIn(mount.Point), csiStagingParent(mount.Point)
	if parent != "" {
		staged = append(staged, claimed[path.Base(parent)]...) // the volume's name before Kubernetes 1.24
	} else if strings.Contains(mount.Point, "/local-volume/mounts/") {
		staged = append(staged, claimed[path.Base(mount.Point)]...)
	}
	// An in-tree volume is known only by the end of its handle, or of its plugin's directory.
	inTree := values.Filter(s.volumes.all, func(v *volume) bool { return v.Driver == "" && v.Handle != "" })
	if len(inTree) == 0 {
		return staged
	}
	handle := mount.Point
	if parent != "" {
		var err error
		handle, err = s.kernel.StagedHandle(ctx, parent)
		for _, v := range values.Filter(inTree, func(v *volume) bool { return !v.mounted }) {
			s.noteFor(v.pod, err)
		}
	}
	return append(staged, values.Filter(inTree, func(v *volume) bool {
		return path.Base(handle) == v.Handle || (parent == "" && strings.HasSuffix(handle, "-"+v.Handle))
	})...)
}

// traceThroughDevices finds the disk of a raw block volume whose mapping was never seen, by its name.
func (s *search) traceThroughDevices(ctx context.Context) {
	unplaced := values.Filter(s.volumes.all, func(v *volume) bool { return v.Block && len(v.places) == 0 })
	if len(unplaced) == 0 {
		return
	}
	deviceNames, _ := s.kernel.DeviceNames(ctx) // the volume then stays unplaced
	for _, v := range unplaced {
		for _, device := range slices.Sorted(maps.Keys(deviceNames)) {
			// The paths of a multipath device have its name too. The pod had the device on top.
			if found, _ := s.blockDevice(device); len(found.Holders) == 0 && v.namesDevice(deviceNames[device]) {
				v.addDisk(device)
			}
		}
	}
}
