package survivors

import (
	"context"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pastgrace/pastgrace/evidence"
)

// systemFolders are where a node has filesystems of its own.
var systemFolders = []string{
	"/", "/boot", "/boot/efi", "/etc", "/home", "/opt", "/srv", "/tmp", "/usr", "/var", "/var/tmp",
	"/var/log", "/var/log/audit", "/var/log/journal", "/var/log/pods",
	"/var/lib", "/var/lib/containerd", "/var/lib/containers", "/var/lib/docker", "/var/lib/etcd", "/var/lib/rancher",
}

// volatileTypes keep no data that another node could mount.
var volatileTypes = sets.New(
	"autofs", "binfmt_misc", "bpf", "cgroup", "cgroup2", "configfs", "debugfs", "devpts", "devtmpfs", "efivarfs", "erofs",
	"fuse.lxcfs", "fusectl", "hugetlbfs", "mqueue", "nfsd", "nsfs", "overlay", "proc", "pstore", "ramfs", "rootfs", "rpc_pipefs",
	"securityfs", "selinuxfs", "squashfs", "sysfs", "tmpfs", "tracefs",
)

// filesystemsSpokenFor finds the filesystems that cannot be a volume whose device is not known: the node's own, and
// those of other volumes.
func (s *search) filesystemsSpokenFor(ctx context.Context) map[evidence.Device]bool {
	configured, err := s.kernel.ConfiguredMountPoints(ctx)
	s.note(err)
	ownPoints := sets.New(slices.Concat(systemFolders, configured, []string{s.KubeletRoot})...)
	spokenFor := map[evidence.Device]bool{}
	for device, mount := range s.mounts.byDevice {
		spokenFor[device] = volatileTypes.Has(mount.Type)
	}
	for _, mount := range s.mounts.ofHost {
		_, ofPod, isVolume := mount.PodVolume()
		wholeDisk := mount.Root == "/" && !mount.Device.Anonymous()
		ofAnotherVolume := wholeDisk && ((isVolume && ofPod.IsPersistentRoot()) || path.Base(mount.Point) == csiStagingFolder)
		spokenFor[mount.Device] = spokenFor[mount.Device] || ownPoints.Has(mount.Point) || ofAnotherVolume
	}
	for _, v := range s.volumes.all {
		for _, p := range v.places {
			spokenFor[p.filesystem.device] = spokenFor[p.filesystem.device] || p.path == "/"
		}
	}
	return spokenFor
}

// mayBeDetached reports whether a detached filesystem, which is on none of the volume's known devices, could yet be it.
func (s *search) mayBeDetached(v *volume, device evidence.Device) bool {
	listed := s.mounts.byDevice[device]
	switch {
	case s.volumes.spokenFor[device]:
		return false
	case len(v.places) == 0:
		return true
	case v.onBtrfs:
		return device.Anonymous() && listed == nil
	case v.mounted:
		return false
	case v.Server != "":
		return device.Anonymous() && (listed == nil || strings.HasPrefix(listed.Type, "nfs"))
	}
	// Its path is a plain folder now, on which a disk may have been mounted.
	return !device.Anonymous() && listed == nil
}
