package host

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// storageReader describes filesystems from /proc and /sys. It sends nothing to a server, a daemon or a disk.
type storageReader struct {
	*Host
	table     []task
	described map[evidence.Device]evidence.Storage
	// These are read when they are first needed.
	mounts  []Mount
	sockets procfs.NetTCP
	failure error
}

func (r *storageReader) note(err error) { r.failure = cmp.Or(r.failure, unlessGone(err)) }

func (r *storageReader) hostMounts() []Mount {
	if r.mounts == nil {
		r.note(scanMounts(r.direct("proc", "1", "mountinfo"), func(mount Mount) { r.mounts = append(r.mounts, mount) }))
	}
	return r.mounts
}

func (r *storageReader) describe(ctx context.Context, mount Mount) evidence.Storage {
	if storage, known := r.described[mount.Device]; known {
		storage.MountOrigin = mount.MountOrigin // the exports of one server can share a device
		return storage
	}
	storage := evidence.Storage{Type: mount.Type, MountOrigin: mount.MountOrigin}
	storage.Point = values.OrZero(values.Find(r.hostMounts(), func(m Mount) bool { return m.Device == mount.Device })).Point
	switch kind := storageKindOf(mount.Type); kind {
	case fuseStorage:
		_, minor, _ := strings.Cut(string(mount.Device), ":")
		storage.Requests = r.sum("sys", "fs", "fuse", "connections", minor, "waiting")
		storage.Daemon = r.fuseDaemon(ctx, storage)
	case localStorage:
		storage.Disk, storage.Requests = r.disk(mount.Device), r.sum("sys", "dev", "block", string(mount.Device), "inflight")
	default:
		storage.Link, storage.Retries = r.link(kind, mount)
	}
	r.described[mount.Device] = storage
	return storage
}

func (r *storageReader) text(elements ...string) string {
	value, err := r.attribute(elements...)
	r.note(err)
	return text.Excerpt(value)
}

func (r *storageReader) sum(elements ...string) (total int) {
	for field := range strings.FieldsSeq(r.text(elements...)) {
		number, _ := strconv.Atoi(field)
		total += number
	}
	return total
}

var serverPorts = map[storageKind][]uint64{nfsStorage: {2049}, smbStorage: {445, 139}, cephStorage: {3300, 6789}}

// link looks at the kernel's own connections to the server, or to Ceph's monitors.
func (r *storageReader) link(kind storageKind, mount Mount) (link evidence.Link, retries int) {
	const established, synSent = 1, 2
	server, _, _ := evidence.Export(mount.Type, mount.Source)
	link = evidence.LinkAbsent
	for _, socket := range r.tcpSockets() {
		address := socket.RemAddr.String()
		toServer := address == mount.Address || slices.ContainsFunc(strings.Split(server, ","), func(s string) bool {
			return s == address || strings.HasPrefix(s, address+":")
		})
		switch {
		case !toServer || !slices.Contains(serverPorts[kind], socket.RemPort):
		case socket.St == synSent, socket.St == established && socket.TxQueue > 0:
			return evidence.LinkUnanswered, r.retransmits(socket.LocalPort, socket.RemPort)
		case socket.St == established:
			link = evidence.LinkUp
		}
	}
	return link, 0
}

// retransmits reads the one column of the socket tables that procfs leaves out.
func (r *storageReader) retransmits(localPort, remotePort uint64) int {
	const local, remote, retransmits = 1, 2, 6
	for _, table := range []string{"tcp", "tcp6"} {
		content, err := r.attribute("proc", "1", "net", table)
		r.note(err)
		for line := range strings.Lines(content) {
			fields := strings.Fields(line)
			hasPort := func(column int, port uint64) bool {
				return strings.HasSuffix(fields[column], fmt.Sprintf(":%04X", port))
			}
			if len(fields) > retransmits && hasPort(local, localPort) && hasPort(remote, remotePort) {
				count, _ := strconv.ParseUint(fields[retransmits], 16, 16)
				return int(count)
			}
		}
	}
	return 0
}

func (r *storageReader) tcpSockets() procfs.NetTCP {
	if r.sockets != nil {
		return r.sockets
	}
	network, err := procfs.NewFS(r.direct("proc", "1"))
	if r.note(err); err != nil {
		return nil
	}
	//nolint:staticcheck // netlink would show the agent's network namespace, and not the host's
	for _, read := range []func() (procfs.NetTCP, error){network.NetTCP, network.NetTCP6} {
		sockets, err := read()
		r.note(err)
		r.sockets = append(r.sockets, sockets...)
	}
	return r.sockets
}

var iscsiSession = regexp.MustCompile(`/(session\d+)/`)

func (r *storageReader) disk(device evidence.Device) evidence.Disk {
	folder := filepath.Join("sys", "dev", "block", string(device))
	target, err := os.Readlink(r.direct(folder))
	if r.note(err); err != nil {
		return evidence.Disk{}
	}
	disk := evidence.Disk{
		Name: "/dev/" + filepath.Base(target), Mapping: r.text(folder, "dm", "name"), Target: r.text(folder, "loop", "backing_file"),
	}
	if state := r.text(folder, "device", "state"); state != "running" && state != "live" {
		disk.State = state
	}
	if r.text(folder, "dm", "suspended") == "1" {
		disk.State = "suspended"
	}
	if session := text.Submatch(iscsiSession, target); session != "" {
		disk.Target = r.text("sys", "class", "iscsi_session", session, "targetname")
	}
	return disk
}

// fuseDaemon finds who serves a FUSE mount. Before Linux 6.16 a descriptor of /dev/fuse does not say which, so of
// several daemons it takes the one whose arguments name the mount.
func (r *storageReader) fuseDaemon(ctx context.Context, storage evidence.Storage) evidence.Thread {
	daemons := values.Filter(r.table, func(process task) bool { return !process.inKernel() && r.hasFUSEOpen(process.PID) })
	if len(daemons) > 1 {
		daemons = values.Filter(daemons, func(process task) bool {
			arguments, _ := readRisky(ctx, r.Host, process.PID, "command line", procfs.Proc.CmdLine)
			return storage.Point != "" && slices.Contains(arguments, storage.Point)
		})
	}
	if len(daemons) != 1 {
		return evidence.Thread{}
	}
	return r.withOwner(ctx, daemons[0].Thread)
}

func (h *Host) hasFUSEOpen(pid evidence.PID) bool {
	folder := h.direct("proc", pid.String(), "fd")
	descriptors, _ := names(folder) // the daemon then goes unnamed
	return slices.ContainsFunc(descriptors, func(descriptor string) bool {
		target, _ := os.Readlink(filepath.Join(folder, descriptor))
		return target == "/dev/fuse"
	})
}
