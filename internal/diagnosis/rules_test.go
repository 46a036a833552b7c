package diagnosis

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const cniError = `failed to destroy network for sandbox "55": plugin type="calico" failed (delete): Unauthorized`

type ruleCase struct {
	name    string
	scene   change
	reason  Reason
	verdict Verdict
	culprit string
}

var ruleCases = []ruleCase{
	{"kubelet stopped", all(unacknowledged, kubeletStopped(-1)), KubeletDown, Unsafe, "kubelet.service"},
	{"no kubelet process and no systemd", all(unacknowledged, kubeletStopped(-1), noSystemd), KubeletDown, Unsafe, "kubelet"},
	{"kubelet stopped after the teardown", all(cleanedUp, kubeletStopped(3)), KubeletDown, Safe, "kubelet.service"},
	{"kubelet stopped, never having started the pod", all(networkDown, cgroupRemoved, kubeletStopped(-1), func(s *scene) {
		s.pod.Started, s.pod.ObservedGeneration, s.pod.Phase = false, 0, corev1.PodPending
	}), KubeletDown, Unsafe, "kubelet.service"},
	{"kubelet looping", all(unacknowledged, kubeletLoops), KubeletCrashLooping, Unsafe, "kubelet.service"},
	{"kubelet stopped by a signal", all(unacknowledged, leaseLapsed, func(s *scene) { s.Daemons.Kubelet.State = StateStopped }), KubeletUnresponsive, Unsafe, "kubelet.service"},
	{"kubelet starved, so that its requests time out", all(unacknowledged, leaseLapsed, cannotConnect, func(s *scene) {
		s.Daemons.Kubelet.Waited = 8 * s.Time.Sub(longAgo)
	}), KubeletUnresponsive, Unsafe, "kubelet.service"},
	{"kubelet throttled to nothing", all(unacknowledged, leaseLapsed, cannotConnect, func(s *scene) {
		s.Daemons.Kubelet.Runnable, s.Daemons.Kubelet.Ran = 6, time.Hour
	}), KubeletUnresponsive, Unsafe, "kubelet.service"},
	{"kubelet blocked in the kernel", all(unacknowledged, leaseLapsed, func(s *scene) {
		s.Daemons.Kubelet.Blocked = []Thread{{PID: 900, TID: 905, State: StateBlocked, Wchan: "io_schedule"}}
	}), KubeletUnresponsive, Unsafe, "kubelet.service"},
	{"kubelet cut off", all(unacknowledged, leaseLapsed, cannotConnect), KubeletDisconnected, Unsafe, "kubelet.service"},
	{"kubelet cut off, and its containers have exited", all(containersStopped, unacknowledged, leaseLapsed, cannotConnect), KubeletDisconnected, Unsafe, "kubelet.service"},
	{"lapsed Lease with no explanation", all(unacknowledged, leaseLapsed), Undetermined, Unsafe, ""},
	{"healthy kubelet ignores the delete", unacknowledged, KubeletNotActing, Unsafe, "kubelet.service"},
	{"healthy kubelet sends no final delete", cleanedUp, KubeletNotActing, Safe, "kubelet.service"},
	{"no final delete, and no journal to say why", all(cleanedUp, noJournal), Undetermined, Safe, ""},
	{"no final delete, and a flooded journal", all(cleanedUp, func(s *scene) { s.Journal.Partial = true }), Undetermined, Safe, ""},

	{"runtime stopped", runtimeStopped(-1), RuntimeDown, Unsafe, "containerd.service"},
	{"runtime stopped, so the kubelet loops", all(runtimeStopped(-1), kubeletLoops), RuntimeDown, Unsafe, "containerd.service"},
	{"one unit holds both, and is stopped", all(runtimeStopped(-1), kubeletStopped(-1), func(s *scene) {
		s.Units.Kubelet.Name, s.Layout.KubeletUnit, s.Layout.RuntimeUnit = "k3s.service", "k3s.service", "k3s.service"
		s.Units.Runtime = s.Units.Kubelet
	}), KubeletDown, Unsafe, "k3s.service"},
	{"runtime hangs", runtimeHangs, RuntimeUnresponsive, Unsafe, "containerd.service"},
	{"lists work, but PLEG is unhealthy", all(unacknowledged, func(s *scene) {
		s.API.Ready = &NodeReady{corev1.ConditionFalse, "PLEG is not healthy: pleg was last seen active 4m ago"}
	}), RuntimeUnresponsive, Unsafe, "containerd.service"},
	{"a guessed socket is missing", func(s *scene) {
		s.Layout.EndpointGuessed, s.Runtime, s.Units.Runtime = true, &Runtime{Answer: SocketMissing}, nil
	}, Undetermined, Unsafe, ""},
	{"the socket is denied to the agent", func(s *scene) { s.Runtime = nil }, Undetermined, Unsafe, ""},
	{"a second containerd answers, and knows no pod", func(s *scene) { s.runtime = RuntimePod{} }, Undetermined, Unsafe, ""},

	{"postStart hook", all(unacknowledged, func(s *scene) {
		s.pod.Phase, s.pod.Containers = corev1.PodPending, []PodContainer{{Name: "app", PostStart: true}}
	}), KubeletBusyStarting, Unsafe, "postStart hook of container app"},
	{"image pull", all(unacknowledged, processDied, func(s *scene) {
		s.pod.Phase, s.pod.Containers, s.runtime.Containers = corev1.PodPending, nil, nil
		s.API.Events[uid] = []Remark{{At: at(-20), Topic: TopicPulling, Subject: "model:v2"}}
	}), KubeletBusyStarting, Unsafe, "model:v2"},
	{"a start that leaves no trace", all(unacknowledged, func(s *scene) { s.pod.Phase = corev1.PodPending }), Undetermined, Unsafe, ""},

	{"blocked write", blockedInNFS, RuntimeProcessUnkillable, Unsafe, "postgres"},
	{"blocked write, with the runtime unseen", all(blockedInNFS, func(s *scene) { s.Runtime = nil }), RuntimeProcessUnkillable, Unsafe, "postgres"},
	{"the namespace's init only waits", func(s *scene) {
		waiter := Thread{PID: 4110, TID: 4110, Command: "tini", State: StateSleeping, Wchan: "zap_pid_ns_processes", Dying: true}
		s.cgroup.Groups[1] = group(appID, waiter, killedButBlocked(postgres))
	}, RuntimeProcessUnkillable, Unsafe, "postgres"},
	{"a child that nsenter has not reaped", func(s *scene) {
		s.helpers.Stragglers = []Straggler{{Thread{PID: 778, TID: 778, Command: "sh", State: StateZombie}, stranger}}
	}, RuntimeProcessUnkillable, Unsafe, "backup"},
	{"the runtime's disk stalls", all(processDied, func(s *scene) { s.Daemons.Runtime.Blocked = []Thread{{PID: 800, TID: 801, State: StateBlocked}} }), RuntimeUnresponsive, Leaky, "containerd.service"},
	{"the kubelet's disk stalls", all(cleanedUp, func(s *scene) { s.Daemons.Kubelet.Blocked = []Thread{{PID: 900, TID: 901, State: StateBlocked}} }), KubeletUnresponsive, Safe, "kubelet.service"},
	{"state D with no signal pending", func(s *scene) { s.cgroup.Groups[1].Threads[0].State = StateBlocked }, Undetermined, Unsafe, ""},
	{"v1 freezer", all(blockedInNFS, func(s *scene) { s.cgroup.Groups[1].Freezer = "/freezer.state" }), RuntimeCgroupFrozen, Unsafe, "/freezer.state"},
	{"shim stopped", func(s *scene) { s.helpers.Shims[0].State = StateStopped }, RuntimeShimUnresponsive, Unsafe, "containerd-shim"},
	{"shim deadlocked", func(s *scene) { s.runtime.Sandboxes[0].ShimSilent = true }, RuntimeShimUnresponsive, Unsafe, "containerd-shim"},
	{"a shim that times out on a starved node", func(s *scene) {
		s.runtime.Sandboxes[0].ShimSilent, s.Daemons.Runtime.Waited = true, 5*s.Time.Sub(longAgo)
	}, Undetermined, Unsafe, ""},
	{"conmon stopped, with the container dead", all(onCRIO, func(s *scene) {
		conmon := Thread{PID: 4095, TID: 4095, Command: "conmon", State: StateStopped}
		s.cgroup.Groups = []Group{{Container: appID, Monitor: true, Count: 1, Threads: []Thread{conmon}}}
		s.helpers.Shims = []Shim{{Thread: conmon}}
	}), RuntimeShimUnresponsive, Leaky, "conmon"},
	{"kill refused", logs(TopicStopContainer, "", "unable to signal init: permission denied"), RuntimeKillRefused, Unsafe, "app"},
	{"a stop that only timed out", logs(TopicStopContainer, "", "rpc error: code = DeadlineExceeded desc = x"), Undetermined, Unsafe, ""},
	{"runc hangs", func(s *scene) {
		s.helpers.Shims[0].Children = append(s.helpers.Shims[0].Children, Thread{PID: 5000, TID: 5000, Command: "runc", Started: at(1)})
	}, RuntimeKillRefused, Unsafe, "runc"},
	{"a preStop hook among more threads than were listed", func(s *scene) {
		s.cgroup.Groups[1].Count = 200
		s.helpers.Shims[0].Children = append(s.helpers.Shims[0].Children, Thread{PID: 5000, TID: 5000, Command: "drain.sh", Started: at(1)})
	}, Undetermined, Unsafe, ""},
	{"busy root filesystem", all(processDied, holding("", appID)), RuntimeRootfsBusy, Leaky, "backup"},
	{"a holder of a live container's root filesystem", holding("", appID), Undetermined, Unsafe, ""},
	{"stale state", processDied, RuntimeStaleState, Leaky, "app"},
	{"a root filesystem held by no visible process", all(processDied, logs(TopicReap, "", "failed rootfs umount: device or resource busy")), RuntimeRootfsBusy, Leaky, "app"},
	{"the process has left its cgroup", all(processDied, func(s *scene) { s.helpers.Shims[0].Children = []Thread{pause, postgres} }), Undetermined, Unsafe, ""},
	{"a VM's containers have no host process", all(processDied, func(s *scene) { s.runtime.Sandboxes[0].Handler = "kata" }), Undetermined, Unsafe, ""},
	{"shortened grace", all(grace(3600), func(s *scene) { s.pod.Delete = Delete{at(4), 1} }), KubeletOriginalGraceRunning, Unsafe, "app"},
	{"shortened grace, not witnessed", all(grace(3600), func(s *scene) {
		s.pod.Delete, s.pod.FirstDelete, s.pod.FirstDeleteCertain = Delete{at(4), 1}, Delete{at(4), 1}, false
	}), KubeletOriginalGraceRunning, Unsafe, "app"},
	{"the only delete had a short grace", func(s *scene) { s.pod.SpecGraceSeconds = 3600 }, Undetermined, Unsafe, ""},

	{"CNI DEL fails", all(sandboxStopped, logs(TopicStopSandbox, "", cniError)), RuntimeNetworkTeardownBlocked, Leaky, "calico"},
	{"CNI DEL fails before 1.34, with no Event", all(sandboxStopped, logs(TopicStopSandbox, "", cniError), func(s *scene) { s.pod.ObservedGeneration = 0 }), RuntimeNetworkTeardownBlocked, Leaky, "calico"},
	{"CNI DEL hangs", all(sandboxStopped, func(s *scene) {
		plugin := Thread{PID: 6000, TID: 6000, Command: "multus", Started: at(2)}
		s.helpers.CNI = []CNICall{{cniDelete, plugin, []Thread{plugin}}}
	}), RuntimeNetworkTeardownBlocked, Leaky, "multus"},
	{"the IP alone tells", all(sandboxStopped, noJournal), RuntimeNetworkTeardownBlocked, Leaky, "CNI"},
	{"CRI-O: CNI DEL fails with the sandbox still ready", all(onCRIO, containersStopped, logs(TopicStopSandbox, "", cniError)), RuntimeNetworkTeardownBlocked, Leaky, "calico"},
	{"CRI-O: a stopped sandbox's IP means nothing", all(onCRIO, finallyDeleted, withFinalizer, func(s *scene) { s.runtime.Sandboxes[0].HasIP = new(true) }), APIServerFinalizerPending, Ineffective, "example.com/hold"},
	{"an older sandbox keeps its network", all(networkDown, logs(TopicStopSandbox, "", cniError), func(s *scene) {
		s.runtime.Sandboxes = append(s.runtime.Sandboxes, Sandbox{ID: "old", HasIP: new(true)})
	}), RuntimeNetworkTeardownBlocked, Leaky, "calico"},
	{"network, volume and finalizer at once", all(sandboxStopped, logs(TopicStopSandbox, "", cniError), memoryVolume, holding("data", ""), withFinalizer), RuntimeNetworkTeardownBlocked, Ineffective, "calico"},

	{"DRA driver gone", all(networkDown, func(s *scene) { s.folder.Claims = []Claim{{"gpu", []string{"gpu.example.com"}}} }), KubeletDeviceReleaseBlocked, Leaky, "gpu.example.com"},
	{"status denied", all(networkDown, cgroupRemoved, unacknowledged, logs(TopicStatus, "", "ValidatingAdmissionPolicy 'freeze' with binding 'b' denied request")), APIServerRejectedStatus, Safe, "freeze"},
	{"busy volume", all(ended, memoryVolume, holding("data", "")), KubeletVolumeTeardownBlocked, Leaky, "backup"},
	{"immutable file", all(ended, withVolume("kubernetes.io~empty-dir", "", false), logs(TopicVolume, "data", "operation not permitted")), KubeletVolumeTeardownBlocked, Leaky, "data"},
	{"CSI driver gone", all(ended, persistentVolume), KubeletVolumeTeardownBlocked, Unsafe, "disk.example.com"},
	{"inline CSI volume", all(ended, persistentVolume, func(s *scene) { s.pod.EphemeralVolumes = []string{"data"} }), KubeletVolumeTeardownBlocked, Leaky, "disk.example.com"},
	{"block device still mapped", all(ended, func(s *scene) { s.folder.Volumes = []Volume{{Name: "pv-1", Plugin: "kubernetes.io~csi", Block: true}} }), KubeletVolumeTeardownBlocked, Unsafe, "pv-1"},
	{"subPath of a persistent volume", all(ended, func(s *scene) { s.mounts = []Mount{{Volume: "pv-1"}} }), KubeletVolumeTeardownBlocked, Unsafe, "pv-1"},
	{"stray in the cgroup", all(ended, func(s *scene) { s.cgroup.Groups = []Group{group("", killedButBlocked(stranger))} }), KubeletCgroupRemovalBlocked, Unsafe, "backup"},

	{"delete denied", all(cleanedUp, logs(TopicDelete, "", `admission webhook "guard.example.com" denied the request`)), APIServerRejectedDelete, Safe, "guard.example.com"},
	{"finalizer", all(finallyDeleted, withFinalizer), APIServerFinalizerPending, Ineffective, "example.com/hold"},
	{"finalizer, with the kubelet down too", all(finallyDeleted, withFinalizer, kubeletStopped(10)), APIServerFinalizerPending, Ineffective, "example.com/hold"},
	{"a finalizer before the final delete is not the blocker", all(cleanedUp, withFinalizer), KubeletNotActing, Ineffective, "kubelet.service"},
	{"force-deleted with a finalizer, and still running", all(forceDeleted, withFinalizer, blockedInNFS), RuntimeProcessUnkillable, Unsafe, "postgres"},
	{"incomplete delete", finallyDeleted, APIServerDeleteIncomplete, Safe, "API server"},
	{"incomplete delete of a pod that runs", forceDeleted, APIServerDeleteIncomplete, Unsafe, "API server"},
	{"mirror pod, with the kubelet down", all(kubeletStopped(-1), func(s *scene) { s.pod.StaticUID = "static" }), KubeletDown, Unsafe, "kubelet.service"},
	{"node cut off", all(grace(3600), cannotConnect, func(s *scene) { s.API = &API{Outage: "i/o timeout", OutageSince: at(10)} }), APIServerUnreachable, Unsafe, "API server"},
	{"only the agent is cut off", all(cleanedUp, func(s *scene) { s.API = &API{Outage: "i/o timeout", OutageSince: at(10)} }), Undetermined, Unknown, ""},
	{"the agent's token is refused", all(cleanedUp, cannotConnect, func(s *scene) { s.API = &API{} }), Undetermined, Unknown, ""},
	{"a blocked write outranks an outage", all(blockedInNFS, cannotConnect, func(s *scene) { s.API = &API{Outage: "i/o timeout", OutageSince: at(10)} }), RuntimeProcessUnkillable, Unsafe, "postgres"},
	{"ghost", objectGone, ContainersOutlivePod, Unsafe, "app"},
}

func TestRules(t *testing.T) {
	for _, c := range ruleCases {
		t.Run(c.name, func(t *testing.T) {
			f := Diagnose(checked(c.scene)).Findings[0]
			if f.Reason != c.reason || f.ForceDelete != c.verdict || f.Culprit.Name != c.culprit {
				t.Errorf("got %s, %s, culprit %q; want %s, %s, culprit %q\n%s", f.Reason, f.ForceDelete, f.Culprit.Name, c.reason, c.verdict, c.culprit, f.Summary)
			}
			// A restarted agent recognises its own condition by this.
			if !strings.Contains(f.Message(), f.Culprit.Name) {
				t.Errorf("the message does not name the culprit: %s", f.Message())
			}
			if len(f.NextSteps) == 0 || placeholder.MatchString(f.Message()) {
				t.Errorf("no usable next step: %s", f.Message())
			}
		})
	}
}

func TestEveryNodeSideReasonHasACase(t *testing.T) {
	for _, entry := range Catalogue() {
		covered := slices.ContainsFunc(ruleCases, func(c ruleCase) bool { return c.reason == entry.Reason })
		if !covered && !entry.PluginOnly && entry.Blocker != BlockerNone {
			t.Errorf("no case gives %s", entry.Reason)
		}
	}
}

func TestFinalizerRemovalIsOfferedOnlyOnACleanNode(t *testing.T) {
	offered := func(e Evidence) bool {
		return slices.ContainsFunc(Diagnose(e).Findings[0].NextSteps, func(s Step) bool { return strings.Contains(s.Command, "patch") })
	}
	blind := checked(finallyDeleted, withFinalizer)
	blind.Current.Mounts = nil
	if clean, leaky := offered(checked(finallyDeleted, withFinalizer)), offered(checked(finallyDeleted, withFinalizer, memoryVolume)); !clean || leaky || offered(blind) {
		t.Errorf("offered on a clean node: %t, with a mount left: %t, with mounts unseen: %t", clean, leaky, offered(blind))
	}
}

func TestOtherToolsContainersAreNoOutlivers(t *testing.T) {
	if findings := Diagnose(checked(objectGone, func(s *scene) { s.runtime.FromAPI = false })).Findings; len(findings) > 0 {
		t.Errorf("got %v", findings)
	}
}

func TestWithoutThePodListOnlyAFailedStopCounts(t *testing.T) {
	unlisted := func(s *scene) {
		s.API, s.PodsListed, s.pod = nil, false, Pod{Name: "db-0", UID: uid, Standing: Unlisted}
	}
	if findings := Diagnose(checked(unlisted)).Findings; len(findings) > 0 {
		t.Errorf("a running pod got %v", findings)
	}
	if findings := Diagnose(checked(unlisted, blockedInNFS)).Findings; len(findings) != 1 || findings[0].Reason != RuntimeProcessUnkillable {
		t.Errorf("an unkillable pod got %v", findings)
	}
}

func TestSinceIsOnTheAPIServersClock(t *testing.T) {
	f := Diagnose(checked(blockedInNFS, func(s *scene) { s.API.Skew = 10 * time.Minute })).Findings[0]
	if want := at(605); !f.Since.Equal(want) {
		t.Errorf("since %s, want %s", f.Since, want)
	}
}
