package survivors

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
)

// systemMountPoints are where a node has filesystems of its own.
var systemMountPoints = []string{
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

// findKnownFilesystems finds the filesystems that cannot be a volume whose device is not known: the node's own, and
// those of other volumes.
func (s *search) findKnownFilesystems(ctx context.Context) {
	configured, err := s.kernel.ConfiguredMountPoints(ctx)
	s.noteWhere(err, func(v *volume) bool { return !v.mounted })
	systemPoints, configuredPoints := sets.New(systemMountPoints...).Insert(s.KubeletRoot), sets.New(configured...)
	accountedFor, ofSystem, wholeVolumes := map[evidence.Device]bool{}, map[evidence.Device]bool{}, map[evidence.Device]bool{}
	for device, mount := range s.mounts.byDevice {
		accountedFor[device] = volatileTypes.Has(mount.Type)
	}
	for _, mount := range s.mounts.ofHost {
		_, ofPod, isVolume := mount.PodVolume()
		ofAnotherVolume := mount.OnLocalDisk() && ((isVolume && ofPod.IsPersistentRoot()) || csiStagingParent(mount.Point) != "")
		wholeVolumes[mount.Device] = wholeVolumes[mount.Device] || (ofAnotherVolume && mount.Root == "/")
		ofSystem[mount.Device] = ofSystem[mount.Device] || systemPoints.Has(mount.Point)
		accountedFor[mount.Device] = accountedFor[mount.Device] || ofSystem[mount.Device] || configuredPoints.Has(mount.Point) || ofAnotherVolume
	}
	for _, v := range s.volumes.all {
		for _, p := range v.places {
			accountedFor[p.filesystem.device] = accountedFor[p.filesystem.device] || p.path == "/" || v.onNodesDisk()
			wholeVolumes[p.filesystem.device] = wholeVolumes[p.filesystem.device] || p.path == "/"
		}
	}
	s.volumes.accountedFor, s.volumes.ofSystem, s.volumes.wholeVolumes = accountedFor, ofSystem, wholeVolumes
	s.volumes.anyUnaccounted = slices.ContainsFunc(s.mounts.ofHost, func(m host.Mount) bool {
		_, _, ofPod := m.PodVolume()
		return !accountedFor[m.Device] && !ofPod && !s.isStaging(m)
	})
}

// mayBeDetached reports whether a detached filesystem, which is on none of the volume's known devices, could yet be it.
func (s *search) mayBeDetached(v *volume, device evidence.Device) bool {
	listed := s.mounts.byDevice[device]
	switch {
	case len(v.places) == 0 && !v.Block && listed != nil && listed.OnLocalDisk() && !volatileTypes.Has(listed.Type):
		// Some CSI drivers provide a directory of one of the node's disks.
		return !s.volumes.wholeVolumes[device]
	case s.volumes.accountedFor[device], v.released:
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
	// Its path is a plain directory now, on which a disk may have been mounted.
	return !device.Anonymous() && listed == nil
}
