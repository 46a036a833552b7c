package diagnosis

import (
	"slices"
	"strings"
	"testing"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
)

func TestWhenAPodBecomesStuck(t *testing.T) {
	const never = -1
	othersAdvance := func(s *scene) { s.API.LastFinished = s.Time }
	runtimeQueues := func(s *scene) { s.Daemons.Runtime.Waited = s.Time.Sub(longAgo) }
	killRetried := all(logs(evidence.TopicKilling, "", ""), logs(evidence.TopicStopContainer, "", "permission denied"))
	kubeletStarted := func(second int) change {
		return from(second, func(s *scene) { s.Daemons.Kubelet.Started = at(second) })
	}
	for _, c := range []struct {
		name    string
		scene   change
		seconds int
		stuckAt int
		reason  api.Reason
	}{
		{"an hour of grace, SIGTERM ignored", grace(3600), 600, never, ""},
		{"SIGKILL comes just as --stuck-after ends", all(grace(30), from(31, containersStopped), from(33, ended), from(35, cleanedUp)), 40, never, ""},
		{"a preStop hook doubles the grace", all(grace(60), func(s *scene) { s.pod.Containers[0].PreStop = true }), 125, never, ""},
		{"a slow teardown that keeps moving", all(from(25, containersStopped), from(50, sandboxStopped), from(75, networkDown), from(100, ended), from(125, cleanedUp)), 150, never, ""},
		{"the kubelet restarts for a few seconds", all(grace(60), between(50, 55, kubeletStopped(50)), kubeletStarted(55)), 120, never, ""},
		{"the runtime restarts for a few seconds", all(grace(60), between(50, 55, runtimeStopped(50))), 120, never, ""},
		{"the runtime is slow while others finish", all(grace(3600), runtimeHangs, othersAdvance), 200, never, ""},
		{"the Lease is stale just after an outage", all(grace(3600), between(10, 110, leaseLapsed, func(s *scene) {
			s.API.Reached, s.API.Returned = s.Time.After(at(100)), at(100)
		})), 200, never, ""},
		{"a kubelet that the agent does not recognise", all(grace(3600), func(s *scene) { s.Daemons.Kubelet = nil }), 200, never, ""},

		{"a process outlives SIGKILL", from(5, blockedInNFS), 60, 35, api.RuntimeProcessUnkillable},
		{"its own fault counts on a busy node", all(from(5, blockedInNFS), othersAdvance), 60, 35, api.RuntimeProcessUnkillable},
		{"so does a failure to reap", all(from(1, processDied, logs(evidence.TopicReap, "", "read-only")), othersAdvance), 60, 31, api.RuntimeStaleState},
		{"a runtime that is only behind does not", all(from(1, processDied, logs(evidence.TopicReap, "", "context deadline exceeded: unknown")), othersAdvance), 200, never, ""},
		{"nor does a runc that was killed for its slowness", all(from(1, processDied, logs(evidence.TopicReap, "", "runc did not terminate successfully: exit status 137")), othersAdvance), 200, never, ""},
		{"nor any such error while the runtime queues for a CPU", all(from(1, processDied, logs(evidence.TopicReap, "", "odd")), othersAdvance, runtimeStarved), 200, never, ""},
		{"retrying a refused kill is no progress, even then", all(from(1, killRetried), runtimeStarved), 120, 35, api.RuntimeKillRefused},
		{"and a denial does not wait for others", all(from(1, killRetried), runtimeStarved, othersAdvance), 120, 35, api.RuntimeKillRefused},
		{"a failure that load could cause does", all(from(1, logs(evidence.TopicStopContainer, "", "odd")), runtimeStarved, othersAdvance), 320, 305, api.RuntimeKillRefused},
		{"with none, it waits ten times as long", othersAdvance, 320, 305, api.Undetermined},
		{"so it does in a crowd that swamps the runtime, though none finishes", all(inACrowd, runtimeQueues), 320, 305, api.RuntimeOverloaded},
		{"a crowd excuses nothing while the runtime idles", inACrowd, 60, 35, api.Undetermined},
		{"nor does a busy runtime without a crowd", runtimeQueues, 60, 35, api.Undetermined},
		{"its own fault counts in a crowd", all(from(5, blockedInNFS), inACrowd, runtimeQueues), 60, 35, api.RuntimeProcessUnkillable},
		{"the kubelet stops during an hour of grace", all(grace(3600), from(100, kubeletStopped(100))), 200, 130, api.KubeletDown},
		{"the kubelet is suspended before its Lease shows it", all(grace(3600), from(100, func(s *scene) {
			s.Daemons.Kubelet.State, s.API.Lease.Renewed = evidence.StateStopped, at(99)
		})), 200, 130, api.KubeletUnresponsive},
		{"the kubelet was down before the delete", all(unacknowledged, kubeletStopped(-600)), 60, 30, api.KubeletDown},
		{"the runtime freezes during an hour of grace", all(grace(3600), from(100, runtimeHangs)), 200, 130, api.RuntimeUnresponsive},
		{"containers exit early in an hour of grace", all(grace(3600), from(100, ended, memoryVolume, holding("data", ""))), 200, 130, api.KubeletVolumeTeardownBlocked},
		{"a kubelet restart grants the grace anew", all(grace(60), kubeletStarted(50)), 200, 140, api.Undetermined},
		{"containers outlive the object", objectGone, 60, 30, api.ContainersOutlivePod},

		{"a restart does not unsay a fault", all(from(5, blockedInNFS), between(60, 65, kubeletStopped(60)), between(80, 85, runtimeStopped(80))), 150, 35, api.RuntimeProcessUnkillable},
		{"a force delete is no progress", all(withFinalizer, from(5, blockedInNFS), from(60, forceDeleted)), 150, 35, api.RuntimeProcessUnkillable},
		{"a fixed cause does not turn into another", between(0, 60, func(s *scene) { s.helpers.Shims[0].State = evidence.StateStopped }), 85, 35, api.RuntimeShimUnresponsive},
		{"an outage does not unsay a finding", all(ended, memoryVolume, between(60, 64, runtimeHangs), from(110, func(s *scene) { s.API.Returned = at(110) })), 150, 31, api.KubeletVolumeTeardownBlocked},
		{"others advancing do not unsay a finding", from(60, othersAdvance), 150, 35, api.Undetermined},
	} {
		t.Run(c.name, func(t *testing.T) {
			findings := watched(c.seconds, c.scene)
			first := slices.IndexFunc(findings, api.Finding.Blocked)
			if first != c.stuckAt {
				t.Fatalf("stuck from second %d, want %d: %s", first, c.stuckAt, findings[max(first, 0)].Summary)
			}
			for second := first; first != never && second < c.seconds; second++ {
				if f := findings[second]; f.Reason != c.reason {
					t.Fatalf("at second %d got %s, want %s throughout: %s", second, f.Reason, c.reason, f.Summary)
				}
			}
		})
	}
}

func TestCRIOGetsTimeToNoticeALateExit(t *testing.T) {
	findings := watched(300, onCRIO, between(5, 85, blockedInNFS), from(85, processDied))
	for second, want := range map[int]api.Reason{80: api.RuntimeProcessUnkillable, 160: api.Progressing, 260: api.Progressing, 299: api.RuntimeStaleState} {
		if f := findings[second]; f.Reason != want {
			t.Errorf("at second %d got %s, want %s: %s", second, f.Reason, want, f.Summary)
		}
	}
}

func TestAKubeletThatLoopedForItsRuntimeIsNotBlamedAtOnce(t *testing.T) {
	for second, f := range watched(80, between(0, 60, runtimeStopped(0)), kubeletLoops) {
		if f.Blocked() && f.Reason != api.RuntimeDown {
			t.Fatalf("at second %d got %s", second, f.Reason)
		}
	}
}

func TestAPodThatMovesAgainIsNoLongerBlocked(t *testing.T) {
	findings := watched(70, between(5, 60, blockedInNFS), from(60, containersStopped))
	if before, after := findings[59], findings[60]; !before.Blocked() || after.Reason != api.Progressing {
		t.Errorf("got %s, then %s", before.Reason, after.Reason)
	}
}

func TestAThoroughLookBeforeTheClockRunsOutNamesWhatItSees(t *testing.T) {
	e := evidence.Evidence{Earlier: newScene(9, blockedInNFS), Current: newScene(10, blockedInNFS)}
	e.StuckAfter.Duration = 30 * time.Second
	if f := Diagnose(e).Findings[0]; f.Reason != api.Progressing || !strings.Contains(f.Summary, postgres.String()) {
		t.Errorf("got %s: %s", f.Reason, f.Summary)
	}
}

func TestAPodThatIsNotStuckNamesItsAllowance(t *testing.T) {
	restarted := from(50, func(s *scene) { s.Daemons.Kubelet.Started = at(50) })
	for want, c := range map[api.Allowance]struct {
		scene  change
		second int
	}{
		"gracePeriod":      {grace(3600), 100},
		"recentProgress":   {from(20, containersStopped), 40},
		"kubeletRestarted": {all(grace(60), restarted), 100},
		"preStopHook":      {all(grace(60), func(s *scene) { s.pod.Containers[0].PreStop = true }), 100},
		"busyNode":         {func(s *scene) { s.API.LastFinished = s.Time }, 100},
		"youngNodeFault":   {all(grace(3600), from(90, kubeletStopped(90))), 100},
		"":                 {blockedInNFS, 100},
	} {
		if f := watched(c.second+1, c.scene)[c.second]; f.Allowance != want || f.Blocked() != (want == "") {
			t.Errorf("got %s with allowance %q, want %q", f.Reason, f.Allowance, want)
		}
	}
}
