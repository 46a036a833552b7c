package host

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/coreos/go-systemd/v22/unit"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
)

// volumePath matches wherever the kubelet's root is, as it may be reached
// through a symlink or a bind mount.
var volumePath = regexp.MustCompile(`/pods/([^/]+)/(?:(?:volumes|volumeDevices)/([^/]+)|volume-subpaths)/([^/]+)`)

// Mount is a line of a mount table.
type Mount struct {
	evidence.MountOrigin
	Parent evidence.MountID
	// Point is a path from the root of the mount namespace.
	Point    string
	Type     string
	Writable bool
}

// OnLocalDisk reports whether the kernel reads the filesystem from a block device itself.
func (m Mount) OnLocalDisk() bool {
	return (!m.Device.Anonymous() && m.Type != "fuseblk") || m.Type == "btrfs" || m.Type == "zfs"
}

// blockMapping matches where the kubelet and CSI drivers bind a raw device for a pod.
var blockMapping = regexp.MustCompile(`/plugins/.*/volumeDevices/(?:publish/)?([^/]+)/(?:dev/)?([^/]+)$`)

// BlockMapping returns the pod and the volume for which the mount binds a raw device.
func (m Mount) BlockMapping() (pod types.UID, volume string, ok bool) {
	if !strings.Contains(m.Point, "/volumeDevices/") {
		return "", "", false
	}
	match := blockMapping.FindStringSubmatch(m.Point)
	if match == nil {
		return "", "", false
	}
	return types.UID(match[2]), match[1], true
}

// PodVolume returns the pod and the volume at or below which the mount lies.
func (m Mount) PodVolume() (types.UID, evidence.Mount, bool) {
	uid, mount, ok := volumeAt(m.Point)
	mount.Type, mount.MountOrigin = m.Type, m.MountOrigin
	return uid, mount, ok
}

// volumeAt returns the pod and volume that a path is in.
func volumeAt(path string) (types.UID, evidence.Mount, bool) {
	if !strings.Contains(path, "/pods/") {
		return "", evidence.Mount{}, false
	}
	match := volumePath.FindStringSubmatch(path)
	if match == nil {
		return "", evidence.Mount{}, false
	}
	return types.UID(match[1]), evidence.Mount{Plugin: evidence.VolumePlugin(match[2]), Volume: match[3], Path: path}, true
}

// Mounts lists the mounts in the pods' volumes, and the raw devices that are mapped for them. It reads the table of PID 1
// and of the given daemons, which on OpenShift have a mount namespace of their own.
func (h *Host) Mounts(uids []types.UID, daemons ...evidence.PID) (map[types.UID][]evidence.Mount, error) {
	mounts := make(map[types.UID][]evidence.Mount, len(uids))
	for _, uid := range uids {
		mounts[uid] = []evidence.Mount{}
	}
	read := map[string]bool{}
	for _, pid := range append([]evidence.PID{1}, daemons...) {
		link, _ := os.Readlink(h.direct("proc", pid.String(), "ns", "mnt"))
		namespace := cmp.Or(link, pid.String())
		if pid == 0 || read[namespace] {
			continue
		}
		read[namespace] = true
		err := h.addMounts(pid, mounts)
		// A daemon that has exited has no table, also before it is reaped.
		if exited := pid != 1 && (gone(err) || errors.Is(err, syscall.EINVAL)); err != nil && !exited {
			return nil, err
		}
	}
	return mounts, nil
}

func (h *Host) addMounts(pid evidence.PID, mounts map[types.UID][]evidence.Mount) error {
	return scanMounts(h.direct("proc", pid.String(), "mountinfo"), func(line Mount) {
		uid, mount, ok := line.PodVolume()
		if pod, volume, mapped := line.BlockMapping(); mapped && mounts[pod] != nil {
			uid, mount = pod, evidence.Mount{Volume: volume, Path: line.Point, Type: evidence.RawBlock}
			mount.Device = h.boundDevice(pid, line)
			ok = mount.Device != ""
		}
		known, wanted := mounts[uid]
		sameMount := func(m evidence.Mount) bool { return m.Path == mount.Path && m.Device == mount.Device }
		if ok && wanted && !slices.ContainsFunc(known, sameMount) {
			if mount.Type == evidence.RawBlock || mount.IsPersistentRoot() {
				mount.DiskSequence = h.diskSequence(mount.Device)
			}
			mounts[uid] = append(known, mount)
		}
	})
}

// boundDevice returns the block device whose node a mount binds. The node is in memory, and the device is not opened.
func (h *Host) boundDevice(pid evidence.PID, mount Mount) evidence.Device {
	if mount.Type != "devtmpfs" && mount.Type != "tmpfs" {
		return ""
	}
	node, _ := cachedStat(h.direct("proc", pid.String(), "root", mount.Point)) // the volume then counts as never seen
	return node.BlockDevice
}

// MountTable reads the mounts that a task can reach. It is empty if the task has ended.
func (h *Host) MountTable(ctx context.Context, task Task) ([]Mount, error) {
	return readOfTask(ctx, h, task, "mount table", func() (table []Mount, err error) {
		// Many tables are copies of one another, and growing each step by step would double the cost of reading it.
		table = make([]Mount, 0, h.lastTableSize.Load())
		err = scanMounts(task.file("mountinfo"), func(mount Mount) {
			if task.Root != "/" { // under chroot, the table begins at the task's root
				mount.Point = filepath.Join(task.Root, mount.Point)
			}
			table = append(table, mount)
		})
		h.lastTableSize.Store(int64(len(table)))
		return table, err
	})
}

// ConfiguredMountPoints lists the mount points in the host's fstab and in its administrator's systemd mount units.
func (h *Host) ConfiguredMountPoints(ctx context.Context) ([]string, error) {
	return guarded(ctx, h.files, "/etc/fstab", func() (points []string, err error) {
		fstab, err := h.readFile("/etc/fstab")
		for line := range strings.Lines(string(fstab)) {
			if fields := strings.Fields(line); len(fields) > 1 && !strings.HasPrefix(fields[0], "#") {
				points = append(points, filepath.Clean(fields[1]))
			}
		}
		// A mount unit is named after its mount point. One that is missed only leaves a verdict unknown.
		directory, _ := h.Resolve("/etc/systemd/system")
		units, _ := names(directory)
		for _, name := range units {
			if escaped, isMount := strings.CutSuffix(name, ".mount"); isMount {
				points = append(points, unit.UnitNamePathUnescape(escaped))
			}
		}
		return points, unlessGone(err)
	})
}
