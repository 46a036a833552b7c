package host

import (
	"cmp"
	"context"
	"slices"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// storageReader describes filesystems from /proc and /sys. It sends no request to a filesystem, a daemon or a disk.
type storageReader struct {
	*Host
	table     []task
	described map[evidence.Device]evidence.Storage
	// activity is what the storage did while it was watched.
	activity activity
	reached  map[endpoint]evidence.Reach
	// fullPools is nil unless a thread waits.
	fullPools func() []evidence.Device
	// These are read when they are first needed.
	mounts  []Mount
	tables  map[string][]Mount
	options map[evidence.Device]mountOptions
	sockets []socket
	failure error
}

func (r *storageReader) note(err error) { r.failure = cmp.Or(r.failure, unlessGone(err)) }

func (r *storageReader) hostMounts() []Mount {
	if r.mounts == nil {
		r.note(scanMounts(r.direct("proc", "1", "mountinfo"), func(mount Mount) { r.mounts = append(r.mounts, mount) }))
	}
	return r.mounts
}

func (r *storageReader) onHostAt(device evidence.Device) *Mount {
	return values.Find(r.hostMounts(), func(m Mount) bool { return m.Device == device })
}

func (r *storageReader) describe(ctx context.Context, mount Mount) evidence.Storage {
	if storage, known := r.described[mount.Device]; known {
		storage.MountOrigin = mount.MountOrigin // the exports of one server can share a device
		return storage
	}
	storage := evidence.Storage{
		Type: mount.Type, MountOrigin: mount.MountOrigin,
		Point:   values.OrZero(r.onHostAt(mount.Device)).Point,
		Answers: r.activity[mount.Device].completed > 0, Requests: r.activity[mount.Device].outstanding,
	}
	switch storageKindOf(mount.Type) {
	case fuseStorage:
		storage.Daemon = r.fuseDaemon(ctx, storage)
	case localStorage:
		storage.Disk = r.disk(mount.Device)
	default:
		r.describeServer(&storage, mount)
	}
	r.described[mount.Device] = storage
	return storage
}

func (r *storageReader) text(elements ...string) string {
	value, err := r.attribute(elements...)
	r.note(err)
	return text.Excerpt(value)
}

// fuseDaemon finds who serves a FUSE mount. Before Linux 6.16 a descriptor of /dev/fuse does not say which, so of
// several daemons it takes the one whose arguments name the mount.
func (r *storageReader) fuseDaemon(ctx context.Context, storage evidence.Storage) evidence.Thread {
	daemons := values.Filter(r.table, func(process task) bool {
		return len(r.openAs(ctx, process, func(path string) bool { return path == "/dev/fuse" })) > 0
	})
	if len(daemons) > 1 {
		daemons = values.Filter(daemons, func(process task) bool {
			arguments, _ := r.commandLine(ctx, r.taskOf(process.Thread))
			return storage.Point != "" && slices.Contains(arguments, storage.Point)
		})
	}
	if len(daemons) != 1 {
		return evidence.Thread{}
	}
	return r.withOwner(ctx, daemons[0].Thread)
}

// openAs returns a process's open files whose path matches.
func (h *Host) openAs(ctx context.Context, process task, matches func(path string) bool) []Handle {
	if process.inKernel() || process.zombie() {
		return nil
	}
	handles, _ := h.OpenFiles(ctx, h.taskOf(process.Thread)) // the process then goes unnamed
	return values.Filter(handles, func(handle Handle) bool { return handle.Through == evidence.HoldOpenFile && matches(handle.Path) })
}
