//go:build integration

package agent

import (
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/test/simnode"
)

func TestAgentKilledInTheMiddleOfAWrite(t *testing.T) {
	t.Parallel()
	for name, write := range map[string]struct {
		fault simnode.ProxyFault
		lands bool
	}{
		"before it lands": {simnode.HoldRequests(nil), false},
		"after it lands":  {simnode.HoldReplies(), true},
	} {
		t.Run(name, func(t *testing.T) {
			node := newNode(t)
			pod := node.Run("db").Stick()
			node.Proxy.Inject(write.fault.On(simnode.Request.IsPodWrite))
			agent := node.StartAgent(impatient)
			awaitRequests(t, node, 2, simnode.Request.IsPodWrite)
			if write.lands {
				awaitReported(t, pod)
			}
			agent.Kill()

			node.Proxy.Inject(nil)
			successor := node.StartAgent(impatient)
			awaitRecord(t, successor, "finding", pod)
			successor.AwaitPasses(quietPasses)
			awaitReported(t, pod)
			if write.lands {
				wantRequests(t, node, 0, simnode.Request.IsAcceptedWrite)
			}
		})
	}
}

func TestAgentStartsWhilePodsAreStuck(t *testing.T) {
	node := newNode(t)
	pods := []*simnode.Pod{
		node.Run("unkillable").Stick(),
		leaveAt(api.StageFinalizers, node.Run("finalized", finalizer)),
		leaveAt(api.StageVolumes, node.Run("mounted")),
		leaveAt(api.StageTerminalPhase, node.Run("unexplained")),
	}
	first := node.StartAgent(impatient)
	awaitRequests(t, node, 2*len(pods), simnode.Request.IsAcceptedWrite)
	first.Kill()
	stored := func() (versions []string) {
		for _, pod := range pods {
			versions = append(versions, pod.Object().ResourceVersion)
			for _, event := range pod.Events() {
				versions = append(versions, event.ResourceVersion)
			}
		}
		return versions
	}
	before := stored()

	second := node.StartAgent(impatient)
	simnode.Await(t, "every finding to be made again", func() bool { return second.Metric("pastgrace_stuck_pods") == float64(len(pods)) })
	second.AwaitPasses(quietPasses)
	if diff := cmp.Diff(before, stored()); diff != "" {
		t.Errorf("the restart changed pods or Events:\n%s", diff)
	}
	wantMetric(t, second, 0, "pastgrace_write_failures_total")
}

func TestPodChangesBetweenDiagnosisAndWrite(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		change    func(*simnode.Pod)
		recreated bool
		survives  bool
	}{
		"deleted":         {change: (*simnode.Pod).TearDown},
		"re-created":      {change: (*simnode.Pod).TearDown, recreated: true, survives: true},
		"loses its grace": {change: func(pod *simnode.Pod) { pod.Rewrite(loseGrace) }, survives: true},
	} {
		t.Run(name, func(t *testing.T) {
			node := newNode(t)
			pod := node.Run("db").Stick()
			leaveAt(api.StageContainers, node.Run("keeps-the-passes-coming"))
			release := make(chan struct{})
			node.Proxy.Inject(simnode.HoldRequests(release).On(simnode.Request.IsConditionWrite))
			agent := node.StartAgent(impatient)
			awaitRequests(t, node, 1, simnode.Request.IsConditionWrite)

			if test.change(pod); test.recreated {
				pod = leaveAt(api.StageContainers, node.Run(pod.Name))
			}
			close(release)
			agent.AwaitPasses(quietPasses)
			for _, write := range node.Proxy.Requests(simnode.Request.IsConditionWrite) {
				// Forbidden would mean that only the admission policy had stood in the way.
				if write.Status == http.StatusOK || write.Status == http.StatusForbidden {
					t.Errorf("a write was answered with %d", write.Status)
				}
			}
			if object := pod.Object(); (object != nil) != test.survives || pod.Condition().Type != "" {
				t.Errorf("the write has changed the pod: %+v", object)
			}
		})
	}
}
