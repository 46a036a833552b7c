package survivors

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// volume is a pod's persistent volume, with its location on the node.
type volume struct {
	evidence.PersistentVolume
	pod    *target
	places []place
	// mounts are those that it was seen to have, which may since have been detached.
	mounts []host.Mount
	// mounted says that a mount of it was seen, and not only a path or a server from its spec.
	mounted bool
	// onBtrfs marks a filesystem whose files have other device numbers than its mounts.
	onBtrfs bool
	// subvolume is the device number of its files, if it is all of a btrfs mount of the host.
	subvolume evidence.Device
	// released says that its superblock was seen to be gone.
	released bool
}

func (v *volume) holds(p place) bool {
	return slices.ContainsFunc(v.places, func(own place) bool { return own.holds(p) })
}

func (v *volume) overlaps(p place) bool { return v.holds(p) || slices.ContainsFunc(v.places, p.holds) }

func (v *volume) devices() (devices []evidence.Device) {
	for _, p := range v.places {
		if device := p.filesystem.device; device != "" && !slices.Contains(devices, device) {
			devices = append(devices, device)
		}
	}
	return devices
}

func (v *volume) isOn(device evidence.Device) bool { return slices.Contains(v.devices(), device) }

// wholeDisk returns the block device of a volume that is all of one, or nothing.
func (v *volume) wholeDisk() evidence.Device {
	whole := func(p place) bool {
		return p.path == "/" && p.filesystem.device != "" && !p.filesystem.device.Anonymous()
	}
	return values.OrZero(values.Find(v.places, whole)).filesystem.device
}

// onNodesDisk reports whether the spec gives the volume as a path on the node.
func (v *volume) onNodesDisk() bool { return v.Path != "" && v.Server == "" }

// remote reports whether the pod reaches the volume over a network. A disk or a directory of the node that has its name is
// then the server's, as with Longhorn's share manager.
func (v *volume) remote() bool {
	return (v.ManyNodes && !v.Block) || slices.ContainsFunc(v.places, func(p place) bool { return p.filesystem.server != "" })
}

// traceVolumes finds the location of each volume. The kubelet has usually removed its mount by now, so that takes its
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
	s.traceThroughMounts(ctx)
	s.traceThroughDevices(ctx)
	index.writable = values.Filter(index.all, func(v *volume) bool { return !v.ReadOnly })
	for _, v := range index.all {
		for _, place := range v.places {
			if known := index.byFilesystem[place.filesystem]; !slices.Contains(known, v) {
				index.byFilesystem[place.filesystem] = append(known, v)
			}
		}
		if len(v.places) == 0 && !v.ReadOnly {
			index.unplaced = append(index.unplaced, v)
		}
	}
	s.findKnownFilesystems(ctx)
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
	for _, seen := range pod.SeenMounts {
		i := slices.IndexFunc(volumes, func(v *volume) bool { return v.Name == seen.Volume })
		if i < 0 {
			spec := evidence.PersistentVolume{Name: seen.Volume, Block: seen.Type == evidence.RawBlock, ReadOnly: evidence.AllReadOnly(pod.Volumes)}
			i, volumes = len(volumes), append(volumes, &volume{PersistentVolume: spec, pod: pod})
		}
		switch {
		case s.deviceReused(seen):
		case seen.Type == evidence.RawBlock:
			volumes[i].addDisk(seen.Device)
		default:
			volumes[i].addMount(host.Mount{MountOrigin: seen.MountOrigin, Point: seen.Path, Type: seen.Type})
		}
	}
	// Each mount that no spec explains is one of the claims that could not be read.
	if len(unread) > len(volumes)-fromSpec && !evidence.AllReadOnly(unread) {
		pod.Untraced = text.WithError(unread[0].Label()+" could not be resolved to a PersistentVolume", unread[0].Unread)
	}
	return volumes
}

// deviceReused reports whether the kernel has given the number of a removed disk or filesystem to another.
func (s *search) deviceReused(seen evidence.Mount) bool {
	if device, _ := s.blockDevice(seen.Device); device.Sequence != 0 && seen.DiskSequence != 0 {
		return device.Sequence != seen.DiskSequence
	}
	now := s.mounts.byDevice[seen.Device]
	if now == nil || seen.Type == evidence.RawBlock {
		return false
	}
	return now.Type != seen.Type || now.Address != seen.Address || (now.Type == "tmpfs" && now.Source != seen.Source)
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
	var file host.File
	switch {
	case err != nil:
	case mount == nil:
		err = errors.New("the host's mount table was not read")
	case mount.Type == "devtmpfs":
		if file, err = s.kernel.FileAt(ctx, s.mounts.init, source); file.BlockDevice != "" {
			v.addDisk(file.BlockDevice)
		}
	default:
		v.places = append(v.places, placesOf(*mount, source)...)
		v.mounted, v.onBtrfs = mount.Point == source, mount.Type == "btrfs"
		if v.mounted && v.onBtrfs {
			file, err = s.kernel.FileAt(ctx, s.mounts.init, source)
			v.subvolume = file.Device
		}
		// A directory that a provisioner has made is no mount point, and would be missing if its disk had been detached.
		if !v.mounted && v.provisioned() && strings.Contains(path.Base(source), v.Name) && mount.OnLocalDisk() {
			file, err = s.kernel.FileAt(ctx, s.mounts.init, source)
			v.mounted = file.Directory
		}
	}
	if err != nil && !v.ReadOnly {
		v.pod.Untraced = text.WithError(v.Label()+" could not be found on the node", text.Excerpt(err.Error()))
	}
}

func (v *volume) addPlaces(places ...place) {
	for _, place := range places {
		if !slices.Contains(v.places, place) {
			v.places = append(v.places, place)
		}
	}
	v.mounted = true
}

func (v *volume) addDisk(device evidence.Device) { v.addPlaces(onDevice(device, "/")) }

func (v *volume) addMount(mount host.Mount) {
	v.addPlaces(placesOf(mount, mount.Point)...)
	v.mounts, v.onBtrfs = append(v.mounts, mount), v.onBtrfs || mount.Type == "btrfs"
}

// sharedWith reports whether a pod has the same claim.
func (v *volume) sharedWith(pod evidence.Pod) bool {
	return v.Claim != "" && pod.Namespace == v.pod.Namespace && slices.Contains(pod.VolumeClaims, v.Claim)
}
