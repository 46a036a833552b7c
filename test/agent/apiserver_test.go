//go:build integration

package agent

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/simnode"
)

func TestAPIServerStopped(t *testing.T) { surviveOutage(t, 0) }

func surviveOutage(t *testing.T, atLeast time.Duration) {
	t.Parallel()
	own := cluster.Another(t, controlplane.Options{})
	watching, starting := own.NewNode(t), own.NewNode(t)
	pod, missed := watching.Run("db").Stick(), starting.Run("db").Stick()
	// No write gets through before the outage, however soon the finding comes.
	watching.Proxy.Inject(simnode.Unreachable().On(simnode.Request.IsPodWrite))
	agent := watching.StartAgent(impatient)
	awaitRecord(t, agent, "finding", pod)

	own.StopAPIServer()
	watching.Proxy.Inject(nil)
	late := starting.StartAgent(impatient)
	simnode.Await(t, "the outage to show", func() bool { return agent.Metric("pastgrace_source_success", `source="apiserver"`) == 0 })
	time.Sleep(atLeast)
	for _, alive := range []*simnode.Agent{agent, late} {
		alive.Get("/healthz")
		alive.Get("/readyz")
	}
	wantMetric(t, agent, 1, "pastgrace_stuck_pods", `reason="RuntimeProcessUnkillable"`)

	simnode.Must(t, own.StartAPIServer(t.Context()))
	awaitReported(t, pod)
	awaitReported(t, missed)
	if records := agent.Records("resolved"); len(records) > 0 {
		t.Errorf("the outage closed a finding: %+v", records)
	}
}

func TestAPIServerAnswersWithErrors(t *testing.T) {
	t.Parallel()
	for _, code := range []int{http.StatusTooManyRequests, http.StatusInternalServerError} {
		t.Run(http.StatusText(code), func(t *testing.T) {
			node := newNode(t)
			early, late := node.Run("early"), node.Run("late")
			agent := node.StartAgent(impatient)
			awaitRequests(t, node, 1, func(r simnode.Request) bool { return r.IsWatch() && r.Status == http.StatusOK })
			// The watch that is open goes on, so the agent makes a finding that it cannot write.
			node.Proxy.Inject(simnode.Refuse(code))
			early.Stick()
			awaitRecord(t, agent, "finding", early)
			awaitRequests(t, node, 4, simnode.Request.IsPodWrite)

			node.Proxy.DropConnections()
			awaitRequests(t, node, 1, func(r simnode.Request) bool { return r.IsWatch() && r.Status == code })
			late.Stick()
			if agent.Metric("pastgrace_write_failures_total") == 0 {
				t.Error("no failed write was counted")
			}

			node.Proxy.Inject(nil)
			awaitReported(t, early)
			awaitReported(t, late)
			wantRequests(t, node, 4, simnode.Request.IsAcceptedWrite)
		})
	}
}

// The watch comes back well after other requests, and until then the agent's pods are out of date.
func TestOutageLeavesNoStaleReport(t *testing.T) {
	node := newNode(t)
	finalized := leaveAt(api.StageFinalizers, node.Run("finalized", finalizer))
	vanishing := leaveAt(api.StageContainers, node.Run("vanishing"))
	agent := node.StartAgent(impatient)
	awaitRequests(t, node, 2, simnode.Request.IsAcceptedWrite)
	awaitVerdict := func(verdict api.Verdict) {
		t.Helper()
		simnode.Await(t, "the verdict "+string(verdict), func() bool {
			return agent.Metric("pastgrace_pod_stuck_info", `pod="finalized"`, `force_delete="`+string(verdict)+`"`) == 1
		})
	}

	node.Proxy.Inject(simnode.Unreachable())
	node.Proxy.DropConnections()
	awaitVerdict(api.Unknown)
	vanishing.TearDown()
	agent.AwaitPasses(quietPasses)

	watchReturns := make(chan struct{})
	node.Proxy.Inject(simnode.HoldRequests(watchReturns).On(func(r simnode.Request) bool { return strings.HasSuffix(r.Path, "/pods") }))
	agent.AwaitPasses(quietPasses)
	close(watchReturns)
	awaitVerdict(api.Ineffective)
	agent.AwaitPasses(1)
	wantRequests(t, node, 2, simnode.Request.IsPodWrite)
	awaitOneEvent(t, finalized.Events, api.APIServerFinalizerPending, api.Ineffective)
}

func TestWatchExpires(t *testing.T) {
	node := newNode(t)
	leaving, missed := node.Run("leaving").Stick(), node.Run("missed")
	agent := node.StartAgent(impatient)
	awaitReported(t, leaving)
	agent.AwaitPasses(2) // a watch that ends within a second is not resumed

	expire, dropped := make(chan struct{}), time.Now()
	resumes := func(r simnode.Request) bool {
		return r.IsWatch() && !r.Query.Has("sendInitialEvents") && r.At.After(dropped)
	}
	node.Proxy.Inject(simnode.ExpireWatch(expire).On(resumes))
	node.Proxy.DropConnections()
	awaitRequests(t, node, 1, resumes)
	node.Proxy.Inject(nil)
	leaving.TearDown()
	successor := node.Run(leaving.Name)
	missed.Stick()
	close(expire)

	awaitReported(t, missed)
	awaitRecord(t, agent, "resolved", leaving)
	simnode.Await(t, "only one pod to be stuck", func() bool { return agent.Metric("pastgrace_stuck_pods") == 1 })
	wantUntouched(t, successor)
}

func TestTokenRotates(t *testing.T) {
	node := newNode(t)
	before := node.Run("before").Stick()
	node.StartAgent(impatient)
	awaitReported(t, before)

	old := node.Token
	node.RotateToken()
	node.Proxy.Inject(simnode.Refuse(http.StatusUnauthorized).On(func(r simnode.Request) bool { return r.Token == old }))
	node.Proxy.DropConnections()

	awaitReported(t, node.Run("after").Stick())
	// The agent's own 401 is nobody's fault, and changes no finding.
	awaitReported(t, before)
	wantRequests(t, node, 4, simnode.Request.IsAcceptedWrite)
}

func TestClockIsTenMinutesOff(t *testing.T) {
	t.Parallel()
	for name, skew := range map[string]time.Duration{"node behind": 10 * time.Minute, "node ahead": -10 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			node := newNode(t)
			// The API server's clock shows in its Date header and in the deadlines that it sets.
			node.Proxy.Inject(simnode.SkewDate(skew))
			stuck, graceful := node.Run("stuck").Stick(), node.Run("graceful")
			graceful.Delete(int64((9 * time.Minute).Seconds()))
			graceful.TearDownUntil(api.StageContainers)
			for _, pod := range []*simnode.Pod{stuck, graceful} {
				pod.Rewrite(func(object *corev1.Pod) {
					object.DeletionTimestamp = new(metav1.NewTime(object.DeletionTimestamp.Add(skew)))
				})
			}
			agent := node.StartAgent(impatient)

			condition, event := awaitReported(t, stuck)
			for _, written := range []time.Time{condition.LastProbeTime.Time, event.EventTime.Time, awaitRecord(t, agent, "finding", stuck).Finding.Since} {
				if off := written.Sub(time.Now().Add(skew)).Abs(); off > skew.Abs()/2 {
					t.Errorf("%s is %s off the API server's clock", written, off)
				}
			}
			agent.AwaitPasses(quietPasses)
			wantUntouched(t, graceful)
			if slices.ContainsFunc(agent.Records("pass"), func(pass simnode.Record) bool { return pass.Overdue > 1 }) {
				t.Error("a pod within its grace was taken to be overdue")
			}
			wantRequests(t, node, 2, simnode.Request.IsAcceptedWrite)
		})
	}
}

func TestOneOutputDoesNotWaitForTheOther(t *testing.T) {
	node := newNode(t)
	node.StartAgent(impatient)
	node.Proxy.Inject(simnode.HoldRequests(nil).On(simnode.Request.IsConditionWrite))
	awaitOneEvent(t, node.Run("a").Stick().Events, api.RuntimeProcessUnkillable, api.Unsafe)

	node.Proxy.Inject(simnode.HoldRequests(nil).On(func(r simnode.Request) bool { return r.IsWrite() && strings.HasSuffix(r.Path, "/events") }))
	node.Proxy.DropConnections()
	awaitCondition(t, node.Run("b").Stick(), api.RuntimeProcessUnkillable, api.Unsafe)
}

func TestAFailingEventsListHoldsNoFindingBack(t *testing.T) {
	node := newNode(t)
	listsEvents := func(r simnode.Request) bool { return !r.IsWrite() && strings.HasSuffix(r.Path, "/events") }
	node.Proxy.Inject(simnode.Refuse(http.StatusTooManyRequests).On(listsEvents))
	pod := leaveAt(api.StageTerminalPhase, node.Run("unexplained"))
	agent := node.StartAgent(impatient)

	simnode.Await(t, "a condition", func() bool { return pod.Condition().Status == corev1.ConditionTrue })
	wantUnseen(t, awaitRecord(t, agent, "finding", pod).Finding, api.SourceAPIServer)
	agent.AwaitPasses(quietPasses)
	if lists := len(node.Proxy.Requests(listsEvents)); lists > 2 {
		t.Errorf("listed Events %d times", lists)
	}
}
