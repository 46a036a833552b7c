package catalogue

import (
	"slices"

	"github.com/pastgrace/pastgrace/internal/values"
)

// RootKind is a kind of cause that lies beneath a reason. The reason's own remedies would treat its victim.
type RootKind string

// The kinds of root cause.
const (
	RootTracer         RootKind = "Tracer"
	RootFileServer     RootKind = "FileServer"
	RootFUSEDaemon     RootKind = "FUSEDaemon"
	RootFrozen         RootKind = "FrozenFilesystem"
	RootDisk           RootKind = "StalledDisk"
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

// Beneath returns the entry with the remedies of a root cause in place of its own.
func (e Entry) Beneath(kind RootKind) Entry {
	if root := values.Find(roots, func(r Root) bool { return r.Kind == kind }); root != nil {
		e.Remedy = root.Remedy
	}
	return e
}

// rootRemedies may stand beneath any reason.
func rootRemedies() (all []Template) {
	for _, root := range roots {
		all = append(all, root.Remedy...)
	}
	return all
}

var roots = []Root{
	{
		Kind:    RootTracer,
		Meaning: "A debugger holds a thread in ptrace_stop, or has not let go of it after its exit. Not even SIGKILL gets past that.",
		Remedy:  []Template{onNode("end-tracer", "End the tracer, which lets go of the process", signal("KILL", HolderPID))},
	},
	{
		Kind:    RootFileServer,
		Meaning: "An NFS or SMB server, or a Ceph cluster, does not answer. A hard mount waits for it without end, and logs no error.",
		Remedy: []Template{onNode("restore-server",
			"Bring the server back, or mend the node's path to it; the teardown then finishes by itself",
			"ss -tno dst <server>")},
	},
	{
		Kind:    RootFUSEDaemon,
		Meaning: "The daemon of a FUSE filesystem has taken a request and does not answer it.",
		Remedy: []Template{resumeProcess, onNode("abort-fuse",
			"Mend the daemon, or abort its connection, which fails every request to that filesystem until it is mounted again",
			"echo 1 > /sys/fs/fuse/connections/<fuse-connection>/abort")},
	},
	{
		Kind:    RootFrozen,
		Meaning: "A filesystem is frozen, as backup and snapshot tools do for a moment, so every write to it waits.",
		Remedy: []Template{onNode("thaw-filesystem",
			"Thaw the filesystem, unless a snapshot of it is still being taken",
			"fsfreeze --unfreeze <mount-point>")},
	},
	{
		Kind:    RootDisk,
		Meaning: "A block device does not complete its requests. It may be suspended, or have lost its path to an iSCSI target.",
		Remedy: []Template{
			onNode("resume-mapping", "Resume the suspended device, unless its table is still being changed", "dmsetup resume <mapping>"),
			onNode("mend-disk", "Mend the device or the path to it; the kernel's log says what has failed",
				"dmesg --level=err,warn | tail -n 30"),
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
		Remedy:  []Template{onNode("stop-swap", "Stop swapping to the file", "swapoff <file>")},
	},
	{
		Kind:    RootNestedMount,
		Meaning: "Something is mounted inside a volume or a root filesystem, often by a container with Bidirectional propagation.",
		Remedy:  []Template{onNode("unmount-nested", "Unmount it; the teardown is then retried", "umount <mount-point>")},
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
		Meaning: "A filesystem that the kubelet or the runtime writes to is read-only, as the kernel makes one after an error.",
		Remedy: []Template{
			onNode("find-filesystem-error", "Find the error that made it read-only; it needs a check before it is written to again",
				"dmesg --level=err,crit | tail -n 30"),
			cordonNode,
		},
	},
	{
		Kind:    RootLimit,
		Meaning: "The runtime or the kubelet can start no further process or thread, or open no further file.",
		Remedy: []Template{
			onNode("raise-limit", "Raise the limit, then find what has used it up", "echo <limit> > <limit-file>"),
			onNode("raise-file-limit", "Raise the process's limit, then find what has used it up", "prlimit --pid <pid> --nofile=<limit>:"),
		},
	},
	{
		Kind: RootSystemd,
		Meaning: "D-Bus or systemd does not answer. With the systemd cgroup driver, the OCI runtime and the kubelet ask " +
			"it to remove every cgroup.",
		Remedy: []Template{resumeProcess, onNode("show-systemd-process",
			"See where it waits, and release or restart it; restarting the runtime would not help",
			showProcess.Command)},
	},
	{
		Kind:    RootOverload,
		Meaning: "The node has too little CPU, memory or I/O for its work, and the pod waits its turn. A restart would add to the queue.",
		Remedy: []Template{onNode("find-load",
			"Wait, or find what loads the node and stop it",
			"ps -eo pid,stat,pcpu,rss,cgroup:60,comm --sort=-pcpu | head -n 15")},
	},
	{
		Kind:    RootOCIState,
		Meaning: "The OCI runtime has lost its state of a running container, as when runc and crun are swapped, and so never signals it.",
		Remedy: []Template{onNode("kill-forgotten",
			"Kill the container's first process; the runtime then sees it exit",
			signal("KILL", PID))},
	},
}
