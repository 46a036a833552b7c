package host

import (
	"bufio"
	"strconv"
	"strings"

	"github.com/pastgrace/pastgrace/evidence"
)

// activity holds the counters of each disk, FUSE connection and NFS server.
type activity map[evidence.Device]requests

type requests struct {
	completed   uint64
	outstanding int
}

// since returns how many requests were completed between two readings, and how many were outstanding at both.
func (now activity) since(before activity) activity {
	between := activity{}
	for device, earlier := range before {
		later := now[device]
		between[device] = requests{later.completed - min(earlier.completed, later.completed), min(earlier.outstanding, later.outstanding)}
	}
	return between
}

func (r *storageReader) readActivity() activity {
	counts := activity{}
	r.note(scanLines(r.direct("proc", "diskstats"), func(line string) {
		const major, minor, reads, writes, inFlight = 0, 1, 3, 7, 11
		if fields := strings.Fields(line); len(fields) > inFlight {
			device := evidence.Device(fields[major] + ":" + fields[minor])
			counts[device] = requests{count(fields[reads]) + count(fields[writes]), int(count(fields[inFlight]))}
		}
	}))
	const fuse = "sys/fs/fuse/connections"
	connections, err := names(r.direct(fuse))
	r.note(err)
	for _, connection := range connections {
		counts[fuseDevice(count(connection))] = requests{outstanding: int(count(r.text(fuse, connection, "waiting")))}
	}
	r.addReplies(counts)
	return counts
}

// fuseDevice decodes a connection's name, which is the kernel's own form of a device number.
func fuseDevice(connection uint64) evidence.Device {
	const minorBits = 20
	return device(connection>>minorBits, connection%(1<<minorBits))
}

// addReplies adds up the replies on each of a mount's transports. mountstats names a mount only by its mount point.
// https://github.com/torvalds/linux/blob/v6.12/net/sunrpc/xprtsock.c (xs_tcp_print_stats)
func (r *storageReader) addReplies(counts activity) {
	const point, replies = 4, 8
	devices, listed := map[string]evidence.Device{}, map[evidence.Device]bool{}
	for _, mount := range r.hostMounts() {
		if storageKindOf(mount.Type) == nfsStorage && !listed[mount.Device] {
			devices[mount.Point], listed[mount.Device] = mount.Device, true
		}
	}
	if len(devices) == 0 {
		return
	}
	var current evidence.Device
	r.note(scanLines(r.direct("proc", "1", "mountstats"), func(line string) {
		switch fields := strings.Fields(line); {
		case len(fields) > point && fields[0] == "device":
			current = devices[fields[point]]
		case len(fields) > replies && fields[0] == "xprt:" && fields[1] != "udp" && current != "":
			counts[current] = requests{completed: counts[current].completed + count(fields[replies])}
		}
	}))
}

func count(field string) uint64 {
	number, _ := strconv.ParseUint(field, 10, 64)
	return number
}

// scanLines keeps nothing of a file of /proc, which can be huge.
func scanLines(path string, visit func(line string)) error {
	file, err := open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		visit(lines.Text())
	}
	return lines.Err()
}
