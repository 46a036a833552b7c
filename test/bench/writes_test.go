//go:build bench

package bench

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/test/simnode"
)

const defaultStuckAfter = 30 * time.Second

// This figure is in wall-clock time, so it runs alone.
func TestDelay(t *testing.T) {
	podNode, runtimeNode := cluster.NewNode(t), cluster.NewNode(t)
	pods, graceful := fill(podNode, 5), fill(runtimeNode, 1)[0]
	podNode.StartAgent()
	agent := runtimeNode.StartAgent()
	graceful.Delete(3600)
	graceful.TearDownUntil(api.StageContainers)
	agent.AwaitPasses(1)

	// Just after a pass is the worst moment for a fault that leaves no timestamp.
	runtimeNode.Runtime.Stop()
	clocks := map[*simnode.Pod]time.Time{graceful: time.Now()}
	for _, pod := range pods {
		clocks[pod] = pod.Stick().Object().DeletionTimestamp.Time
		time.Sleep(700 * time.Millisecond) // so as to meet the passes at every phase
	}
	var delays []time.Duration
	simnode.Await(t, "the conditions", func() bool {
		for pod, started := range clocks {
			if pod.Condition().Status == corev1.ConditionTrue {
				delays = append(delays, time.Since(started)-defaultStuckAfter)
				delete(clocks, pod)
			}
		}
		return len(clocks) == 0
	})
	atMost(t, "Clock starts to condition visible, beyond --stuck-after: worst of 6", "%.1f s", slices.Max(delays).Seconds(), 5)
}

// This too is in wall-clock time.
func TestRefresh(t *testing.T) {
	const refreshes, pause = 10, 4 * time.Second
	node := cluster.NewNode(t)
	pods := fill(node, fullNode)
	node.StartAgent()
	stickAll(pods[:10])
	awaitReports(t, node, 10)
	var worst time.Duration
	for range refreshes {
		time.Sleep(pause)
		worst = max(worst, refresh(t, node))
	}
	atMost(t, "A refresh, 10 of 110 pods stuck: worst of 10", "%.1f s", worst.Seconds(), 5)
}

func TestWrites(t *testing.T) {
	const stuck = 10
	t.Parallel()
	node := cluster.NewNode(t)
	pods := fill(node, 2*stuck)
	agent := node.StartAgent()
	writes := func() int { return len(node.Proxy.Requests(simnode.Request.IsPodWrite)) }
	reportWrites := func() int { return len(node.Proxy.Requests(simnode.Request.IsReportWrite)) }
	for _, pod := range pods[stuck:] {
		pod.Delete(30)
	}
	agent.AwaitPasses(1)
	for _, pod := range pods[stuck:] {
		pod.TearDown()
	}
	time.Sleep(2 * defaultStuckAfter)
	exactly(t, "API writes for 10 healthy deletes", writes(), 0)
	exactly(t, "  of the NodeReport since the start: its creation, and its first status", reportWrites(), 2)

	stickAll(pods[:stuck])
	awaitReports(t, node, stuck)
	began, cpuBefore := time.Now(), cpuTime(t, agent)
	time.Sleep(api.RefreshEvery - time.Minute)
	exactly(t, "API writes for 10 stuck pods, in 9 minutes", writes(), 2*stuck)
	time.Sleep(2 * time.Minute)
	exactly(t, "  in 11 minutes, with one refresh", writes(), 4*stuck)
	atMost(t, "  of the NodeReport meanwhile", "%.0f", float64(reportWrites()-2), stuck)
	reads := node.Proxy.Requests(func(r simnode.Request) bool { return !r.IsWrite() && r.At.After(began) })
	note(t, "  API reads a minute meanwhile", "%.1f", float64(len(reads))/time.Since(began).Minutes())
	note(t, "  share of a core meanwhile", "%.3f%%", percent(cpuTime(t, agent)-cpuBefore, time.Since(began)))
}
