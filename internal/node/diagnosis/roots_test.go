package diagnosis

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/message"
)

var (
	nfs = evidence.Storage{
		Type: "nfs4", Link: evidence.LinkUnanswered, Retries: 5,
		MountOrigin: evidence.MountOrigin{Device: "0:70", Root: "/", Source: "filer:/exports/db", Address: "192.0.2.7"},
	}
	disk = evidence.Storage{
		Type: "ext4", Point: "/var/lib/containerd", MountOrigin: evidence.MountOrigin{Device: "8:16", Source: "/dev/sdb"},
		Disk: evidence.Disk{Name: "/dev/sdb"}, Requests: 3,
	}
	debugger = evidence.Thread{PID: 777, TID: 777, Command: "gdb", State: evidence.StateStopped, Unit: "debug.service", StartTicks: 4711}
)

func blockages(found evidence.Blockages) change { return func(s *scene) { s.Blockages = &found } }
func resources(found evidence.Resources) change { return func(s *scene) { s.Resources = &found } }

func waitsFor(pid evidence.PID, wchan string, storage evidence.Storage) change {
	thread := evidence.Thread{PID: pid, TID: pid, State: evidence.StateBlocked, Wchan: wchan}
	return blockages(evidence.Blockages{Waits: []evidence.Wait{{Thread: thread, For: pid, Storage: storage}}})
}

func claimOn(storage evidence.Storage) change {
	return all(withVolume("kubernetes.io~nfs", "", true), func(s *scene) {
		s.mounts[0].Type, s.mounts[0].MountOrigin = storage.Type, storage.MountOrigin
		s.Volumes = map[types.UID][]evidence.PersistentVolume{uid: {{Name: "data", Claim: "data-db-0"}}}
	})
}

func runtimeBlockedIn(wchan string) change {
	return func(s *scene) {
		s.Daemons.Runtime.Blocked = []evidence.Thread{{PID: 800, TID: 800, State: evidence.StateBlocked, Wchan: wchan}}
	}
}

func heldByKernel(holder evidence.KernelHolder) change {
	return func(s *scene) { s.helpers.KernelHolders = []evidence.KernelHolder{holder} }
}

var (
	fullDisk = resources(evidence.Resources{Filesystems: []evidence.UnwritableFilesystem{{Point: "/var", Problem: evidence.NoSpace}}})
	noPIDs   = resources(evidence.Resources{Limits: []evidence.Limit{
		{Kind: evidence.Tasks, File: "/sys/fs/cgroup/system.slice/containerd.service/pids.max", Used: 90, Allowed: 90},
	}})
	cpuPressure = func(runnable int) change {
		return resources(evidence.Resources{Pressure: evidence.Pressure{CPUs: 2, Runnable: runnable, Stalls: &evidence.Stalls{CPU: 95}}})
	}
	busStopped = all(resources(evidence.Resources{Silent: evidence.Thread{PID: 300, Command: "dbus-daemon", State: evidence.StateStopped, StartTicks: 9}}),
		func(s *scene) { s.Silent = evidence.SystemBus })
)

func TestRootCauses(t *testing.T) {
	withSystemdDriver := func(s *scene) { s.cgroup.Path += ".slice" }
	for name, c := range map[string]struct {
		scene   change
		reason  api.Reason
		culprit string
		// command is how that of the first step ends.
		command string
	}{
		"an unmount that hangs on NFS": {
			all(ended, claimOn(nfs), waitsFor(900, "rpc_wait_bit_killable", nfs)),
			api.KubeletVolumeTeardownBlocked, "filer", "ss -tno dst 192.0.2.7",
		},
		"the same, where only the connection tells": {
			all(ended, claimOn(nfs), blockages(evidence.Blockages{Storage: map[evidence.Device]evidence.Storage{"0:70": nfs}})),
			api.KubeletVolumeTeardownBlocked, "filer", "ss -tno dst 192.0.2.7",
		},
		"a write that hangs on NFS": {
			all(blockedInNFS, claimOn(nfs), waitsFor(postgres.PID, "nfs_wait_on_request", nfs)), api.RuntimeProcessUnkillable, "filer", "192.0.2.7",
		},
		"a stalled disk beneath the runtime": {
			all(runtimeBlockedIn("io_schedule"), waitsFor(800, "io_schedule", disk)), api.RuntimeUnresponsive, "/dev/sdb", "tail -n 30",
		},
		"a frozen filesystem beneath it": {
			all(runtimeBlockedIn("percpu_rwsem_wait"), waitsFor(800, "percpu_rwsem_wait", disk)),
			api.RuntimeUnresponsive, "/var/lib/containerd", "none on this node",
		},
		"a tracer": {
			all(blockedInNFS, blockages(evidence.Blockages{Traces: []evidence.Trace{{Thread: postgres, For: postgres.PID, Tracer: debugger}}})),
			api.RuntimeProcessUnkillable, "gdb", "kill -KILL 777",
		},
		"a tracer that has not let go of a zombie": {
			all(processDied, blockages(evidence.Blockages{Traces: []evidence.Trace{
				{Thread: evidence.Thread{PID: 4121, State: evidence.StateZombie}, For: shim.PID, Tracer: debugger},
			}})), api.RuntimeStaleState, "gdb", "kill -KILL 777",
		},
		"a loop device": {
			all(ended, memoryVolume, heldByKernel(evidence.KernelHolder{Kind: evidence.LoopDevice, Device: "/dev/loop3", Volume: "data"})),
			api.KubeletVolumeTeardownBlocked, "/dev/loop3", "losetup -d /dev/loop3",
		},
		"a mount inside a root filesystem": {
			all(processDied, heldByKernel(evidence.KernelHolder{Kind: evidence.NestedMount, Path: "/x/rootfs/in", Rootfs: appID})),
			api.RuntimeRootfsBusy, "in", "umount /x/rootfs/in",
		},
		"no PIDs": {
			all(noPIDs, logs(evidence.TopicStopContainer, "", "fork/exec runc: resource temporarily unavailable")),
			api.RuntimeKillRefused, "containerd.service", "containerd.service/pids.max; ps -eo nlwp,pid,cgroup:60,comm --sort=-nlwp | head -n 15",
		},
		"a full disk":                              {all(processDied, fullDisk), api.RuntimeStaleState, "/var", "/var"},
		"a full disk beside a stopped kubelet":     {all(unacknowledged, kubeletStopped(-1), fullDisk), api.KubeletDown, "kubelet.service", "start kubelet.service"},
		"a full disk beside a holder":              {all(processDied, holding("", appID), fullDisk), api.RuntimeRootfsBusy, "backup", ""},
		"D-Bus is stopped":                         {all(processDied, withSystemdDriver, busStopped), api.RuntimeStaleState, "dbus-daemon", "kill -CONT 300"},
		"the same, with the cgroupfs driver":       {all(processDied, busStopped), api.RuntimeStaleState, "app", "restart containerd.service"},
		"pods that only their own quota throttles": {all(processDied, cpuPressure(1)), api.RuntimeStaleState, "app", "restart containerd.service"},
		"an OCI runtime that has forgotten": {func(s *scene) {
			s.helpers.Forgotten, s.cgroup.Groups[1].Threads[0].StartTicks = map[evidence.ContainerID]string{appID: "/run/runc/a"}, 9
		}, api.RuntimeKillRefused, "app", "kill -TERM 4121"},
	} {
		t.Run(name, func(t *testing.T) {
			f := Diagnose(checked(c.scene)).Findings[0]
			if f.Reason != c.reason || f.Culprit.Name != c.culprit || !strings.HasSuffix(f.NextSteps[0].Command, c.command) {
				t.Errorf("got %s, culprit %q\n%s", f.Reason, f.Culprit.Name, message.Format(f))
			}
			if !strings.Contains(f.Summary, f.Culprit.Name) {
				t.Errorf("the summary does not name the culprit: %s", f.Summary)
			}
			restarts := slices.ContainsFunc(f.NextSteps, func(s api.Step) bool { return strings.Contains(s.Command, "systemctl restart") })
			if len(f.WaitsOn) > 0 && restarts {
				t.Errorf("with a root cause known, a step restarts its victim: %v", f.NextSteps)
			}
		})
	}
}

func TestTheEdgesLeadThroughTheClaimToTheServer(t *testing.T) {
	f := Diagnose(checked(ended, claimOn(nfs), waitsFor(900, "rpc_wait_bit_killable", nfs))).Findings[0]
	ends := []string{string(f.WaitsOn[0].From.Kind)}
	for _, edge := range f.WaitsOn {
		ends = append(ends, string(edge.To.Kind)+"/"+edge.To.Name)
	}
	if got, want := strings.Join(ends, " "), "Pod PersistentVolumeClaim/data-db-0 PersistentVolume/data server/filer"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if want := "NFS server filer is not responding for /exports/db, which is claim data-db-0"; !strings.HasPrefix(f.Summary, want) {
		t.Errorf("got %s", f.Summary)
	}
}

func TestOnlyAVolumesOwnFailureIsQuoted(t *testing.T) {
	folder := "/var/lib/kubelet/pods/" + string(uid) + "/volumes/kubernetes.io~csi/data/mount"
	const unregistered = "driver name disk.example.com not found in the list of registered CSI drivers"
	withToken := func(s *scene) { s.pod.EphemeralVolumes = []string{"kube-api-access-x"} }
	for err, c := range map[string]struct{ subject, want string }{
		`UnmountVolume.TearDown succeeded for volume "data"`: {"data", "was found"},
		unregistered:              {"its-name-in-the-spec", unregistered},
		"operation not permitted": {"kube-api-access-x", "was found"},
		"unmount failed: exit status 32 Unmounting arguments: " + folder + " Output: umount: " + folder + ": target is busy.": {
			"data", "example.com): umount: data/mount: target is busy.",
		},
	} {
		f := Diagnose(checked(ended, persistentVolume, withToken, logs(evidence.TopicVolume, c.subject, err))).Findings[0]
		restoresDriver := f.NextSteps[0].ID == "restore-csi-driver"
		if !strings.HasSuffix(f.Summary, c.want) || restoresDriver != (err == unregistered) {
			t.Errorf("after %q: %s\n%v", err, f.Summary, f.NextSteps)
		}
	}
}
