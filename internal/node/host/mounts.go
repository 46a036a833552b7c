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

// PodVolume returns the pod and the volume at or below which the mount lies.
func (m Mount) PodVolume() (types.UID, evidence.Mount, bool) {
	uid, mount, ok := volumeAt(m.Point)
	mount.Type, mount.MountOrigin = m.Type, m.MountOrigin
	return uid, mount, ok
}

// volumeAt returns the pod and volume that a path lies in.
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

// Mounts lists the mounts in the pods' volumes. It reads the table of PID 1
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
		known, wanted := mounts[uid]
		sameMount := func(m evidence.Mount) bool { return m.Path == mount.Path && m.Device == mount.Device }
		if ok && wanted && !slices.ContainsFunc(known, sameMount) {
			mounts[uid] = append(known, mount)
		}
	})
}

// MountTable reads the mounts that a task can reach. It is empty if the task has ended.
func (h *Host) MountTable(ctx context.Context, task Task) ([]Mount, error) {
	return readOfTask(ctx, h, task, "mount table", func() (table []Mount, err error) {
		err = scanMounts(task.file("mountinfo"), func(mount Mount) {
			mount.Point = filepath.Join(task.Root, mount.Point) // under chroot, the table begins at the task's root
			table = append(table, mount)
		})
		return table, err
	})
}

// ConfiguredMountPoints lists the mount points in the host's fstab.
func (h *Host) ConfiguredMountPoints(ctx context.Context) ([]string, error) {
	return guarded(ctx, h.files, "/etc/fstab", func() (points []string, err error) {
		fstab, err := h.readFile("/etc/fstab")
		for line := range strings.Lines(string(fstab)) {
			if fields := strings.Fields(line); len(fields) > 1 && !strings.HasPrefix(fields[0], "#") {
				points = append(points, filepath.Clean(fields[1]))
			}
		}
		return points, unlessGone(err)
	})
}
