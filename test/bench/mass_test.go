//go:build bench

package bench

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/simnode"
)

func TestMassDeletion(t *testing.T) {
	const namespaces, podsEach, nodeCount, stuckOneIn = 100, 18, 18, 151
	t.Parallel()
	// The real namespace controller deletes the pods.
	own := cluster.Another(t, controlplane.Options{ControllerManager: true})
	var nodes []*simnode.Node
	for range nodeCount {
		nodes = append(nodes, own.NewNode(t))
	}
	var doomed []string
	stuck, healthy := sets.New[types.UID](), map[*simnode.Node][]*simnode.Pod{}
	for i := range namespaces * podsEach {
		if i%podsEach == 0 {
			doomed = append(doomed, own.NewNamespace(t))
		}
		node, object := nodes[i%nodeCount], realisticPod(fmt.Sprint("app-", i))
		object.Namespace = doomed[len(doomed)-1]
		if pod := node.RunObject(object); i%stuckOneIn == 0 {
			pod.BlockInKernel()
			stuck.Insert(pod.UID)
		} else {
			healthy[node] = append(healthy[node], pod)
		}
	}
	var agents []*simnode.Agent
	for _, node := range nodes {
		agents = append(agents, node.StartAgent())
	}

	var kubelets sync.WaitGroup
	for node, pods := range healthy {
		kubelets.Go(func() { node.TearDownAsDeleted(pods) })
	}
	for _, namespace := range doomed {
		simnode.Must(t, own.Core.Namespaces().Delete(t.Context(), namespace, metav1.DeleteOptions{}))
	}
	kubelets.Wait()
	simnode.Await(t, "the stuck pods to be reported", func() bool { return inEvents(nodes).IsSuperset(stuck) && withCondition(t, own).IsSuperset(stuck) })

	reported, writes, peak := inEvents(nodes).Union(withCondition(t, own)), 0, 0.0
	for i, agent := range agents {
		for _, record := range agent.Records("finding") {
			reported.Insert(record.Finding.UID)
		}
		writes, peak = writes+len(nodes[i].Proxy.Requests(simnode.Request.IsPodWrite)), max(peak, memoryOf(t, agent).peak)
	}
	exactly(t, "Mass deletion of 1,800 pods on 18 nodes: stuck pods reported", reported.Intersection(stuck).Len(), stuck.Len())
	exactly(t, "  other pods reported or logged", reported.Difference(stuck).Len(), 0)
	// The third is the Event that a terminating namespace refuses.
	atMost(t, "  API writes by all agents", "%.0f", float64(writes), float64(3*stuck.Len()))
	note(t, "  highest peak memory of an agent", inMiB, peak)
}

func inEvents(nodes []*simnode.Node) sets.Set[types.UID] {
	pods := sets.New[types.UID]()
	for _, node := range nodes {
		for _, event := range node.Events() {
			pods.Insert(event.Related.UID)
		}
	}
	return pods
}

func withCondition(t *testing.T, c *simnode.Cluster) sets.Set[types.UID] {
	t.Helper()
	list, err := c.Core.Pods(metav1.NamespaceAll).List(t.Context(), metav1.ListOptions{})
	simnode.Must(t, err)
	pods := sets.New[types.UID]()
	for _, pod := range list.Items {
		if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == api.ConditionType }) {
			pods.Insert(pod.UID)
		}
	}
	return pods
}
