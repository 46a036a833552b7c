package survivors

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// volume is a pod's persistent volume, with where on the node it lies.
type volume struct {
	evidence.PersistentVolume
	pod    *target
	places []place
	// mountIDs are the mounts that it was seen to have, which may since have been detached.
	mountIDs []evidence.MountID
	// mounted says that a mount of it was seen, and not only a path or a server from its spec.
	mounted bool
	// onBtrfs marks a filesystem whose files have other device numbers than its mounts.
	onBtrfs bool
}

// traceVolumes works out where each volume lies. The kubelet has usually removed its mount by now, so that takes its
// spec, what was seen earlier, and what others have mounted of it.
func (s *search) traceVolumes(ctx context.Context) {
	index := &s.volumes
	index.byFilesystem, index.byName = map[filesystem][]*volume{}, map[string][]*volume{}
	for _, pod := range s.Pods {
		index.all = append(index.all, s.volumesOf(ctx, s.pods[pod.NodeUID()])...)
	}
	if len(index.all) == 0 {
		return
	}
	for _, v := range index.all {
		for _, name := range v.driverNames() {
			index.byName[name] = append(index.byName[name], v)
		}
	}
	s.traceThroughMounts()
	for _, v := range index.all {
		for _, place := range v.places {
			if known := index.byFilesystem[place.filesystem]; !slices.Contains(known, v) {
				index.byFilesystem[place.filesystem] = append(known, v)
			}
		}
		if len(v.places) == 0 {
			index.unplaced = append(index.unplaced, v)
		}
	}
	index.spokenFor = s.filesystemsSpokenFor(ctx)
}

func (s *search) volumesOf(ctx context.Context, pod *target) []*volume {
	var volumes []*volume
	unread := values.Filter(pod.Volumes, func(v evidence.PersistentVolume) bool { return v.Name == "" })
	for _, spec := range values.Filter(pod.Volumes, func(v evidence.PersistentVolume) bool { return v.Name != "" }) {
		v := &volume{PersistentVolume: spec, pod: pod}
		s.traceSpec(ctx, v)
		volumes = append(volumes, v)
	}
	fromSpec := len(volumes)
	for _, sighted := range pod.Sighted {
		i := slices.IndexFunc(volumes, func(v *volume) bool { return v.Name == sighted.Volume })
		if i < 0 {
			i, volumes = len(volumes), append(volumes, &volume{PersistentVolume: evidence.PersistentVolume{Name: sighted.Volume}, pod: pod})
		}
		if !s.deviceReused(sighted) {
			volumes[i].addMount(host.Mount{MountOrigin: sighted.MountOrigin, Point: sighted.Path, Type: sighted.Type})
		}
	}
	// Each mount that no spec explains is one of the claims that could not be read.
	if len(unread) > len(volumes)-fromSpec {
		pod.Untraced = text.WithError(unread[0].Label()+" could not be followed to its volume", unread[0].Unread)
	}
	return volumes
}

// deviceReused reports whether the kernel has given the number of a filesystem that has gone to another.
func (s *search) deviceReused(sighted evidence.Mount) bool {
	now := s.mounts.byDevice[sighted.Device]
	return now != nil && (now.Type != sighted.Type || (now.Type == "tmpfs" && now.Source != sighted.Source))
}

func (s *search) traceSpec(ctx context.Context, v *volume) {
	if v.Server != "" {
		v.places = append(v.places, onServer(v.Server, v.Path))
	}
	if v.Server != "" || v.Path == "" {
		return
	}
	source, err := s.kernel.Canonical(ctx, v.Path)
	mount := host.MountOver(source, s.mounts.ofHost)
	switch {
	case err != nil:
	case mount == nil:
		err = errors.New("the host's mount table was not read")
	case mount.Type == "devtmpfs":
		var node host.File
		if node, err = s.kernel.FileAt(ctx, source); node.BlockDevice != "" {
			v.places, v.mounted = append(v.places, onDevice(node.BlockDevice, "/")), true
		}
	default:
		v.places = append(v.places, placesOf(*mount, source)...)
		v.mounted, v.onBtrfs = mount.Point == source, mount.Type == "btrfs"
	}
	if err != nil {
		v.pod.Untraced = text.WithError(v.Label()+" could not be found on the node", text.Excerpt(err.Error()))
	}
}

func (v *volume) addMount(mount host.Mount) {
	for _, place := range placesOf(mount, mount.Point) {
		if !slices.Contains(v.places, place) {
			v.places = append(v.places, place)
		}
	}
	v.mountIDs, v.mounted, v.onBtrfs = append(v.mountIDs, mount.ID), true, v.onBtrfs || mount.Type == "btrfs"
}

// driverNames returns the names that are too long to be anything else's by chance. The kubelet's CSI plugin stages a
// volume under the hash of its handle.
func (v *volume) driverNames() []string {
	const distinctive = 16
	if v.Handle == "" {
		return nil
	}
	names := []string{v.Handle, fmt.Sprintf("%x", sha256.Sum256([]byte(v.Handle)))}
	if v.Claim != "" && strings.HasPrefix(v.Name, "pvc-") {
		names = append(names, v.Name)
	}
	return values.Filter(names, func(name string) bool { return len(name) >= distinctive })
}

// traceThroughMounts finds the mounts that the kubelet or a driver has made of the volumes, for any pod.
func (s *search) traceThroughMounts() {
	index := &s.volumes
	claimed := map[string][]*volume{}
	for _, v := range values.Filter(index.all, func(v *volume) bool { return v.Claim != "" }) {
		claimed[v.Name] = append(claimed[v.Name], v)
	}
	index.ofNeighbours = map[types.UID][]place{}
	for _, mount := range s.mounts.ofHost {
		uid, ofPod, isVolume := mount.PodVolume()
		if !isVolume || !ofPod.IsPersistentRoot() {
			continue
		}
		index.ofNeighbours[uid] = append(index.ofNeighbours[uid], placesOf(mount, mount.Point)...)
		for _, v := range claimed[ofPod.Volume] {
			if v.sharedWith(s.Neighbour(uid)) {
				v.addMount(mount)
			}
		}
	}
	for _, table := range s.mounts.all {
		for _, mount := range table.mounts {
			named := slices.Concat(index.byName[path.Base(mount.Source)], index.byName[path.Base(mount.Root)])
			if path.Base(mount.Point) == csiStagingFolder {
				parent := path.Base(path.Dir(mount.Point)) // the volume's name before Kubernetes 1.24
				named = slices.Concat(named, index.byName[parent], claimed[parent])
			}
			for _, v := range named {
				v.addMount(mount)
			}
		}
	}
}

const csiStagingFolder = "globalmount"

// sharedWith reports whether a pod has the same claim.
func (v *volume) sharedWith(pod evidence.Pod) bool {
	return v.Claim != "" && pod.Namespace == v.pod.Namespace && slices.Contains(pod.VolumeClaims, v.Claim)
}
