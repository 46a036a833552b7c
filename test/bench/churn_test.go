//go:build bench

package bench

import (
	"fmt"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/pastgrace/pastgrace/test/simnode"
)

func TestChurn(t *testing.T) {
	const (
		pods = 10_000
		// One pod in a hundred gets stuck first, and is reported.
		stuck   = pods / 100
		workers = 4
		batch   = 50
	)
	t.Parallel()
	node := cluster.NewNode(t)
	template := fill(node, fullNode)[0].Object()
	agent := node.StartAgent()
	before := atRest(t, agent)

	var doomed []*simnode.Pod
	for i := range stuck {
		doomed = append(doomed, node.RunObject(realisticPod(fmt.Sprint("stuck-", i))))
	}
	stickAll(doomed)
	awaitReports(t, node, stuck)
	for _, pod := range doomed {
		pod.TearDown()
	}
	// An API server that drops a watch hides some pods from it, so only those count that the agent saw go.
	for agent.Metric("pastgrace_teardown_duration_seconds_count") < pods {
		var jobs sync.WaitGroup
		for range workers {
			jobs.Go(func() {
				for range batch {
					comeAndGo(t, template.DeepCopy())
				}
			})
		}
		jobs.Wait()
	}

	after := atRest(t, agent)
	atMost(t, "10,000 pods come and go: growth of the live heap", "%.2f MiB", after.liveHeap-before.liveHeap, 1)
	note(t, "  resident memory before", inMiB, before.resident)
	note(t, "  resident memory after", inMiB, after.resident)
	atMost(t, "  goroutines left over", "%.0f", after.goroutines-before.goroutines, 0)
	atMost(t, "  files left over", "%.0f", after.files-before.files, 0)
}

// comeAndGo writes a pod's states straight to etcd. The agent's watch sees the
// same, and the API server has a fraction of the work.
func comeAndGo(t *testing.T, pod *corev1.Pod) {
	t.Helper()
	pod.UID = uuid.NewUUID()
	pod.Name = "job-" + string(pod.UID)
	cluster.Store(t, pod)
	pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = new(metav1.NewTime(time.Now().Add(time.Minute))), new(int64(60))
	pod.Status.Phase = corev1.PodSucceeded
	cluster.Store(t, pod)
	simnode.Must(t, cluster.Core.RESTClient().Delete().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).Body(metav1.NewDeleteOptions(0)).Do(t.Context()).Error())
}

type footprint struct {
	memory
	liveHeap, goroutines, files float64
}

// atRest takes the last sample of memory, and the least of the counts, which a probe may add to.
func atRest(t *testing.T, agent *simnode.Agent) footprint {
	t.Helper()
	scrape(agent, time.Minute, func() {})
	var least *footprint
	scrape(agent, 90*time.Second, func() {
		now := footprint{memoryOf(t, agent), liveHeap(agent), agent.Metric("go_goroutines"), agent.Metric("process_open_fds")}
		if least == nil {
			least = &now
		}
		least.memory, least.liveHeap = now.memory, now.liveHeap
		least.goroutines, least.files = min(least.goroutines, now.goroutines), min(least.files, now.files)
	})
	return *least
}

// liveHeap is in MiB. The collector runs at least every two minutes, and sets its next goal GOGC percent above what it has found alive.
func liveHeap(agent *simnode.Agent) float64 {
	return agent.Metric("go_memstats_next_gc_bytes") / (1 + agent.Metric("go_gc_gogc_percent")/100) / (1 << 20)
}
