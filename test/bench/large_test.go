//go:build bench

package bench

import (
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/test/simnode"
)

// mostMemory is the target for the agent's peak, in MiB.
const mostMemory = 64

// size is what a host has besides its pods.
type size struct{ processes, descriptors, namespaces, mounts int }

// crowded is a node with one pod that has been torn down and awaits its final delete. Its volume's filesystem is still
// mounted for other pods, so no superblock spares the agent its search for writers.
type crowded struct {
	*simnode.Node
	agent *simnode.Agent
	pods  []*simnode.Pod
}

func newCrowded(t *testing.T, pods int, s size) crowded {
	t.Helper()
	node := cluster.NewNode(t)
	c := crowded{Node: node, pods: fill(node, pods)}
	c.pods[0].Delete(1)
	c.pods[0].TearDownUntil(api.StageFinalDelete)
	node.Host.Crowd(s.processes, s.mounts)
	node.Host.SpawnWithFiles(s.descriptors)
	node.Host.CopyMountNamespace(s.namespaces)
	c.agent = node.StartAgent("--stuck-after=9s")
	simnode.Await(t, "the finding", func() bool { return len(node.Report().Status.Findings) > 0 })
	return c
}

// measure gives the median of three refreshes, each of which must call the pod safe.
func (c crowded) measure(t *testing.T) (took, cpu time.Duration) {
	t.Helper()
	var times, cpus []time.Duration
	for len(times) < 3 {
		c.agent.AwaitPasses(1)
		time.Sleep(1500 * time.Millisecond)
		before, passes := cpuTime(t, c.agent), len(c.agent.Records("pass"))
		took := refresh(t, c.Node)
		if finding := c.Report().Status.Findings[0]; finding.ForceDelete != api.Safe {
			t.Fatalf("the clean pod is %s: %+v", finding.ForceDelete, finding.Safety)
		}
		if len(c.agent.Records("pass")) == passes+1 { // otherwise a scheduled pass has come between
			times, cpus = append(times, took), append(cpus, cpuTime(t, c.agent)-before)
		}
	}
	slices.Sort(times)
	slices.Sort(cpus)
	return times[1], cpus[1]
}

func refresh(t *testing.T, node *simnode.Node) time.Duration {
	t.Helper()
	token, asked := string(uuid.NewUUID()), time.Now()
	node.RequestRefresh(token)
	simnode.Await(t, "the answer", func() bool { return node.Report().Status.LookRequest == token })
	return time.Since(asked)
}

var large = size{processes: 5000, descriptors: 100_000, namespaces: 50, mounts: 10_000}

// The refresh is in wall-clock time, so this runs alone. The aim is 2 s, but a slower machine takes 3 s.
func TestLargeNode(t *testing.T) {
	node := newCrowded(t, 250, large)
	took, cpu := node.measure(t)
	atMost(t, "A large node, where the clean pod is safe: a refresh", "%.1f s", took.Seconds(), 4)
	note(t, "  its CPU", "%.1f s", cpu.Seconds())
	atMost(t, "  peak memory", inMiB, memoryOf(t, node.agent).peak, mostMemory)
}

// Each new stuck pod asks for a thorough scan, which on this node takes as much CPU as it would on a small and slow one.
func TestBusiestMinute(t *testing.T) {
	const step, steps, stepsInMinute = 5 * time.Second, 48, 12
	t.Parallel()
	node := cluster.NewNode(t)
	pods := fill(node, steps)
	node.Host.Crowd(large.processes, large.mounts)
	node.Host.SpawnWithFiles(large.descriptors)
	node.Host.CopyMountNamespace(large.namespaces)
	agent := node.StartAgent()
	var used []time.Duration
	var worst time.Duration
	for i, pod := range pods {
		pod.Stick()
		time.Sleep(step)
		used = append(used, cpuTime(t, agent))
		worst = max(worst, used[i]-used[max(0, i-stepsInMinute)])
	}
	atMost(t, "A large node on which a pod sticks every 5 s: the busiest minute", "%.1f%%", percent(worst, time.Minute), 10)
	awaitReports(t, node, steps)
}

func TestTenTimes(t *testing.T) {
	usual := size{processes: 1000, descriptors: 1, namespaces: 10, mounts: 2000}
	cpuOf := func(name string, s size) (cpu time.Duration) {
		t.Run(name, func(t *testing.T) { _, cpu = newCrowded(t, 10, s).measure(t) })
		return cpu
	}
	base, processes, namespaces := cpuOf("usual", usual), usual, usual
	processes.processes *= 10
	namespaces.namespaces *= 10
	note(t, "1,000 processes, 10 namespaces of 2,000 mounts: CPU of a refresh", "%.0f ms", milliseconds(base))
	atMost(t, "  ten times the processes, and the clean pod is safe", "%.1f times", float64(cpuOf("processes", processes))/float64(base), 10)
	atMost(t, "  ten times the namespaces, and the clean pod is safe", "%.1f times", float64(cpuOf("namespaces", namespaces))/float64(base), 10)
}
