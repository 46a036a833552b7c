package catalogue

import (
	"slices"

	"github.com/pastgrace/pastgrace/internal/values"
)

// RootKind is a kind of root cause behind a reason. The reason's own fixes would only treat the symptom.
type RootKind string

// The kinds of root cause.
const (
	RootTracer         RootKind = "Tracer"
	RootFileServer     RootKind = "FileServer"
	RootFUSEDaemon     RootKind = "FUSEDaemon"
	RootFrozen         RootKind = "FrozenFilesystem"
	RootDisk           RootKind = "StalledDisk"
	RootThinPool       RootKind = "ThinPool"
	RootStoragePath    RootKind = "LostStoragePath"
	RootCeph           RootKind = "CephFS"
	RootLock           RootKind = "HeldLock"
	RootLoopDevice     RootKind = "LoopDevice"
	RootSwapFile       RootKind = "SwapFile"
	RootNestedMount    RootKind = "NestedMount"
	RootFullFilesystem RootKind = "FullFilesystem"
	RootReadOnly       RootKind = "ReadOnlyFilesystem"
	RootLimit          RootKind = "Limit"
	RootSystemd        RootKind = "SilentSystemd"
	RootOverload       RootKind = "Overload"
	RootOCIState       RootKind = "LostOCIState"
)

// Root describes one kind of root cause.
type Root struct {
	Kind    RootKind
	Meaning string
	Remedy  []Template
}

// Roots lists every kind of root cause.
func Roots() []Root { return slices.Clone(roots) }

// Beneath returns the entry with the fixes for a root cause in place of its own.
func (e Entry) Beneath(kind RootKind) Entry {
	if root := values.Find(roots, func(r Root) bool { return r.Kind == kind }); root != nil {
		e.Remedy = root.Remedy
	}
	return e
}

// rootRemedies returns the fixes for all root causes, which can apply to any reason.
func rootRemedies() (all []Template) {
	for _, root := range roots {
		all = append(all, root.Remedy...)
	}
	return all
}

const leakGrows = "the limit protects the node, and a leak can then use up more of it"

var roots = []Root{
	{
		Kind:    RootTracer,
		Meaning: "A debugger holds a thread in ptrace_stop, or has not released it after its exit. SIGKILL does not help.",
		Remedy:  []Template{signalling("end-tracer", "Kill the tracer, which releases the process", "KILL", HolderPID)},
	},
	{
		Kind:    RootLock,
		Meaning: "A helper of the runtime, such as a CNI plugin, waits for a file lock that another process holds.",
		Remedy:  []Template{resumeProcess, endHolder, deleteHolder},
	},
	{
		Kind: RootFileServer,
		Meaning: "An NFS or SMB server, or every monitor of a Ceph cluster, is not responding. A hard mount waits for it forever, " +
			"and logs no error.",
		Remedy: []Template{firstOf(
			onNode("reach-server",
				"Restore the server, or the network path to it; the teardown then finishes by itself. Test the connection",
				"timeout 5 bash -c ': </dev/tcp/<server>/<server-port>' && echo reachable || echo unreachable"),
			onNode("restore-server",
				"Check the file service on the server; the teardown finishes by itself once it responds. See the node's connections to it",
				"ss -tno dst <server>"),
		)},
	},
	{
		Kind:    RootCeph,
		Meaning: "A request to CephFS has no response. It waits for a metadata server (MDS) or an OSD, and not for a monitor.",
		Remedy: []Template{onNode("show-ceph-requests",
			"See which MDS or OSD the requests wait for, then check that daemon with ceph health detail",
			"grep -H . /sys/kernel/debug/ceph/*/mdsc /sys/kernel/debug/ceph/*/osdc")},
	},
	{
		Kind:    RootFUSEDaemon,
		Meaning: "The daemon of a FUSE filesystem has received a request and is not responding.",
		Remedy: []Template{
			resumeProcess,
			onNode("count-fuse-requests",
				"Check the daemon's log and the storage behind it. See whether its requests drain",
				"cat /sys/fs/fuse/connections/<fuse-connection>/waiting"),
			onNode("abort-fuse", "If it cannot recover, abort its connection", "echo 1 > /sys/fs/fuse/connections/<fuse-connection>/abort").
				risking("data that it has not written is lost, and every user of that filesystem gets errors until it is mounted again"),
		},
	},
	{
		Kind:    RootFrozen,
		Meaning: "A filesystem is frozen, as backup and snapshot tools do for a moment, so every write to it waits.",
		Remedy: []Template{
			onNode("find-snapshot",
				"Check that no backup or snapshot of it is still running, here or in the storage system. Then thaw it with fsfreeze --unfreeze",
				"pgrep -af 'fsfreeze|xfs_freeze|snapshot|backup|velero' || echo none on this node"),
			onNode("thaw-filesystem", "Thaw the filesystem", "fsfreeze --unfreeze <mount-point>").
				risking("a snapshot that is still being taken may be inconsistent"),
		},
	},
	{
		Kind:    RootDisk,
		Meaning: "A block device, or one that it is built on, is suspended or offline, or does not complete its requests.",
		Remedy: []Template{
			firstOf(
				onNode("find-suspender",
					"Check that no snapshot or resize of the device is still running. Then resume it with dmsetup resume",
					"dmsetup info <mapping>; pgrep -a '^(lv[a-z]+|dmsetup|cryptsetup|multipath)$' || echo nothing is changing it"),
				onNode("mend-disk", "Fix the device or the path to it. See the state of each layer, and the kernel's log",
					"lsblk --inverse -o NAME,KNAME,TYPE,STATE <block-device>; dmesg | tail -n 30"),
			),
			onNode("resume-mapping", "Resume the suspended device", "dmsetup resume <mapping>").
				risking("a snapshot or a resize that is still in progress may be left inconsistent"),
		},
	},
	{
		Kind:    RootThinPool,
		Meaning: "A thin pool is out of data space, and queues the writes of every volume in it until it is extended.",
		Remedy: []Template{
			onNode("extend-pool",
				"Extend the pool, which needs free space in its volume group; the queued writes then complete",
				"lvextend --extents +20%LV <pool>"),
			onNode("show-pool", "See the pool's used and total blocks. If it says out_of_data_space, extend it", "dmsetup status <pool-mapping>"),
		},
	},
	{
		Kind:    RootStoragePath,
		Meaning: "The node has lost its session with an iSCSI or NVMe target, or every path of a multipath device. Requests wait for it.",
		Remedy: []Template{
			onNode("show-iscsi-session",
				"Restore the iSCSI target, or the network path to it; the session then logs in again by itself. See its state",
				"iscsiadm --mode session --sid <iscsi-session> --print 1"),
			onNode("show-nvme-paths",
				"Restore the NVMe target, or the network path to it; the node then reconnects by itself. See the paths",
				"nvme list-subsys <nvme-device>"),
			onNode("show-multipath",
				"Restore at least one path; the queued requests then complete. See the state of each",
				"multipathd show map <multipath> topology"),
		},
	},
	{
		Kind:    RootLoopDevice,
		Meaning: "A loop device has a file of the pod open. No process holds it, so lsof shows nothing.",
		Remedy: []Template{
			onNode("remove-mapping", "Remove the device-mapper device, then detach the loop device",
				"dmsetup remove <mapping> && losetup -d <device>"),
			onNode("detach-loop", "Detach the loop device, after unmounting what is on it", "losetup -d <device>"),
		},
	},
	{
		Kind:    RootSwapFile,
		Meaning: "A file of the pod is in use as swap, so it can be neither removed nor unmounted.",
		Remedy:  []Template{onNode("stop-swap", "Stop swapping to the file, which needs free memory for what is in it", "swapoff <file>")},
	},
	{
		Kind:    RootNestedMount,
		Meaning: "Something is mounted inside a volume or a root filesystem, often by a container with Bidirectional propagation.",
		Remedy:  []Template{onNode("unmount-nested", "Unmount it, as the pod should have on exit; the teardown is then retried", "umount <mount-point>")},
	},
	{
		Kind:    RootFullFilesystem,
		Meaning: "A filesystem that the kubelet or the runtime writes to has no space or no inodes left.",
		Remedy: []Template{onNode("free-space",
			"Free space or inodes on it; the teardown is then retried",
			"df --output=target,avail,iavail <mount-point>")},
	},
	{
		Kind:    RootReadOnly,
		Meaning: "A filesystem that the kubelet or the runtime writes to is read-only or has shut down, as happens after an error.",
		Remedy: []Template{
			onNode("find-filesystem-error", "Find the error that stopped it; it must be checked and mounted again",
				"dmesg | grep -iE 'ext4|xfs|btrfs|I/O error' | tail -n 30"),
			cordonNode, rebootNode,
		},
	},
	{
		Kind:    RootLimit,
		Meaning: "The runtime or the kubelet cannot start another process or thread, or cannot open another file.",
		Remedy: []Template{
			firstOf(
				onNode("find-limit-user", "Find what has used up the limit, and stop it. If the limit is only too low, raise it",
					"cat <limit-file>; ps -eo nlwp,pid,cgroup:60,comm --sort=-nlwp | head -n 15"),
				onNode("list-descriptors", "See what the process has open. If the limit is only too low, raise it",
					`find /proc/<pid>/fd -type l -printf '%l\n' | cut -d: -f1 | sort | uniq -c | sort -rn | head -n 15`),
			),
			firstOf(
				onNode("raise-limit", "Raise the limit", "echo <limit> > <limit-file>").risking(leakGrows),
				onNode("raise-file-limit", "Raise the process's limit", "prlimit --pid <pid> --nofile=<limit>:").risking(leakGrows),
			),
		},
	},
	{
		Kind: RootSystemd,
		Meaning: "D-Bus or systemd is not responding. With the systemd cgroup driver, the OCI runtime and the kubelet ask " +
			"it to remove every cgroup.",
		Remedy: []Template{resumeProcess, onNode("show-systemd-process",
			"See where it waits, and fix or restart it; restarting the runtime would not help",
			showProcess.Command)},
	},
	{
		Kind:    RootOverload,
		Meaning: "The node has too little CPU, memory or I/O for its work, and the pod is queued. A restart would add to the queue.",
		Remedy:  []Template{findLoad},
	},
	{
		Kind:    RootOCIState,
		Meaning: "The OCI runtime has lost its state of a running container, as when runc and crun are swapped, and so never signals it.",
		Remedy: []Template{
			terminateProcess,
			signalling("kill-forgotten", "If it does not exit, kill it; the runtime then sees it exit", "KILL", PID).risking(unsavedWork),
		},
	},
}
