package faults

import (
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/pastgrace/pastgrace/test/lab"
)

var (
	inMemory = startPod(withEmptyDir(v1.StorageMediumMemory))

	loopOver = func(folder string) string {
		return "truncate --size 1M " + folder + "/disk.img; remember LOOP $(losetup --find --show " + folder + "/disk.img)\n"
	}
	detachLoop = onNode(`losetup --detach $LOOP`)

	// A tracer that is stopped holds its tracee at the next signal or system call.
	traceAndStop = func(pid string) Step {
		return onNode(`
			systemd-run --quiet --collect --unit $FAULT strace --follow-forks --output /dev/null --attach ` + pid + `
			eventually grep -q '^TracerPid:.[1-9]' /proc/` + pid + `/status
			remember CULPRIT $(systemctl show --property MainPID --value $FAULT)
			sleep 2; kill -STOP $CULPRIT`)
	}
	awaitHeartbeat = onNode(`eventually grep -aq heartbeat: $IMAGE`)
	killTracer     = onNode(`kill -KILL $CULPRIT`)
)

const (
	nfsServer = "127.0.0.77"
	toNFS     = "INPUT -p tcp -d " + nfsServer + " -j DROP"
)

var nfsServerGone = Fault{
	Name:  "nfs-server-gone",
	Needs: needsMachine("NFS cannot export the overlay that is a container's root"),
	Story: "The NFS server of a hard-mounted claim stops answering, and the namespace is deleted",
	Make: Steps{
		onNode(`make_filesystem; mkdir -p $DISK; mount $DEVICE $DISK; systemctl start nfs-server
			exportfs -o rw,no_root_squash,no_subtree_check,fsid=77 "127.0.0.0/8:$DISK"
			[ ! -w /proc/fs/nfsd/v4_end_grace ] || echo Y >/proc/fs/nfsd/v4_end_grace || true`),
		createClaim(func(volume *v1.PersistentVolume) {
			volume.Spec.NFS = &v1.NFSVolumeSource{Server: nfsServer, Path: "/mnt/" + volume.Name}
			volume.Spec.MountOptions = []string{"hard", "nfsvers=4.2", "timeo=50"}
		}),
		startPod(withClaim), awaitHeartbeat,
	},
	Break: Steps{onNode(`iptables -I ` + toNFS), deleteNamespace},
	Fix:   Steps{onNode(`iptables -D ` + toNFS)},
	Tidy:  Steps{onNode(`exportfs -ua; systemctl stop nfs-server`), removeVolume},
	Want: Finding{
		Reason: "KubeletVolumeTeardownBlocked", Verdict: Unsafe, Culprit: []string{"NFS server " + nfsServer, "$DISK", "claim $FAULT"},
		Outlet: OnPodAndNode, Chain: []string{"pod/", "Claim nfs-server-gone", "NFS server " + nfsServer},
	},
}

// withClaim writes one heartbeat, so that the container has nothing under way when the fault is set.
func withClaim(pod *v1.Pod) {
	running("echo heartbeat:" + pod.Name + ":$(date +%s)000 | dd of=/d/beat conv=fsync; " + plainContainer().Command[2])(pod)
	withVolume("data", "/d", v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: pod.Name}})(pod)
}

// rootFaults each have a root cause behind the symptom. Where FirstStep is set, the finding's own first command is the fix.
var rootFaults = []Fault{
	nfsServerGone,
	{
		Name: "traced", Story: "A debugger that is itself stopped traces the container's process",
		Make: startPlainPod, Break: Steps{traceAndStop("$PID"), deletePod}, Fix: Steps{killTracer}, FirstStep: true,
		Want: unkillable("$CULPRIT", "strace", "$FAULT.service"),
	},
	{
		Name: "loop-device", Story: "A loop device has a file of a memory volume open",
		Make: Steps{inMemory}, Break: Steps{onNode(loopOver(volumeFolder)), deletePod}, Fix: Steps{detachLoop}, FirstStep: true,
		Want: volumeBlocked(Leaky, "$LOOP", "disk.img"),
	},
	{
		Name: "oci-runtime-forgot", Story: "The container's folder is moved out of runc's state root", Needs: needsRunc,
		Make:  startPlainPod,
		Break: Steps{onNode(`mv /run/containerd/runc/k8s.io/$CONTAINER /run/faults/$FAULT.state`), deletePod},
		Fix:   Steps{killContainer}, Tidy: Steps{onNode(`rm -rf /run/faults/$FAULT.state`)}, FirstStep: true,
		Want: Finding{Reason: "RuntimeKillRefused", Verdict: Unsafe, Culprit: []string{"no state for container " + containerName}},
	},
	{
		Name: "mapped-volume", Story: "A service has a file of a memory volume mapped, and no descriptor", Invented: true,
		Make: Steps{inMemory},
		Break: Steps{
			startProp("beat-by-map", volumeFolder+"/index"), onNode(`eventually test -s ` + volumeFolder + `/index`), deletePod,
		},
		Fix: Steps{stopProp}, FirstStep: true,
		Want: volumeBlocked(Leaky, "props", "$FAULT.service", "memory map"),
	},
	{
		Name: "bound-socket", Story: "A service listens on a socket in a memory volume", Invented: true,
		Make: Steps{inMemory},
		Break: Steps{onNode(`systemd-run --quiet --collect --unit $FAULT systemd-socket-activate --listen ` + volumeFolder + `/s true
			eventually test -S ` + volumeFolder + `/s`), deletePod},
		Fix: Steps{stopProp}, FirstStep: true,
		Want: volumeBlocked(Leaky, "$FAULT.service", "socket"),
	},
	{
		Name: "swap-file", Story: "A file of a disk volume is in use as swap", Invented: true,
		Make:  Steps{startPod(withEmptyDir(v1.StorageMediumDefault))},
		Break: Steps{onNode("cd " + volumeFolder + "; fallocate --length 2M paging; chmod 600 paging; mkswap --quiet paging; swapon paging"), deletePod},
		Fix:   Steps{onNode("swapoff " + volumeFolder + "/paging")}, FirstStep: true,
		Want: volumeBlocked(Leaky, "paging", "swap"),
	},
	{
		Name: "nested-mount", Story: "A filesystem is mounted inside a memory volume", Invented: true,
		Make:  Steps{inMemory},
		Break: Steps{onNode("mkdir " + volumeFolder + "/inner; mount -t tmpfs tmpfs " + volumeFolder + "/inner"), deletePod},
		Fix:   Steps{onNode("umount " + volumeFolder + "/inner")}, FirstStep: true,
		Want: volumeBlocked(Leaky, "mounted at inner"),
	},
	{
		Name: "mapping-over-loop", Story: "A device-mapper device is built on a file of a memory volume", Invented: true,
		Make:  Steps{inMemory},
		Break: Steps{onNode(loopOver(volumeFolder) + `dmsetup create $FAULT --table "0 2048 linear $LOOP 0"`), deletePod},
		Fix:   Steps{onNode(`dmsetup remove $FAULT`), detachLoop}, FirstStep: true,
		Want: volumeBlocked(Leaky, "$LOOP", "device-mapper device $FAULT"),
	},
	{
		Name: "holder-in-pod", Story: "A log shipper's pod works in the volume, through a propagated mount of the node", Invented: true,
		Make: Steps{inMemory, startBeside("shipper", withNodeRoot(v1.MountPropagationHostToContainer), func(pod *v1.Pod) {
			// Only this fault's volume gets that folder.
			running("trap 'exit 0' TERM; until cd /root-0/var/lib/kubelet/pods/*/volumes/*/" + volumeName + "/shipped; do sleep 3; done; " +
				"sleep 1000d & wait")(pod)
		})},
		Break: Steps{onNode("mkdir " + volumeFolder + "/shipped; working() { readlink /proc/[0-9]*/cwd | grep -q /shipped; }; eventually working"), deletePod},
		Fix:   Steps{deleteBeside("shipper")},
		Want:  volumeBlocked(Leaky, "of pod $NAMESPACE/shipper-of-$FAULT"),
	},
	{
		Name: "loop-in-rootfs", Story: "A loop device has a file of the container's root filesystem open", Invented: true, Needs: needsRunc,
		Make: startPlainPod, Break: Steps{onNode(loopOver("$TASK/rootfs")), deletePod}, Fix: Steps{detachLoop}, FirstStep: true,
		Want: Finding{Reason: "RuntimeRootfsBusy", Verdict: Leaky, Culprit: []string{"$LOOP", "disk.img"}},
	},
	{
		Name: "suspended-device", Story: "The container writes to a disk whose device-mapper device is suspended", Invented: true,
		Make: Steps{
			onNode(`make_device; dmsetup create $FAULT --table "0 2048 linear $(readlink $DEVICE) 0"
				dmsetup mknodes $FAULT
				format /dev/mapper/$FAULT; mkdir -p $DISK; mount /dev/mapper/$FAULT $DISK`),
			startPod(withDisk, onCue(writeToDisk+" conv=fsync")),
		},
		Break: Steps{onNode(`dmsetup suspend --nolockfs $FAULT`), cue, onNode(`eventually grep -q '^State:.D' /proc/$PID/status`), deletePod},
		Fix:   Steps{onNode(`dmsetup resume $FAULT`)},
		Tidy:  Steps{onNode(`umount $DISK; dmsetup remove --retry $FAULT; remove_volume`)},
		Want:  unkillable("Device $FAULT", "is suspended"),
	},
	{
		Name: "traced-shim", Story: "A debugger that is itself stopped traces the pod's shim", Invented: true,
		Make: startPlainPod, Break: Steps{onNode(`remember SHIM $(ps -o ppid= $PID)`), traceAndStop("$SHIM"), deletePod},
		Fix: Steps{killTracer}, FirstStep: true,
		Want: Finding{Reason: "RuntimeShimUnresponsive", Verdict: Unsafe, Culprit: []string{"$CULPRIT", "strace"}},
	},
	{
		Name: "lost-volume-data", Story: "The kubelet's vol_data.json of a CSI volume is lost", Invented: true,
		Make:  append(CSIVolume.create(), startPod(withClaim), awaitHeartbeat),
		Break: Steps{onNode(`mv $POD_FOLDER/volumes/kubernetes.io~csi/$FAULT/vol_data.json /run/faults/$FAULT.lost`), deletePod},
		Fix:   Steps{onNode(`mv /run/faults/$FAULT.lost $POD_FOLDER/volumes/kubernetes.io~csi/$FAULT/vol_data.json`)},
		Tidy:  Steps{removeVolume},
		Want:  volumeBlocked(Unsafe, "vol_data.json"),
	},
}

const runtimeTasks = "$(ls -d /sys/fs/cgroup/{,pids/}system.slice/containerd.service/pids.max 2>/dev/null || true)"

var (
	// SSH may hang once the journal does, so the node must be able to thaw by itself.
	freezeRoot = onNode(`systemd-run --quiet --collect --unit $FAULT sh -c 'sleep 300; fsfreeze --unfreeze /'; fsfreeze --freeze /`)
	thawRoot   = onNode(`fsfreeze --unfreeze /`)
	frozenRoot = []string{"filesystem at /,", "frozen"}

	threadsStayBounded = Steps{linger(30 * time.Second), onNode(`threads=(/proc/` + lab.AgentPID + `/task/*); ((${#threads[@]} < 32))`)}
)

var nodeRootFaults = []Fault{
	{
		Name: "no-pids", Story: "The runtime's cgroup allows no further task", Scope: WholeNode,
		Make:  startPlainPod,
		Break: Steps{onNode("echo 1 >" + runtimeTasks), deletePod},
		Fix:   Steps{onNode("echo max >" + runtimeTasks)},
		Want:  Finding{Reason: "RuntimeKillRefused", Verdict: Unsafe, Culprit: []string{"containerd.service", "pids.max", "of 1 allowed"}},
	},
	{
		Name: "dbus-hung", Story: "dbus-daemon gets SIGSTOP", Scope: WholeNode,
		Make:  startPlainPod,
		Break: Steps{onNode(`remember CULPRIT $(systemctl show --property MainPID --value dbus); kill -STOP $CULPRIT`), deletePod},
		Fix:   Steps{onNode(`kill -CONT $CULPRIT`)}, FirstStep: true,
		Want: Finding{Reason: "RuntimeStaleState", Verdict: Leaky, Culprit: []string{"D-Bus", "$CULPRIT"}},
	},
	{
		Name: "kubelet-logs-to-file", Story: "The kubelet logs to a file, and a policy denies its final delete", Scope: WholeNode,
		Make: startPlainPod,
		Break: Steps{
			onNode(`mkdir -p /run/systemd/system/kubelet.service.d
				printf '[Service]\nStandardError=append:/var/log/kubelet.log\n' >/run/systemd/system/kubelet.service.d/fault.conf
				systemctl daemon-reload; systemctl restart kubelet`),
			protectOwnPods.apply(), awaitRefusal(tryDelete, "protect-kubelet-logs-to-file"), deletePod,
		},
		Fix:  Steps{protectOwnPods.remove(), onNode(`drop_flag kubelet`)},
		Want: Finding{Reason: "APIServerRejectedDelete", Verdict: Safe, Culprit: []string{"protect-$FAULT"}},
	},
	// On a frozen root the daemon that writes first is the one that blocks, so each recipe decides which that is.
	{
		Name: "frozen-root", Story: "The node's root filesystem is frozen, and the runtime has an exit to record", Scope: WholeNode,
		Make:  Steps{startPatientPod},
		Break: Steps{deletePod, awaitStopping, freezeRoot, killContainer, deletePodWithGrace(1)},
		Fix:   Steps{thawRoot}, Tidy: Steps{stopProp}, HoldsLogs: true, Meanwhile: threadsStayBounded,
		// The container is dead and only the pause process is left, but the runtime stops answering and cannot confirm that.
		Want: Finding{Reason: "RuntimeUnresponsive", Verdict: Unknown, Culprit: frozenRoot},
	},
	{
		Name: "frozen-root-kubelet", Story: "The node's root filesystem is frozen, and the kubelet has a new pod to record", Scope: WholeNode,
		Needs: needsKubernetes("1.33", "an older kubelet writes no checkpoint as it admits a pod"),
		Make:  startPlainPod,
		Break: Steps{freezeRoot, createBeside("newcomer", boundToNode), deletePod},
		Fix:   Steps{thawRoot}, Tidy: Steps{stopProp}, HoldsLogs: true, Meanwhile: threadsStayBounded,
		Want: Finding{Reason: "KubeletUnresponsive", Verdict: Unsafe, Culprit: frozenRoot},
	},
}
