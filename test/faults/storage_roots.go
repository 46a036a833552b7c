package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/pastgrace/pastgrace/test/lab"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

// storageRootFaults each have their cause in one layer of a storage stack, or in one holder.
var storageRootFaults = slices.Concat(blockStackFaults, serverFaults, holderFaults, runtimeDiskFaults)

var (
	awaitWrite   = onNode(`eventually grep -Raq heartbeat: $IMAGE`)
	awaitBlocked = onNode(`blocked() { grep -qs '^State:.D' /proc/$PID/task/*/status; }; eventually blocked; sleep 1; eventually blocked`)
)

// writesWhenKilled is a pod whose container is in a write, unless an option changes that, when its storage fails.
func (v Volume) writesWhenKilled(name, story string, want Finding, options ...podOption) Fault {
	return Fault{
		Name: name, Story: story, Want: want,
		Make:  append(v.create(), startPod(append([]podOption{v.inPod}, options...)...), awaitWrite),
		Break: Steps{killStorage, awaitBlocked, deletePod},
		Fix:   Steps{restoreStorage}, Tidy: Steps{removeVolume},
	}
}

func (f Fault) fixedByFirstStep() Fault {
	f.FirstStep = true
	return f
}

func (f Finding) withStep(text string) Finding {
	f.Step = text
	return f
}

// driverHangs is the finding for an unmount that hangs in the CSI driver. After the fix, the driver finishes the unmount,
// and the volume's directory stays until the kubelet calls it again.
func driverHangs(step string, culprit ...string) Finding {
	want := volumeBlocked(Unsafe, culprit...).withStep(step)
	want.AfterFix = Leaky
	return want
}

var blockStackFaults = []Fault{
	Volume{Kind: RawBlock, Stack: Linear}.writesWhenKilled("raw-block-stalls",
		"The container reads directly from a raw block volume whose device is suspended",
		unkillable("Device $FAULT,", "is suspended").withStep("dmsetup info raw-block-stalls;"),
		running("echo heartbeat:raw-block-stalls:$(date +%s)000 | dd of=$HEARTBEAT conv=fsync; "+
			"exec /props read-directly $HEARTBEAT")),
	Volume{Kind: LocalDisk, Stack: Linear}.writesWhenKilled("blocked-in-msync",
		"The container is in msync on a suspended device, and the first page of its map is not in memory",
		unkillable("Device $FAULT,", "claim $FAULT", "is suspended"),
		running("exec /props beat-in-cold-map $HEARTBEAT")),
	Volume{Kind: CSIVolume, Stack: LUKS}.writesWhenKilled("suspended-under-luks",
		"The device beneath the container's encrypted volume is suspended",
		unkillable("Device $FAULT,", "through $FAULT-crypt").withStep("dmsetup info suspended-under-luks;")),
	Volume{Kind: UnstagedCSI, Stack: ThinPool}.writesWhenKilled("thin-pool-full",
		"The LVM thin pool of the container's volume runs out of data space",
		unkillable("Thin pool $VG/pool is out of data space", "claim $FAULT")).fixedByFirstStep(),
	Volume{Kind: CSIVolume, Stack: ISCSI}.writesWhenKilled("iscsi-portal-lost",
		"The iSCSI portal of the container's volume is unreachable",
		unkillable("iSCSI portal $SERVER:3260", "$IQN").withStep("iscsiadm --mode session")),
	Volume{Kind: CSIVolume, Stack: Multipath, Filesystem: XFS}.writesWhenKilled("multipath-paths-lost",
		"Both iSCSI paths of the container's multipath volume are lost",
		unkillable("Multipath device $FAULT has lost every path", "$SERVER:3260,$SECOND_PORTAL:3260").withStep("iscsiadm --mode session")),
}

var (
	csiNFS = Volume{Kind: UnstagedCSI, Stack: NFS}
	csiSMB = Volume{Kind: CSIVolume, Stack: SMB}
)

var serverFaults = []Fault{
	{
		Name:  "idle-nfs-server-gone",
		Story: "The NFS server beneath an idle pod is gone, which a forecast must see. The thread that then hangs is the CSI driver's",
		Make:  append(csiNFS.create(), startPod(csiNFS.idleInPod), awaitWrite),
		Break: Steps{killStorage, forecastNames("NFS server $SERVER is not responding"), deletePod},
		Fix:   Steps{restoreStorage}, Tidy: Steps{removeVolume},
		Want: driverHangs("/2049", "NFS server $SERVER is not responding", "claim $FAULT"),
	},
	{
		Name:  "smb-server-gone",
		Story: "The SMB server of a CSI volume is gone",
		Make:  append(csiSMB.create(), startPod(csiSMB.idleInPod), awaitWrite),
		Break: Steps{killStorage, deletePod},
		Fix:   Steps{restoreStorage}, Tidy: Steps{removeVolume},
		Want: driverHangs("/445", "SMB server $SERVER is not responding", "claim $FAULT"),
	},
	{
		Name:  "busy-nfs-server",
		Story: "The CSI driver hangs in an unmount, while another pod keeps the volume's distant but healthy NFS server busy",
		Make: append(csiNFS.create(), startPod(csiNFS.idleInPod), awaitWrite, startBeside("neighbour", csiNFS.attach,
			running("trap 'exit 0' TERM; while true; do dd if=/dev/zero of=$HEARTBEAT bs=16k count=64 oflag=direct 2>/dev/null; done & wait"))),
		Break: Steps{delayStorage(100 * time.Millisecond), stallUnmount, deletePod},
		Fix:   Steps{releaseUnmount, deleteBeside("neighbour")}, Tidy: Steps{removeVolume},
		Want: driverHangs("The CSI driver has not finished the unmount", unstagedDriver),
	},
}

// forecastNames requires the first forecast that the agent makes from now on to have a certain hazard for the pod.
func forecastNames(summary string) Step {
	return func(ctx context.Context, t *Trial) error {
		want, err := t.output(ctx, `echo -n "`+summary+`"`)
		if err != nil {
			return err
		}
		// Another fault's request may have begun a forecast already.
		const longestForecast = 15 * time.Second
		var found forecast
		from := time.Now().Add(longestForecast)
		err = lab.Eventually(ctx, patience, func() (err error) {
			if found, err = t.requestForecast(ctx); err == nil && found.ObservedAt.Before(from) {
				return fmt.Errorf("the forecast is of %s", found.ObservedAt)
			}
			return err
		})
		if err != nil {
			return err
		}
		for _, hazard := range found.Hazards {
			if hazard.Certain && slices.Contains(hazard.Pods, string(t.Pod.UID)) && strings.Contains(hazard.Summary, strings.TrimSpace(want)) {
				return nil
			}
		}
		return fmt.Errorf("want a certain hazard with %q, got %+v", want, found)
	}
}

type forecast struct {
	ObservedAt time.Time
	Hazards    []struct {
		Summary string
		Certain bool
		Pods    []string
	}
}

// requestForecast asks for a refresh, and returns the forecast that the NodeReport has a few seconds later.
func (t *Trial) requestForecast(ctx context.Context) (found forecast, err error) {
	kubectl := func(args ...string) (string, error) {
		cmd, err := t.lab.Kubectl(ctx, args...)
		if err != nil {
			return "", err
		}
		return toolbox.Output(cmd)
	}
	const report = "nodereport/" + lab.NodeName
	if _, err := kubectl("patch", report, "--type=merge", "--patch", `{"spec":{"lookRequest":"`+rand.String(8)+`"}}`); err != nil {
		return found, err
	}
	if err := linger(10*time.Second)(ctx, t); err != nil {
		return found, err
	}
	output, err := kubectl("get", report, "--output=jsonpath={.status.forecast}")
	if err == nil {
		err = json.Unmarshal([]byte(output), &found)
	}
	return found, err
}

const ipamLock = "/var/lib/cni/networks/*/lock"

var holderFaults = []Fault{
	{
		Name:  "supervised-holder",
		Story: "A service with Restart=always works in a memory volume",
		Make:  Steps{inMemory},
		Break: Steps{onNode(`systemd-run --quiet --collect --unit $FAULT --property Restart=always --property RestartSec=0 \
			--working-directory ` + volumeFolder + ` --service-type exec sleep infinity`), deletePod},
		Fix: Steps{stopProp}, FirstStep: true,
		Want: volumeBlocked(Leaky, "(sleep) of $FAULT.service").withStep("systemctl stop supervised-holder.service"),
	},
	{
		Name:  "holders-over-ssh",
		Story: "A script that was started over SSH, and its child, work in a memory volume",
		Make:  Steps{inMemory},
		Break: Steps{onNode(`(cd ` + volumeFolder + ` && exec sh -c 'sleep infinity; true') </dev/null &>/dev/null &
			remember CULPRIT $!
			eventually pgrep -P $CULPRIT
			remember CHILD $(pgrep -P $CULPRIT)`), deletePod},
		Fix: Steps{onNode(`[ ! -d /proc/$CHILD ] || kill $CULPRIT $CHILD`)}, FirstStep: true,
		Want: volumeBlocked(Leaky, "PID $CULPRIT").withStep("Terminate both processes"),
	},
	{
		Name: "ipam-lock-held", Scope: WholeNode,
		Story: "A stray process has inherited the lock on host-local's address store",
		Make:  startPlainPod,
		Break: Steps{onNode(`ln -sf /usr/bin/sleep /run/faults/ipam-audit
			(exec 9<$(echo ` + ipamLock + `); flock 9; exec /run/faults/ipam-audit infinity) </dev/null &>/dev/null &
			remember CULPRIT $!
			eventually grep -q ipam-audit /proc/$CULPRIT/comm`), deletePod},
		Fix: Steps{killCulprit}, FirstStep: true,
		Want: Finding{
			Reason: "RuntimeNetworkTeardownBlocked", Verdict: Leaky, Culprit: []string{"PID $CULPRIT (ipam-audit)", "holds the lock on /var/lib/cni/"},
		},
	},
}

// containerRecords is where containerd records each container's exit.
const containerRecords = "/var/lib/containerd/io.containerd.grpc.v1.cri/containers"

// onRuntimeDisk moves those records to a filesystem of their own, which the script then breaks.
func onRuntimeDisk(name, story string, filesystem Filesystem, script, says string) Fault {
	return Fault{
		Name: name, Story: story, Scope: WholeNode,
		Make: Steps{startPod(onHostNetwork)},
		Break: Steps{onNode(fmt.Sprintf(`RECORDS=%s
			make_stack loop 32M; format_%s; mkdir -p $DISK; mount $DEVICE $DISK
			cp -a $RECORDS/. $DISK; mount --bind $DISK $RECORDS; umount $DISK
			%s`, containerRecords, filesystem, script)), deletePod},
		// containerd's backoff has grown to minutes by now.
		Fix:  Steps{onNode(`! grep -q " ` + containerRecords + ` " /proc/mounts || { umount --lazy ` + containerRecords + `; systemctl restart containerd; }`)},
		Tidy: Steps{onNode(`remove_volume`)},
		Want: Finding{Reason: "RuntimeStaleState", Verdict: Leaky, Culprit: []string{"The filesystem at " + containerRecords, says}},
	}
}

var runtimeDiskFaults = []Fault{
	onRuntimeDisk("xfs-full", "The XFS filesystem on which containerd records exits is full", XFS,
		`! dd if=/dev/zero of=$RECORDS/filler bs=1M 2>/dev/null; sync $RECORDS/filler; ! dd if=/dev/zero bs=4K 2>/dev/null >>$RECORDS/filler`,
		"has no space left"),
	onRuntimeDisk("xfs-shut-down", "The XFS filesystem on which containerd records exits has shut down", XFS,
		`xfs_io -x -c shutdown $RECORDS`, "has shut down"),
	onRuntimeDisk("ext4-error", "The ext4 filesystem on which containerd records exits has met an error, and still shows as rw", Ext4,
		`mount -o remount,errors=remount-ro $RECORDS; echo lab >/sys/fs/ext4/${BASE_LOOP##*/}/trigger_fs_error`, "is read-only"),
}
