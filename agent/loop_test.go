package agent

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/collect"
	"github.com/pastgrace/pastgrace/internal/node/diagnosis"
	"github.com/pastgrace/pastgrace/internal/node/host"
	"github.com/pastgrace/pastgrace/internal/node/kube"
	"github.com/pastgrace/pastgrace/internal/values"
	"github.com/pastgrace/pastgrace/reporter"
)

const stuckAfter = 30 * time.Second

// fakeNode stands in for all that the loop talks to. Its one pod has ended, and only a finalizer holds it.
type fakeNode struct {
	mu      sync.Mutex
	changed chan struct{}
	deleted time.Time
	// hang, if set, holds every sample until it is closed.
	hang       chan struct{}
	departures []kube.Departure
	outage     bool
	// running has the API show a running container, which a quick sample takes for a danger.
	running   string
	withdrawn int
	// hangThorough, if set, holds every thorough sample until it is closed.
	hangThorough chan struct{}
	// thoroughCost is the CPU time of a thorough sample.
	thoroughCost time.Duration

	sample            evidence.Sample
	quick, thorough   int
	published         []reporter.Pass
	firstBlocked      time.Time
	removed, departed []types.UID
}

// inBubble runs the loop in fake time.
func inBubble(t *testing.T, test func(*testing.T, *fakeNode, *loop)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		n := &fakeNode{changed: make(chan struct{}, 1)}
		l := newLoop(Options{NodeName: "worker-1", StuckAfter: stuckAfter, Log: slog.New(slog.DiscardHandler)}, n, n, n)
		l.schedule.budget.used, l.schedule.budget.charged = n.cpuTime, 0
		go l.run(t.Context())
		test(t, n, l)
	})
}

// with runs do while the loop is at rest.
func (n *fakeNode) with(do func()) {
	synctest.Wait()
	n.locked(do)
}

func (n *fakeNode) locked(do func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	do()
}

func (n *fakeNode) cpuTime() (used time.Duration) {
	n.locked(func() { used = time.Duration(n.thorough) * n.thoroughCost })
	return used
}

func (n *fakeNode) deletePod() {
	n.with(func() { n.deleted = time.Now() })
	n.changed <- struct{}{}
}

func (n *fakeNode) Changed() <-chan struct{}     { return n.changed }
func (n *fakeNode) Listed() bool                 { return true }
func (n *fakeNode) Expecting() bool              { return false }
func (n *fakeNode) RecordMounts(context.Context) {}
func (n *fakeNode) Probes() []evidence.Probe     { return nil }
func (n *fakeNode) Probed([]evidence.Probe)      {}
func (n *fakeNode) Discovery() host.Discovery    { return host.Discovery{} }

func (n *fakeNode) AnyTerminating() (terminating bool) {
	n.locked(func() { terminating = !n.deleted.IsZero() })
	return terminating
}

func (n *fakeNode) TakeDepartures() (departures []kube.Departure) {
	n.locked(func() { departures, n.departures = n.departures, nil })
	return departures
}

func (n *fakeNode) Departed(pod evidence.Pod) {
	n.locked(func() {
		if pod.Unfinished {
			n.departed = append(n.departed, pod.UID)
		}
	})
}

func (n *fakeNode) Withdraw(api.Finding) { n.locked(func() { n.withdrawn++ }) }

func (n *fakeNode) Cleared(...types.UID)   {}
func (n *fakeNode) Blocked(types.UID) bool { return false }

func (n *fakeNode) Survey(context.Context, []types.UID) evidence.Sample {
	return evidence.Sample{Time: time.Now()}
}

func (n *fakeNode) Removed(uid types.UID, _ time.Duration, _ bool) {
	n.locked(func() { n.removed = append(n.removed, uid) })
}

func (n *fakeNode) Sample(context.Context) evidence.Sample {
	var hang chan struct{}
	n.locked(func() {
		n.quick++
		hang, n.sample = n.hang, evidence.Sample{Time: time.Now(), PodsListed: true, API: &evidence.API{Reached: !n.outage}}
		if !n.deleted.IsZero() {
			n.sample.Pods = []evidence.Pod{{
				UID: "db-0", Presence: evidence.Terminating, Phase: corev1.PodSucceeded,
				Delete: evidence.Delete{Deadline: n.deleted}, Finalizers: []evidence.Finalizer{{Name: "example.com/hold"}},
			}}
		}
		if n.running != "" {
			n.sample.Pods[0].Containers = []evidence.PodContainer{{Name: n.running, Running: true}}
		}
	})
	if hang != nil {
		<-hang
	}
	return n.sample
}

func (n *fakeNode) Deepen(context.Context, collect.Depth, map[types.UID]diagnosis.Inquiry) evidence.Sample {
	var hang chan struct{}
	n.locked(func() { hang, n.thorough, n.sample.Thorough = n.hangThorough, n.thorough+1, true })
	if hang != nil {
		<-hang
	}
	return n.sample
}

func (n *fakeNode) Publish(pass reporter.Pass) (changed bool) {
	n.locked(func() {
		n.published = append(n.published, pass)
		if slices.ContainsFunc(pass.Findings, api.Finding.Blocked) && !pass.Provisional["db-0"] && n.firstBlocked.IsZero() {
			n.firstBlocked, changed = time.Now(), true
		}
	})
	return changed
}

func TestAnIdleAgentScansEveryFewMinutesAndNeverThoroughly(t *testing.T) {
	inBubble(t, func(t *testing.T, n *fakeNode, _ *loop) {
		time.Sleep(time.Hour)
		n.with(func() {
			if n.quick < 10 || n.quick > 13 || n.thorough > 0 {
				t.Errorf("%d quick and %d thorough samples in an hour", n.quick, n.thorough)
			}
		})
	})
}

func TestAStuckPodIsReportedOnTimeAndThenScannedLessOften(t *testing.T) {
	inBubble(t, func(t *testing.T, n *fakeNode, _ *loop) {
		time.Sleep(time.Minute)
		n.deletePod()
		time.Sleep(stuckAfter - time.Second)
		n.with(func() {
			if n.thorough > 0 {
				t.Error("ran a thorough scan for a pod that was not overdue")
			}
		})
		time.Sleep(time.Hour)
		n.with(func() {
			if took := n.firstBlocked.Sub(n.deleted); took < stuckAfter || took > stuckAfter+time.Second {
				t.Errorf("reported after %s", took)
			}
			n.quick, n.thorough = 0, 0
		})
		time.Sleep(time.Hour)
		n.with(func() {
			if n.quick != 120 || n.thorough != 60 {
				t.Errorf("%d quick and %d thorough samples in the second hour", n.quick, n.thorough)
			}
		})
	})
}

func TestANewDangerIsPassedOnBeforeTheThoroughSampleAndOnlyOnce(t *testing.T) {
	inBubble(t, func(t *testing.T, n *fakeNode, _ *loop) {
		n.deletePod()
		time.Sleep(time.Hour)
		for i, container := range []string{"app", "sidecar"} {
			slow := make(chan struct{})
			n.with(func() { n.running, n.hangThorough = container, slow })
			time.Sleep(2 * time.Minute)
			n.with(func() {
				if n.withdrawn == i {
					t.Errorf("container %s runs, and the verdict waits for a thorough sample", container)
				}
			})
			close(slow)
			n.with(func() { n.withdrawn = i + 1 })
			time.Sleep(time.Hour)
			n.with(func() {
				if n.withdrawn != i+1 {
					t.Errorf("a danger that was examined withdrew the verdict %d more times", n.withdrawn-i-1)
				}
			})
		}
	})
}

func TestAnySignThatTheKubeletIsAwayCounts(t *testing.T) {
	now := time.Now()
	fresh, lapsed := &evidence.Lease{Renewed: now, Seconds: 40}, &evidence.Lease{Renewed: now.Add(-30 * time.Second), Seconds: 40}
	for name, c := range map[string]struct {
		server evidence.API
		away   bool
	}{
		"healthy":          {evidence.API{Lease: fresh, Ready: &evidence.NodeReady{Status: corev1.ConditionTrue}}, false},
		"Node not read":    {evidence.API{Lease: fresh}, false},
		"Lease lapsed":     {evidence.API{Lease: lapsed}, true},
		"Lease unreadable": {evidence.API{}, true},
		"NotReady":         {evidence.API{Lease: fresh, Ready: &evidence.NodeReady{Status: corev1.ConditionFalse}}, true},
	} {
		if away := kubeletUnavailable(c.server, now); away != c.away {
			t.Errorf("%s: away is %t", name, away)
		}
	}
}

func TestANewAgentTakesTwoSamplesBeforeItDecides(t *testing.T) {
	inBubble(t, func(t *testing.T, n *fakeNode, _ *loop) {
		n.with(func() { n.deleted = time.Now().Add(-time.Hour) })
		time.Sleep(defaultFastInterval + time.Second)
		n.with(func() {
			if len(n.published) != 2 || !n.published[0].Provisional["db-0"] || n.published[1].Provisional["db-0"] {
				t.Errorf("published %+v", n.published)
			}
		})
	})
}

func TestAPassSaysWhetherItsOwnSampleMissedTheAPIServer(t *testing.T) {
	inBubble(t, func(t *testing.T, n *fakeNode, _ *loop) {
		n.deletePod()
		for _, outage := range []bool{false, true, false} {
			n.with(func() { n.outage, n.published = outage, nil })
			time.Sleep(time.Minute)
			n.with(func() {
				if len(n.published) == 0 || n.published[0].MissedAPIServer != outage {
					t.Errorf("outage is %t, and the passes are %+v", outage, n.published)
				}
			})
		}
	})
}

func TestOnlyAForcedDepartureCountsAsUnfinished(t *testing.T) {
	inBubble(t, func(t *testing.T, n *fakeNode, _ *loop) {
		n.with(func() {
			n.departures = []kube.Departure{{UID: "finished"}, {UID: "forced", Forced: true, Pod: evidence.Pod{UID: "forced"}}}
		})
		n.changed <- struct{}{}
		n.with(func() {
			if len(n.removed) != 2 || !slices.Equal(n.departed, []types.UID{"forced"}) {
				t.Errorf("removed %v, followed %v", n.removed, n.departed)
			}
		})
	})
}

func TestHealthFailsOnlyWhileAPassHangs(t *testing.T) {
	inBubble(t, func(t *testing.T, n *fakeNode, l *loop) {
		status := func() int {
			synctest.Wait()
			reply := httptest.NewRecorder()
			l.health(reply, nil)
			return reply.Code
		}
		hang := make(chan struct{})
		n.with(func() { n.hang = hang })
		time.Sleep(maxPassDuration)
		early := status()
		time.Sleep(time.Minute)
		hung := status()
		close(hang)
		if after := status(); early != http.StatusOK || hung != http.StatusServiceUnavailable || after != http.StatusOK {
			t.Errorf("got %d, then %d, then %d", early, hung, after)
		}
	})
}

func TestRunNamesAnOptionThatIsMissing(t *testing.T) {
	for want, options := range map[string]Options{"NodeName": {API: &rest.Config{}}, "API": {NodeName: "worker-1"}} {
		if err := Run(t.Context(), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("without %s, got %v", want, err)
		}
	}
}

func ask(l *loop, token, answered string) {
	l.refreshes.request(&api.NodeReport{Spec: api.NodeReportSpec{LookRequest: token}, Status: api.NodeReportStatus{LookRequest: answered}})
}

// answers returns the passes that have answered a request.
func (n *fakeNode) answers() (answers []reporter.Pass) {
	n.with(func() {
		answers = values.Filter(n.published, func(p reporter.Pass) bool { return p.LookRequest != "" })
	})
	return answers
}

func TestARequestGetsAThoroughScanOfAPodThatIsNotStuckYet(t *testing.T) {
	inBubble(t, func(t *testing.T, n *fakeNode, l *loop) {
		time.Sleep(time.Minute)
		n.deletePod()
		ask(l, "now", "")
		time.Sleep(time.Second)
		answers := n.answers()
		n.with(func() {
			if len(answers) != 1 || answers[0].LookRequest != "now" || len(answers[0].Findings) != 1 || n.thorough != 1 {
				t.Errorf("answered %+v after %d thorough scans", answers, n.thorough)
			}
		})
		time.Sleep(time.Hour)
		n.with(func() {
			if took := n.firstBlocked.Sub(n.deleted); took < stuckAfter {
				t.Errorf("the refresh made the pod stuck after %s", took)
			}
		})
	})
}

func TestARefreshThatNeedsTwoSamplesDoesNotWaitForTheBudget(t *testing.T) {
	inBubble(t, func(t *testing.T, n *fakeNode, l *loop) {
		time.Sleep(time.Minute)
		n.with(func() { n.thorough, n.thoroughCost = 1, 10*time.Second })
		n.deletePod()
		ask(l, "now", "")
		time.Sleep(time.Second)
		if answers := n.answers(); len(answers) != 1 {
			t.Errorf("answered %+v", answers)
		}
	})
}

func TestRefreshesDoNotDelayAFinding(t *testing.T) {
	inBubble(t, func(t *testing.T, n *fakeNode, l *loop) {
		time.Sleep(time.Minute)
		n.with(func() { n.thoroughCost = 3 * time.Second })
		n.deletePod()
		for _, token := range []string{"first", "second", "third"} {
			ask(l, token, "")
			time.Sleep(5 * time.Second)
		}
		time.Sleep(2 * time.Minute)
		n.with(func() {
			if took := n.firstBlocked.Sub(n.deleted); took < stuckAfter || took > stuckAfter+5*time.Second {
				t.Errorf("the pod was reported after %s", took)
			}
		})
	})
}

func TestRepeatedScansLeaveRoomForAChange(t *testing.T) {
	for after := stuckAfter + 5*time.Second; after < 3*time.Minute; after += 7 * time.Second {
		inBubble(t, func(t *testing.T, n *fakeNode, _ *loop) {
			n.with(func() { n.thoroughCost = 1200 * time.Millisecond })
			n.deletePod()
			time.Sleep(after)
			var before int
			n.with(func() { n.running, before = "app", n.thorough })
			time.Sleep(min(after/4, maxQuickInterval))
			n.with(func() {
				if n.thorough == before {
					t.Errorf("a change %s after the delete had to wait for the budget", after)
				}
			})
		})
	}
}

func TestOnlyANewTokenIsARequest(t *testing.T) {
	inBubble(t, func(t *testing.T, n *fakeNode, l *loop) {
		for _, report := range [][2]string{
			{"answered before a restart", "answered before a restart"}, {"", "old"}, {strings.Repeat("x", api.LookRequestLimit+1), "old"},
			{"new", "old"}, {"new", "old"}, {"new", "new"},
		} {
			ask(l, report[0], report[1])
			time.Sleep(time.Minute)
		}
		if answers := n.answers(); len(answers) != 1 || answers[0].LookRequest != "new" {
			t.Errorf("answered %+v", answers)
		}
	})
}

func TestAFloodOfRequestsIsHeldToTheLimitAndTheLastIsAnswered(t *testing.T) {
	inBubble(t, func(t *testing.T, n *fakeNode, l *loop) {
		const flood, requests = time.Minute, 6000
		for i := range requests {
			ask(l, strconv.Itoa(i+1), "")
			time.Sleep(flood / requests)
		}
		time.Sleep(refreshEvery)
		answers := n.answers()
		most, last := refreshBurst+int(flood/refreshEvery)+1, answers[len(answers)-1]
		n.with(func() {
			if n.quick > most || last.LookRequest != strconv.Itoa(requests) {
				t.Errorf("made %d passes, want at most %d; the last answered %+v", n.quick, most, last)
			}
		})
	})
}
