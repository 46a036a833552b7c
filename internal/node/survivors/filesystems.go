package survivors

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// markReleased marks the volumes whose every superblock is gone. No file of such a volume can be open, mapped or dirty.
func (s *search) markReleased() {
	for _, v := range s.volumes.writable {
		unlisted := func(m host.Mount) bool { return host.Family(m.Type) == "" }
		v.released = !v.Block && (len(v.mounts) > 0 || v.wholeDisk() != "") && !slices.ContainsFunc(v.mounts, unlisted) && len(s.mountedFilesystems(v)) == 0 &&
			!slices.ContainsFunc(s.orphans, func(orphan host.Superblock) bool { return v.relationOf(orphan, nil) != unrelated })
	}
}

// mountedFilesystems returns one mount of each filesystem that the volume is on, in any mount namespace.
func (s *search) mountedFilesystems(v *volume) (found []host.Mount) {
	for _, device := range v.devices() {
		if mount := s.mounts.byDevice[device]; mount != nil {
			found = append(found, *mount)
		}
	}
	if v.mounted || v.Server+v.Handle == "" {
		return found
	}
	// Its mount was never seen, and any filesystem of its server may have been the one.
	for _, device := range slices.Sorted(maps.Keys(s.mounts.byDevice)) {
		mount := s.mounts.byDevice[device]
		if server, _, remote := evidence.Export(mount.Type, mount.Source); remote && v.namesServer(strings.Trim(server, "[]"), mount.Address) {
			found = append(found, *mount)
		}
	}
	return found
}

// findFilesystems lists the live superblocks of the writable volumes, each with what accounts for it.
func (s *search) findFilesystems(ctx context.Context) {
	s.addOrphans(ctx)
	unmounts := sync.OnceValues(func() ([]host.BlockedUnmount, error) { return s.kernel.BlockedUnmounts(ctx) })
	var idle []*watchedDevice
	for _, v := range s.volumes.writable {
		mounted := s.mountedFilesystems(v)
		if len(mounted) == 0 || !v.mounted {
			s.addUnmounting(v, unmounts)
		}
		if s.usedByOtherPod(v) {
			s.addMounted(v, mounted, true)
			continue
		}
		s.addMounted(v, mounted, false)
		s.addFUSEDaemons(ctx, v)
		if device := v.wholeDisk(); device != "" && !s.volumes.ofSystem[device] && (v.Block || len(mounted) > 0) && s.nothingFound(v) {
			idle = append(idle, &watchedDevice{volume: v, number: device})
		}
	}
	s.watchForWrites(ctx, idle)
}

// usedByOtherPod reports whether another pod has the volume's claim, or a volume of its own on the same data.
func (s *search) usedByOtherPod(v *volume) bool {
	for uid, mounted := range s.volumes.byPod {
		if uid != v.pod.NodeUID() && slices.ContainsFunc(mounted, v.overlaps) {
			return true
		}
	}
	// The kubelet makes no mount of a hostPath volume.
	asked := map[types.UID]bool{"": true, v.pod.NodeUID(): true}
	return v.Path != "" && slices.ContainsFunc(s.tasks, func(task host.Task) bool {
		isNew := !asked[task.PodUID]
		asked[task.PodUID] = true
		return isNew && v.sharedWith(s.Neighbour(task.PodUID))
	})
}

func (s *search) addMounted(v *volume, mounted []host.Mount, byOtherPod bool) {
	for _, mount := range values.Filter(mounted, func(m host.Mount) bool { return !volatileTypes.Has(m.Type) }) {
		found := evidence.LiveFilesystem{State: evidence.FilesystemShared, Type: mount.Type, MountOrigin: mount.MountOrigin}
		onHost := values.Find(s.mounts.ofHost, func(m host.Mount) bool { return m.Device == mount.Device })
		found.Point = values.OrZero(onHost).Point
		staged := slices.ContainsFunc(v.pod.Staged, func(m evidence.StrayMount) bool { return m.Volume == v.Name })
		switch {
		case byOtherPod:
		case host.Family(mount.Type) == "fuse" && (staged || v.Path == ""):
			found.State, found.Uncertain = evidence.FilesystemServed, true
		case staged:
			found.State = evidence.FilesystemUnused
		}
		v.addFilesystem(found)
	}
}

// addUnmounting covers the end of an unmount, in which the kernel no longer lists the superblock and still writes to the
// disk, and the filesystems that it never lists.
func (s *search) addUnmounting(v *volume, unmounts func() ([]host.BlockedUnmount, error)) {
	detached := values.Find(v.pod.Filesystems, func(f evidence.LiveFilesystem) bool { return f.Volume == v.Label() })
	number := v.wholeDisk()
	device, err := s.blockDevice(number)
	s.noteFor(v.pod, err)
	if v.Block || (v.released && !device.Suspended && device.WritesInFlight == 0) {
		return
	}
	blocked, err := unmounts()
	s.noteFor(v.pod, err)
	own := values.Find(blocked, func(u host.BlockedUnmount) bool { return v.namesPath(u.Target) })
	if detached != nil {
		if own != nil {
			// The unmount is this volume's. That the superblock is too is certain only if there is no other.
			detached.Process = own.Thread
			if detached.Uncertain = detached.Uncertain && len(s.orphans) > 1; detached.Uncertain {
				v.addFilesystem(evidence.LiveFilesystem{State: evidence.FilesystemUnmounting, Process: own.Thread})
			}
		}
		return
	}
	found := evidence.LiveFilesystem{State: evidence.FilesystemUnmounting, MountOrigin: evidence.MountOrigin{Device: number, Source: device.Name}}
	unnamed := values.Find(blocked, func(u host.BlockedUnmount) bool { return u.Target == "" })
	switch {
	case own != nil:
		found.Process = own.Thread
	case device.WritesInFlight > 0 && v.mounted:
	case device.Suspended && len(blocked) > 0:
		found.Process, found.Uncertain = blocked[0].Thread, true
	case unnamed != nil && !v.released && v.Path == "" && len(s.orphans) == 0:
		found.Process, found.Uncertain = unnamed.Thread, true
	default:
		return
	}
	v.addFilesystem(found)
}

func (s *search) blockDevice(number evidence.Device) (host.BlockDevice, error) {
	if number == "" || number.Anonymous() {
		return host.BlockDevice{}, nil
	}
	return s.kernel.BlockDevice(number)
}

// addFUSEDaemons finds a daemon that outlives its mount, by the mount point among its arguments. It may have closed
// /dev/fuse by then, so any process can be the daemon of a volume that was seen to be FUSE.
func (s *search) addFUSEDaemons(ctx context.Context, v *volume) {
	candidates := s.fuseDaemons
	if slices.ContainsFunc(v.mounts, func(m host.Mount) bool { return host.Family(m.Type) == "fuse" }) {
		candidates = s.tasks
	} else if v.mounted {
		return
	}
	for _, task := range candidates {
		arguments, err := s.kernel.Arguments(ctx, task)
		if slices.ContainsFunc(s.fuseDaemons, func(daemon host.Task) bool { return daemon.PID == task.PID }) {
			s.noteFor(v.pod, err)
		}
		isMountPoint := func(argument string) bool {
			return strings.HasPrefix(argument, "/") && (v.namesPath(argument) || slices.ContainsFunc(v.mounts, func(m host.Mount) bool { return m.Point == argument }))
		}
		if slices.ContainsFunc(arguments, isMountPoint) {
			v.addFilesystem(evidence.LiveFilesystem{State: evidence.FilesystemServed, Process: s.kernel.Describe(ctx, task), Uncertain: true})
			return
		}
	}
}

// nothingFound reports whether the pod has neither a mount nor a writer that would explain a write.
func (s *search) nothingFound(v *volume) bool {
	pod := v.pod
	isCertain := func(w evidence.Writer) bool { return !w.Uncertain }
	return len(s.volumes.byPod[pod.NodeUID()])+len(pod.Mounts)+len(pod.Escaped) == 0 && !slices.ContainsFunc(pod.Writers, isCertain)
}

type watchedDevice struct {
	*volume
	number evidence.Device
	// sectors is its counter at the last reading, and firstWrite when that first grew.
	sectors    uint64
	firstWrite time.Time
}

// watchForWrites finds a writer that has nothing open between two writes, such as one that opens files by path through a
// mount of the host. A filesystem also flushes by itself after its last use, so the device must have been written to since
// the previous sample, and then on two separate occasions while it is watched.
func (s *search) watchForWrites(ctx context.Context, devices []*watchedDevice) {
	const (
		longestGap = 2 * time.Second
		// Writes closer together than this count as one flush.
		oneFlush = 800 * time.Millisecond
		pause    = 100 * time.Millisecond
	)
	devices = slices.DeleteFunc(devices, func(d *watchedDevice) bool {
		now, err := s.blockDevice(d.number)
		s.noteFor(d.pod, err)
		d.sectors = now.SectorsWritten
		earlier, sampled := s.SectorsWritten[d.number]
		return !sampled || earlier == d.sectors
	})
	for began := time.Now(); len(devices) > 0 && ctx.Err() == nil; {
		time.Sleep(pause)
		devices = slices.DeleteFunc(devices, func(d *watchedDevice) bool {
			now, err := s.blockDevice(d.number)
			s.noteFor(d.pod, err)
			grew := now.SectorsWritten > d.sectors
			d.sectors = now.SectorsWritten
			switch {
			case d.firstWrite.IsZero() && grew:
				d.firstWrite = time.Now()
				return false
			case d.firstWrite.IsZero():
				return time.Since(began) > longestGap
			case !grew || time.Since(d.firstWrite) < oneFlush:
				return time.Since(d.firstWrite) > oneFlush+longestGap
			}
			onHost := values.OrZero(values.Find(s.mounts.ofHost, func(m host.Mount) bool { return m.Device == d.number }))
			d.addFilesystem(evidence.LiveFilesystem{
				State: evidence.FilesystemWritten, MountOrigin: evidence.MountOrigin{Device: d.number, Source: now.Name},
				Type: onHost.Type, Point: onHost.Point,
			})
			return true
		})
	}
	for _, unfinished := range devices {
		s.noteFor(unfinished.pod, ctx.Err())
	}
}

// addFilesystem keeps all, since each may be the one that decides the verdict. Only uncertain entries are limited.
func (v *volume) addFilesystem(found evidence.LiveFilesystem) {
	found.Volume, found.Source = v.Label(), text.Excerpt(found.Source)
	doubts := values.Filter(v.pod.Filesystems, func(f evidence.LiveFilesystem) bool { return f.Uncertain })
	if !found.Uncertain || len(doubts) < maxListed {
		v.pod.Filesystems = append(v.pod.Filesystems, found)
	}
}
