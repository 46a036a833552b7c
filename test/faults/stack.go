package faults

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Stack is the storage beneath a volume. stacks.sh builds each from Debian's packages.
type Stack string

// The stacks, and how killStorage fails each.
const (
	// Loop is a plain loop device, and the default. It cannot fail.
	Loop Stack = "loop"
	// Linear is the device-mapper device $FAULT, which is suspended.
	Linear Stack = "linear"
	// LUKS is $FAULT-crypt on top of Linear. The lower device is suspended.
	LUKS Stack = "luks"
	// ThinPool is the LVM volume $VG/data. Its pool, $VG/pool, runs out of data space.
	ThinPool Stack = "thin"
	// ISCSI is a disk of the target $IQN. Its portal, $SERVER, drops all traffic.
	ISCSI Stack = "iscsi"
	// Multipath is the device $FAULT on two iSCSI paths. Both portals drop all traffic.
	Multipath Stack = "multipath"
	// NFS is the hard-mounted export $SHARE. $SERVER drops all traffic.
	NFS Stack = "nfs"
	// SMB is the hard-mounted share $SHARE. $SERVER drops all traffic.
	SMB Stack = "smb"
)

var stacks = []Stack{Loop, Linear, LUKS, ThinPool, ISCSI, Multipath, NFS, SMB}

// isShare reports whether the stack is a network filesystem, and so has no block device.
func (s Stack) isShare() bool { return s == NFS || s == SMB }

// Filesystem is what a block device is formatted with.
type Filesystem string

// The filesystems. Ext4 is the default.
const (
	Ext4  Filesystem = "ext4"
	XFS   Filesystem = "xfs"
	Btrfs Filesystem = "btrfs"
)

var filesystems = []Filesystem{Ext4, XFS, Btrfs}

var (
	// dirtyPage writes a heartbeat through the container's mount, and leaves it in the page cache.
	// The kernel flushes it 30 s after the inode became dirty, so killStorage should follow at once. Only syncfs starts
	// that clock anew: after an fsync, it still runs from the pod's own write.
	dirtyPage = onNode(`eventually has_heartbeat
		export "$(grep -z ^HEARTBEAT= /proc/$PID/environ | tr -d '\0')"
		sync --file-system /proc/$PID/root$HEARTBEAT
		nsenter --mount --target $PID /props dirty-page $HEARTBEAT`)

	awaitFirstHeartbeat = onNode(`eventually has_heartbeat`)

	// stallUnmount hangs the CSI driver's NodeUnpublishVolume for this volume, and leaves the storage healthy.
	stallUnmount   = onNode(`touch $DISKS/$FAULT.stalled`)
	releaseUnmount = onNode(`rm -f $DISKS/$FAULT.stalled`)
)

// killStorage makes every write to the volume wait.
func killStorage(ctx context.Context, t *Trial) error {
	t.storageIsDead = true
	return onNode(`kill_storage`)(ctx, t)
}

// restoreStorage lets the waiting writes through. It does nothing to healthy storage.
func restoreStorage(ctx context.Context, t *Trial) error {
	if !t.storageIsDead {
		// The trial may be one that a crashed run left behind.
		return onNode(`restore_storage`)(ctx, t)
	}
	// Without a reading from before, the oracle could not tell which data arrived late.
	err := errors.Join(t.RecordHeartbeat(ctx), onNode(`restore_storage`)(ctx, t))
	t.storageIsDead, t.Restored = false, time.Now()
	return err
}

// delayStorage adds latency to the replies of the volume's server.
func delayStorage(latency time.Duration) Step {
	return onNode(fmt.Sprintf(`on_server tc qdisc replace dev eth0 root netem delay %dms`, latency.Milliseconds()))
}
