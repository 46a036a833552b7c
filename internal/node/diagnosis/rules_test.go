package diagnosis

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/message"
)

const cniError = `failed to destroy network for sandbox "55": plugin type="calico" failed (delete): Unauthorized`

type ruleCase struct {
	name    string
	scene   change
	reason  api.Reason
	verdict api.Verdict
	culprit string
}

var stopTimedOut = logs(evidence.TopicStopContainer, "", "rpc error: code = DeadlineExceeded desc = x")

func shimRuns(command string, started time.Time) change {
	return func(s *scene) {
		s.helpers.Shims[0].Children = append(s.helpers.Shims[0].Children, evidence.Thread{PID: 5000, TID: 5000, Command: command, Started: started})
	}
}

func runcHasRunFor(age time.Duration) change {
	return func(s *scene) { shimRuns("runc", s.Time.Add(-age))(s) }
}

var ruleCases = []ruleCase{
	{"kubelet stopped", all(unacknowledged, kubeletStopped(-1)), api.KubeletDown, api.Unsafe, "kubelet.service"},
	{"no kubelet process and no systemd", all(unacknowledged, kubeletStopped(-1), noSystemd), api.KubeletDown, api.Unsafe, "kubelet"},
	{"kubelet stopped after the teardown", all(cleanedUp, kubeletStopped(3)), api.KubeletDown, api.Safe, "kubelet.service"},
	{"kubelet stopped, never having started the pod", all(networkDown, cgroupRemoved, kubeletStopped(-1), func(s *scene) {
		s.pod.Started, s.pod.ObservedGeneration, s.pod.Phase = false, 0, corev1.PodPending
	}), api.KubeletDown, api.Unsafe, "kubelet.service"},
	{"kubelet looping", all(unacknowledged, kubeletLoops), api.KubeletCrashLooping, api.Unsafe, "kubelet.service"},
	{"kubelet stopped by a signal", all(unacknowledged, leaseLapsed, func(s *scene) { s.Daemons.Kubelet.State = evidence.StateStopped }), api.KubeletUnresponsive, api.Unsafe, "kubelet.service"},
	{"kubelet starved, so that its requests time out", all(unacknowledged, leaseLapsed, cannotConnect, func(s *scene) {
		s.Daemons.Kubelet.Waited = 8 * s.Time.Sub(longAgo)
	}), api.KubeletUnresponsive, api.Unsafe, "kubelet.service"},
	{"kubelet throttled to nothing", all(unacknowledged, leaseLapsed, cannotConnect, func(s *scene) {
		s.Daemons.Kubelet.Runnable, s.Daemons.Kubelet.Ran = 6, time.Hour
	}), api.KubeletUnresponsive, api.Unsafe, "kubelet.service"},
	{"kubelet blocked in the kernel", all(unacknowledged, leaseLapsed, func(s *scene) {
		s.Daemons.Kubelet.Blocked = []evidence.Thread{{PID: 900, TID: 905, State: evidence.StateBlocked, Wchan: "io_schedule"}}
	}), api.KubeletUnresponsive, api.Unsafe, "kubelet.service"},
	{"kubelet cut off", all(unacknowledged, leaseLapsed, cannotConnect), api.KubeletDisconnected, api.Unsafe, "kubelet.service"},
	{"kubelet cut off, and its containers have exited", all(containersStopped, unacknowledged, leaseLapsed, cannotConnect), api.KubeletDisconnected, api.Unsafe, "kubelet.service"},
	{"lapsed Lease with no explanation", all(unacknowledged, leaseLapsed), api.Undetermined, api.Unsafe, ""},
	{"healthy kubelet ignores the delete", unacknowledged, api.KubeletNotActing, api.Unsafe, "kubelet.service"},
	{"healthy kubelet sends no final delete", cleanedUp, api.KubeletNotActing, api.Safe, "kubelet.service"},
	{"no final delete, and no journal to say why", all(cleanedUp, noJournal), api.Undetermined, api.Safe, ""},
	{"no final delete, and a flooded journal", all(cleanedUp, func(s *scene) { s.Journal.Partial = true }), api.Undetermined, api.Safe, ""},

	{"runtime stopped", runtimeStopped(-1), api.RuntimeDown, api.Unsafe, "containerd.service"},
	{"runtime stopped, so the kubelet loops", all(runtimeStopped(-1), kubeletLoops), api.RuntimeDown, api.Unsafe, "containerd.service"},
	{"one unit holds both, and is stopped", all(runtimeStopped(-1), kubeletStopped(-1), func(s *scene) {
		s.Units.Kubelet.Name, s.Layout.KubeletUnit, s.Layout.RuntimeUnit = "k3s.service", "k3s.service", "k3s.service"
		s.Units.Runtime = s.Units.Kubelet
	}), api.KubeletDown, api.Unsafe, "k3s.service"},
	{"runtime hangs", runtimeHangs, api.RuntimeUnresponsive, api.Unsafe, "containerd.service"},
	{"lists work, but PLEG is unhealthy", all(unacknowledged, func(s *scene) {
		s.API.Ready = &evidence.NodeReady{Status: corev1.ConditionFalse, Message: "PLEG is not healthy: pleg was last seen active 4m ago"}
	}), api.RuntimeUnresponsive, api.Unsafe, "containerd.service"},
	{"a guessed socket is missing", func(s *scene) {
		s.Layout.EndpointGuessed, s.Runtime, s.Units.Runtime = true, &evidence.Runtime{Answer: evidence.SocketMissing}, nil
	}, api.Undetermined, api.Unsafe, ""},
	{"the socket is denied to the agent", func(s *scene) { s.Runtime = nil }, api.Undetermined, api.Unsafe, ""},
	{"a second containerd answers, and knows no pod", func(s *scene) { s.runtime = evidence.RuntimePod{} }, api.Undetermined, api.Unsafe, ""},

	{"postStart hook", all(unacknowledged, func(s *scene) {
		s.pod.Phase, s.pod.Containers = corev1.PodPending, []evidence.PodContainer{{Name: "app", PostStart: true}}
	}), api.KubeletBusyStarting, api.Unsafe, "postStart hook of container app"},
	{"image pull", all(unacknowledged, processDied, func(s *scene) {
		s.pod.Phase, s.pod.Containers, s.runtime.Containers = corev1.PodPending, nil, nil
		s.API.Events[uid] = []evidence.Message{{At: at(-20), Topic: evidence.TopicPulling, Subject: "model:v2"}}
	}), api.KubeletBusyStarting, api.Unsafe, "model:v2"},
	{"a start that leaves no trace", all(unacknowledged, func(s *scene) { s.pod.Phase = corev1.PodPending }), api.Undetermined, api.Unsafe, ""},

	{"blocked write", blockedInNFS, api.RuntimeProcessUnkillable, api.Unsafe, "postgres"},
	{"blocked write, with the runtime unseen", all(blockedInNFS, func(s *scene) { s.Runtime = nil }), api.RuntimeProcessUnkillable, api.Unsafe, "postgres"},
	{"the namespace's init only waits", func(s *scene) {
		waiter := evidence.Thread{PID: 4110, TID: 4110, Command: "tini", State: evidence.StateSleeping, Wchan: "zap_pid_ns_processes", Dying: true}
		s.cgroup.Groups[1] = group(appID, waiter, killedButBlocked(postgres))
	}, api.RuntimeProcessUnkillable, api.Unsafe, "postgres"},
	{"a child that nsenter has not reaped", func(s *scene) {
		s.helpers.Stragglers = []evidence.Straggler{{Thread: evidence.Thread{PID: 778, TID: 778, Command: "sh", State: evidence.StateZombie}, Parent: stranger}}
	}, api.RuntimeProcessUnkillable, api.Unsafe, "backup"},
	{"the runtime's disk stalls", all(processDied, func(s *scene) {
		s.Daemons.Runtime.Blocked = []evidence.Thread{{PID: 800, TID: 801, State: evidence.StateBlocked}}
	}), api.RuntimeUnresponsive, api.Leaky, "containerd.service"},
	{"the kubelet's disk stalls", all(cleanedUp, func(s *scene) {
		s.Daemons.Kubelet.Blocked = []evidence.Thread{{PID: 900, TID: 901, State: evidence.StateBlocked}}
	}), api.KubeletUnresponsive, api.Safe, "kubelet.service"},
	{"state D with no signal pending", func(s *scene) { s.cgroup.Groups[1].Threads[0].State = evidence.StateBlocked }, api.Undetermined, api.Unsafe, ""},
	{"v1 freezer", all(blockedInNFS, func(s *scene) { s.cgroup.Groups[1].Freezer = "/freezer.state" }), api.RuntimeCgroupFrozen, api.Unsafe, "/freezer.state"},
	{"shim stopped", func(s *scene) { s.helpers.Shims[0].State = evidence.StateStopped }, api.RuntimeShimUnresponsive, api.Unsafe, "containerd-shim"},
	{"shim deadlocked", func(s *scene) { s.runtime.Sandboxes[0].ShimSilent = true }, api.RuntimeShimUnresponsive, api.Unsafe, "containerd-shim"},
	{"a shim that times out on a starved node", func(s *scene) {
		s.runtime.Sandboxes[0].ShimSilent, s.Daemons.Runtime.Waited = true, 5*s.Time.Sub(longAgo)
	}, api.Undetermined, api.Unsafe, ""},
	{"conmon stopped, with the container dead", all(onCRIO, func(s *scene) {
		conmon := evidence.Thread{PID: 4095, TID: 4095, Command: "conmon", State: evidence.StateStopped}
		s.cgroup.Groups = []evidence.Group{{Container: appID, Monitor: true, Count: 1, Threads: []evidence.Thread{conmon}}}
		s.helpers.Shims = []evidence.Shim{{Thread: conmon}}
	}), api.Undetermined, api.Leaky, ""},
	{"kill refused", logs(evidence.TopicStopContainer, "", "unable to signal init: permission denied"), api.RuntimeKillRefused, api.Unsafe, "app"},
	{"a stop that only timed out", stopTimedOut, api.Undetermined, api.Unsafe, ""},
	{"runc hangs", shimRuns("runc", at(1)), api.RuntimeKillRefused, api.Unsafe, "runc"},
	{"runc hangs again after a stop that timed out", all(stopTimedOut, runcHasRunFor(3*time.Second)), api.RuntimeKillRefused, api.Unsafe, "runc"},
	{"runc has just started after a stop that timed out", all(stopTimedOut, runcHasRunFor(time.Second)), api.Undetermined, api.Unsafe, ""},
	{"runc is slow for the first time", runcHasRunFor(3 * time.Second), api.Undetermined, api.Unsafe, ""},
	{"a preStop hook among more threads than were listed", all(shimRuns("drain.sh", at(1)), func(s *scene) {
		s.cgroup.Groups[1].Count = 200
	}), api.Undetermined, api.Unsafe, ""},
	{"busy root filesystem", all(processDied, holding("", appID)), api.RuntimeRootfsBusy, api.Leaky, "backup"},
	{"a holder of a live container's root filesystem", holding("", appID), api.Undetermined, api.Unsafe, ""},
	{"stale state", processDied, api.RuntimeStaleState, api.Leaky, "app"},
	{"a backlog", all(processDied, inACrowd, runtimeStarved, func(s *scene) {
		s.pod.Delete.Deadline, s.pod.FirstDelete.Deadline = at(-600), at(-600)
	}), api.RuntimeOverloaded, api.Leaky, "containerd.service"},
	{"a root filesystem held by no visible process", all(processDied, logs(evidence.TopicReap, "", "failed rootfs umount: device or resource busy")), api.RuntimeRootfsBusy, api.Leaky, "app"},
	{"the process has left its cgroup", all(processDied, func(s *scene) { s.helpers.Shims[0].Children = []evidence.Thread{pause, postgres} }), api.Undetermined, api.Unsafe, ""},
	{"a VM's containers have no host process", all(processDied, func(s *scene) { s.runtime.Sandboxes[0].Handler = "kata" }), api.Undetermined, api.Unsafe, ""},
	{"shortened grace", all(grace(3600), func(s *scene) { s.pod.Delete = evidence.Delete{Deadline: at(4), GraceSeconds: 1} }), api.KubeletOriginalGraceRunning, api.Unsafe, "app"},
	{"shortened grace, not witnessed", all(grace(3600), func(s *scene) {
		s.pod.Delete, s.pod.FirstDelete, s.pod.FirstDeleteCertain = evidence.Delete{Deadline: at(4), GraceSeconds: 1}, evidence.Delete{Deadline: at(4), GraceSeconds: 1}, false
	}), api.KubeletOriginalGraceRunning, api.Unsafe, "app"},
	{"the only delete had a short grace", func(s *scene) { s.pod.SpecGraceSeconds = 3600 }, api.Undetermined, api.Unsafe, ""},

	{"CNI DEL fails", all(sandboxStopped, logs(evidence.TopicStopSandbox, "", cniError)), api.RuntimeNetworkTeardownBlocked, api.Leaky, "calico"},
	{"CNI DEL fails before 1.34, with no Event", all(sandboxStopped, logs(evidence.TopicStopSandbox, "", cniError), func(s *scene) { s.pod.ObservedGeneration = 0 }), api.RuntimeNetworkTeardownBlocked, api.Leaky, "calico"},
	{"CNI DEL hangs", all(sandboxStopped, func(s *scene) {
		plugin := evidence.Thread{PID: 6000, TID: 6000, Command: "multus", Started: at(2)}
		s.helpers.CNI = []evidence.CNICall{{Verb: evidence.CNIDelete, Plugin: plugin, Chain: []evidence.Thread{plugin}}}
	}), api.RuntimeNetworkTeardownBlocked, api.Leaky, "multus"},
	{"the IP alone tells", all(sandboxStopped, noJournal), api.RuntimeNetworkTeardownBlocked, api.Leaky, "CNI"},
	{"CRI-O: CNI DEL fails with the sandbox still ready", all(onCRIO, containersStopped, logs(evidence.TopicStopSandbox, "", cniError)), api.RuntimeNetworkTeardownBlocked, api.Leaky, "calico"},
	{"CRI-O: a stopped sandbox's IP means nothing", all(onCRIO, finallyDeleted, withFinalizer, func(s *scene) { s.runtime.Sandboxes[0].HasIP = new(true) }), api.APIServerFinalizerPending, api.Ineffective, "example.com/hold"},
	{"an older sandbox keeps its network", all(networkDown, logs(evidence.TopicStopSandbox, "", cniError), func(s *scene) {
		s.runtime.Sandboxes = append(s.runtime.Sandboxes, evidence.Sandbox{ID: "old", HasIP: new(true)})
	}), api.RuntimeNetworkTeardownBlocked, api.Leaky, "calico"},
	{"network, volume and finalizer at once", all(sandboxStopped, logs(evidence.TopicStopSandbox, "", cniError), memoryVolume, holding("data", ""), withFinalizer), api.RuntimeNetworkTeardownBlocked, api.Ineffective, "calico"},

	{"DRA driver gone", all(networkDown, func(s *scene) {
		s.folder.Claims = []evidence.Claim{{Name: "gpu", Drivers: []string{"gpu.example.com"}}}
	}), api.KubeletDeviceReleaseBlocked, api.Leaky, "gpu.example.com"},
	{"status denied", all(networkDown, cgroupRemoved, unacknowledged, logs(evidence.TopicStatus, "", "ValidatingAdmissionPolicy 'freeze' with binding 'b' denied request")), api.APIServerRejectedStatus, api.Safe, "freeze"},
	{"busy volume", all(ended, memoryVolume, holding("data", "")), api.KubeletVolumeTeardownBlocked, api.Leaky, "backup"},
	{"immutable file", all(ended, withVolume("kubernetes.io~empty-dir", "", false), logs(evidence.TopicVolume, "data", "operation not permitted")), api.KubeletVolumeTeardownBlocked, api.Leaky, "data"},
	{"CSI driver gone", all(ended, persistentVolume), api.KubeletVolumeTeardownBlocked, api.Unsafe, "disk.example.com"},
	{"read-only inline CSI volume", all(ended, persistentVolume, func(s *scene) { s.pod.ReadOnlyCSI = []string{"data"} }), api.KubeletVolumeTeardownBlocked, api.Leaky, "disk.example.com"},
	{"block device still mapped", all(ended, func(s *scene) {
		s.folder.Volumes = []evidence.Volume{{Name: "pv-1", Plugin: "kubernetes.io~csi", Block: true}}
	}), api.KubeletVolumeTeardownBlocked, api.Unsafe, "pv-1"},
	{"subPath of a persistent volume", all(ended, func(s *scene) { s.mounts = []evidence.Mount{{Volume: "pv-1"}} }), api.KubeletVolumeTeardownBlocked, api.Unsafe, "pv-1"},
	{"stray in the cgroup", all(ended, func(s *scene) { s.cgroup.Groups = []evidence.Group{group("", killedButBlocked(stranger))} }), api.KubeletCgroupRemovalBlocked, api.Unsafe, "backup"},

	{"delete denied", all(cleanedUp, logs(evidence.TopicDelete, "", `admission webhook "guard.example.com" denied the request`)), api.APIServerRejectedDelete, api.Safe, "guard.example.com"},
	{"finalizer", all(finallyDeleted, withFinalizer), api.APIServerFinalizerPending, api.Ineffective, "example.com/hold"},
	{"finalizer, with the kubelet down too", all(finallyDeleted, withFinalizer, kubeletStopped(10)), api.APIServerFinalizerPending, api.Ineffective, "example.com/hold"},
	{"a finalizer before the final delete is not the blocker", all(cleanedUp, withFinalizer), api.KubeletNotActing, api.Ineffective, "kubelet.service"},
	{"force-deleted with a finalizer, and still running", all(forceDeleted, withFinalizer, blockedInNFS), api.RuntimeProcessUnkillable, api.Unsafe, "postgres"},
	{"incomplete delete", finallyDeleted, api.APIServerDeleteIncomplete, api.Safe, "API server"},
	{"incomplete delete of a pod that runs", forceDeleted, api.APIServerDeleteIncomplete, api.Unsafe, "API server"},
	{"mirror pod, with the kubelet down", all(kubeletStopped(-1), func(s *scene) { s.pod.StaticUID = "static" }), api.KubeletDown, api.Unsafe, "kubelet.service"},
	{"node cut off", all(grace(3600), cannotConnect, func(s *scene) { s.API = &evidence.API{Outage: "i/o timeout", OutageSince: at(10)} }), api.APIServerUnreachable, api.Unsafe, "API server"},
	{"only the agent is cut off", all(cleanedUp, func(s *scene) { s.API = &evidence.API{Outage: "i/o timeout", OutageSince: at(10)} }), api.Undetermined, api.Unknown, ""},
	{"the agent's token is refused", all(cleanedUp, cannotConnect, func(s *scene) { s.API = &evidence.API{} }), api.Undetermined, api.Unknown, ""},
	{"a blocked write outranks an outage", all(blockedInNFS, cannotConnect, func(s *scene) { s.API = &evidence.API{Outage: "i/o timeout", OutageSince: at(10)} }), api.RuntimeProcessUnkillable, api.Unsafe, "postgres"},
	{"ghost", objectGone, api.ContainersOutlivePod, api.Unsafe, "app"},
	{"a busy mount after a force delete", all(ended, memoryVolume, holding("data", ""), forcedOut), api.ResourcesOutlivePod, api.Leaky, "backup"},
}

func TestRules(t *testing.T) {
	for _, c := range ruleCases {
		t.Run(c.name, func(t *testing.T) {
			f := Diagnose(checked(c.scene)).Findings[0]
			if f.Reason != c.reason || f.ForceDelete != c.verdict || f.Culprit.Name != c.culprit {
				t.Errorf("got %s, %s, culprit %q; want %s, %s, culprit %q\n%s", f.Reason, f.ForceDelete, f.Culprit.Name, c.reason, c.verdict, c.culprit, f.Summary)
			}
			// A restarted agent recognises its own condition by this.
			if !strings.Contains(message.Format(f), f.Culprit.Name) {
				t.Errorf("the message does not name the culprit: %s", message.Format(f))
			}
			if len(f.NextSteps) == 0 || regexp.MustCompile(`<[a-z-]+>`).MatchString(message.Format(f)) {
				t.Errorf("no usable next step: %s", message.Format(f))
			}
		})
	}
}

func TestEveryNodeSideReasonHasACase(t *testing.T) {
	for _, entry := range catalogue.Entries() {
		covered := slices.ContainsFunc(ruleCases, func(c ruleCase) bool { return c.reason == entry.Reason })
		if !covered && !entry.PluginOnly && entry.Blocker != api.BlockerNone {
			t.Errorf("no case gives %s", entry.Reason)
		}
	}
}

func TestFinalizerRemovalIsOfferedOnlyOnACleanNode(t *testing.T) {
	offered := func(e evidence.Evidence) bool {
		return slices.ContainsFunc(Diagnose(e).Findings[0].NextSteps, func(s api.Step) bool { return strings.Contains(s.Command, "patch") })
	}
	blind := checked(finallyDeleted, withFinalizer)
	blind.Current.Mounts = nil
	if clean, leaky := offered(checked(finallyDeleted, withFinalizer)), offered(checked(finallyDeleted, withFinalizer, memoryVolume)); !clean || leaky || offered(blind) {
		t.Errorf("offered on a clean node: %t, with a mount left: %t, with mounts unseen: %t", clean, leaky, offered(blind))
	}
}

func TestOtherToolsContainersAreNotOrphans(t *testing.T) {
	if findings := Diagnose(checked(objectGone, func(s *scene) { s.runtime.FromAPI = false })).Findings; len(findings) > 0 {
		t.Errorf("got %v", findings)
	}
}

func TestWithoutThePodListOnlyAFailedStopCounts(t *testing.T) {
	unlisted := func(s *scene) {
		s.API, s.PodsListed, s.pod = nil, false, evidence.Pod{Name: "db-0", UID: uid, Presence: evidence.Unlisted}
	}
	if findings := Diagnose(checked(unlisted)).Findings; len(findings) > 0 {
		t.Errorf("a running pod got %v", findings)
	}
	if findings := Diagnose(checked(unlisted, blockedInNFS)).Findings; len(findings) != 1 || findings[0].Reason != api.RuntimeProcessUnkillable {
		t.Errorf("an unkillable pod got %v", findings)
	}
}

func TestSinceIsOnTheAPIServersClock(t *testing.T) {
	f := Diagnose(checked(blockedInNFS, func(s *scene) { s.API.Skew = 10 * time.Minute })).Findings[0]
	if want := at(605); !f.Since.Equal(want) {
		t.Errorf("since %s, want %s", f.Since, want)
	}
}
