package faults

import (
	"time"

	v1 "k8s.io/api/core/v1"
)

const writeToDisk = "exec /bin/dd if=/dev/zero of=/data/file count=1"

var (
	awaitBlockedWrite = onNode(`eventually waits_in $PID percpu_rwsem_wait`)
	blockWrite        = Steps{freezeDisk, cue, awaitBlockedWrite, deletePod}

	failCNIDelete    = onNode(`intercept cni-del-$FAULT 'echo "{\"code\": 11, \"msg\": \"address store is read-only\"}"; exit 1'`)
	releaseCNIDelete = onNode(`release cni-del-$FAULT`)
	releaseKill      = onNode(`release runc-kill-$CONTAINER`)
)

func unkillable(culprit ...string) Finding {
	return Finding{Reason: "RuntimeProcessUnkillable", Verdict: Unsafe, Culprit: culprit}
}

func networkBlocked(verdict Verdict, culprit string) Finding {
	return Finding{Reason: "RuntimeNetworkTeardownBlocked", Verdict: verdict, Culprit: []string{culprit}}
}

var blockedWrite = Fault{
	Name:  "blocked-write",
	Story: "The container is writing to a frozen filesystem",
	Make:  Steps{mountDisk, startPod(withDisk, onCue(writeToDisk))},
	Break: blockWrite,
	Fix:   Steps{thawDisk},
	Tidy:  Steps{unmountDisk},
	Want:  unkillable("$PID", "dd", "filesystem at $DISK,", "frozen"),
}

var runtimeFaults = []Fault{
	blockedWrite,
	{
		Name:  "hung-shim",
		Story: "The pod's shim is stopped",
		Make:  Steps{startPod()},
		Break: Steps{onNode(`remember SHIM $(ps -o ppid= $PID); kill -STOP $SHIM`), deletePod},
		Fix:   Steps{onNode(`kill -CONT $SHIM`)},
		Want:  Finding{Reason: "RuntimeShimUnresponsive", Verdict: Unsafe, Culprit: []string{"$SHIM"}},
	},
	{
		Name:  "kill-refused",
		Story: "runc is not allowed to signal the container",
		Make:  Steps{startPod()},
		Break: Steps{onNode(`intercept runc-kill-$CONTAINER 'echo "unable to signal init: permission denied" >&2; exit 1'`), deletePod},
		Fix:   Steps{releaseKill},
		Want:  Finding{Reason: "RuntimeKillRefused", Verdict: Unsafe, Culprit: []string{"permission denied"}},
	},
	{
		Name:  "busy-rootfs",
		Story: "A host process works in the container's root filesystem",
		Needs: needsRunc,
		Make:  Steps{startPod()},
		Break: Steps{onNode(`occupy $TASK/rootfs`), deletePod},
		Fix:   Steps{killCulprit},
		Want:  Finding{Reason: "RuntimeRootfsBusy", Verdict: Leaky, Culprit: []string{"$CULPRIT", "log-shipper"}},
	},
	{
		Name:  "cni-del-fails",
		Story: "The IPAM plugin returns an error",
		Make:  Steps{startPod()},
		Break: Steps{failCNIDelete, deletePod},
		Fix:   Steps{releaseCNIDelete},
		Want:  networkBlocked(Leaky, "address store is read-only"),
	},
	{
		Name:  "cni-del-hangs",
		Story: "The IPAM plugin never returns",
		Make:  Steps{startPod()},
		Break: Steps{onNode(`stall cni-del-$FAULT`), deletePod},
		Fix:   Steps{releaseCNIDelete},
		Want:  networkBlocked(Leaky, "host-local"),
	},
	{
		Name:     "hung-fuse",
		Story:    "A child of the container's first process reads from a FUSE mount that never answers",
		Invented: true,
		Make: Steps{
			onNode(`mkdir -p $DISK`), startProp("hung-fuse", "$DISK"), onNode(`eventually grep -q " $DISK " /proc/mounts`),
			startPod(withDisk, onCue("/bin/cat /data/file & wait")),
		},
		Break: Steps{cue, onNode(`eventually pgrep -P $PID; remember READER $(pgrep -P $PID); eventually waits_in $READER request_wait_answer`), deletePod},
		Fix:   Steps{stopProp},
		Want:  unkillable("$READER", "cat", "FUSE daemon", "$FAULT.service"),
	},
	{
		Name:     "zombie-leader",
		Story:    "The process reads as a zombie, while one of its threads is blocked in a write",
		Invented: true,
		Make:     Steps{mountDisk, startPod(withDisk, withProps, onCue("exec /props write-in-thread /data/file"))},
		Break:    blockWrite,
		Fix:      Steps{thawDisk},
		Tidy:     Steps{unmountDisk},
		Want:     unkillable("props", "percpu_rwsem_wait"),
	},
	{
		Name:     "blocked-sidecar",
		Story:    "The main container exits, and its sidecar is blocked in a write",
		Invented: true,
		Make:     Steps{mountDisk, startPod(withDisk, onCue(writeToDisk), asSidecar)},
		Break:    blockWrite,
		Fix:      Steps{thawDisk},
		Tidy:     Steps{unmountDisk},
		Want:     blockedWrite.Want,
	},
	{
		Name:     "unreaped-child",
		Story:    "A suspended nsenter does not reap its child in the container",
		Invented: true,
		Make:     Steps{startPod()},
		Break: Steps{onNode(`
			setsid nsenter --target $PID --pid sleep infinity </dev/null &>/dev/null &
			remember CULPRIT $!
			eventually pgrep -P $CULPRIT
			kill -STOP $CULPRIT`), deletePod},
		Fix:  Steps{onNode(`kill -CONT $CULPRIT`)},
		Want: unkillable("$CULPRIT", "nsenter"),
	},
	{
		Name:     "runc-hangs",
		Story:    "runc kill never returns",
		Invented: true,
		Make:     Steps{startPod()},
		Break:    Steps{onNode(`stall runc-kill-$CONTAINER`), deletePod},
		Fix:      Steps{releaseKill},
		Want:     Finding{Reason: "RuntimeKillRefused", Verdict: Unsafe, Culprit: []string{"runc"}},
	},
	{
		Name:     "stale-state",
		Story:    "runc cannot delete the dead container, so containerd goes on calling it running",
		Invented: true,
		Make:     Steps{startPod()},
		Break:    Steps{onNode(`intercept runc-delete-$CONTAINER 'echo "state folder is read-only" >&2; exit 1'`), deletePod},
		// Only the agent saw the process die. check must count from the pod's deadline.
		Meanwhile: Steps{linger(10 * time.Second)},
		Fix:       Steps{onNode(`release runc-delete-$CONTAINER`)},
		Want:      Finding{Reason: "RuntimeStaleState", Verdict: Leaky, Culprit: []string{containerName}},
	},
	{
		Name:     "frozen-v1-cgroup",
		Story:    "The cgroup v1 freezer holds the pod",
		Invented: true,
		Needs:    needsCgroup(true, "cgroup v1: the v2 freezer lets SIGKILL through"),
		Make:     Steps{startPod()},
		Break:    Steps{onNode(`echo FROZEN >/sys/fs/cgroup/freezer/$POD_CGROUP/freezer.state`), deletePod},
		Fix:      Steps{onNode(`echo THAWED >/sys/fs/cgroup/freezer/$POD_CGROUP/freezer.state`)},
		Want:     Finding{Reason: "RuntimeCgroupFrozen", Verdict: Unsafe, Culprit: []string{"freezer"}},
	},
	{
		Name:     "three-at-once",
		Story:    "CNI DEL fails, a volume is busy and a finalizer waits: the earliest stage is the cause",
		Invented: true,
		Make:     Steps{startPod(withFinalizer, withEmptyDir(v1.StorageMediumMemory))},
		Break:    Steps{failCNIDelete, occupyVolume, deletePod},
		Fix:      Steps{killCulprit, releaseCNIDelete, removeFinalizer},
		Want:     networkBlocked(Ineffective, "address store is read-only"),
	},
}
