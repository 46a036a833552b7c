//go:build bench

package bench

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/pastgrace/pastgrace/test/simnode"
)

// load is what a node holds. All its pods are stuck.
type load struct {
	pods, processes, mounts int
}

// cost is that of a thorough pass.
type cost struct {
	cpu time.Duration
	// These are the most that any one table of /proc was read, and any one CRI list.
	reads, calls int
	memory       memory
}

func TestStuckPods(t *testing.T) {
	t.Parallel()
	costs := measureAll(t, load{25, 1000, 1000}, load{250, 1000, 1000})
	few, many := costs[0], costs[1]
	atMost(t, "250 stuck pods: peak memory", inMiB, many.memory.peak, mostMemory)
	note(t, "  anonymous, at the end", inMiB, many.memory.anonymous)
	note(t, "One pass over 25 stuck pods: CPU", "%.0f ms", milliseconds(few.cpu))
	note(t, "One pass over 250 stuck pods: CPU", "%.0f ms", milliseconds(many.cpu))
	atMost(t, "  against 25", "%.1f times", float64(many.cpu)/float64(few.cpu), 12)
	exactly(t, "  calls of each CRI list", many.calls, 1)
	exactly(t, "  reads of the process table or the mount table, as for 25", many.reads, few.reads)
}

func TestAFullNodeStaysStuck(t *testing.T) {
	const span = 10 * time.Minute
	t.Parallel()
	node := cluster.NewNode(t)
	pods := fill(node, fullNode)
	node.Host.Crowd(1000, 1000)
	agent := node.StartAgent()
	before := cpuTime(t, agent)
	stickAll(pods)
	scrape(agent, span, func() {})
	atMost(t, "110 stuck pods for ten minutes: share of a core", "%.2f%%", percent(cpuTime(t, agent)-before, span), 2)
	note(t, "  peak memory", inMiB, memoryOf(t, agent).peak)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// measureAll measures loads side by side, so that whatever else the machine does slows them alike.
func measureAll(t *testing.T, loads ...load) []cost {
	t.Helper()
	nodes, agents, costs := make([]*simnode.Node, len(loads)), make([]*simnode.Agent, len(loads)), make([]cost, len(loads))
	for i, l := range loads {
		nodes[i], agents[i] = reported(t, l)
	}
	var all sync.WaitGroup
	for i, l := range loads {
		all.Go(func() {
			t.Run(fmt.Sprint(l.pods, " pods"), func(t *testing.T) { costs[i] = measure(t, nodes[i], agents[i]) })
		})
	}
	all.Wait()
	if t.Failed() {
		t.FailNow()
	}
	return costs
}

// reported returns a node under load, whose agent has written all that it had to.
func reported(t *testing.T, l load) (*simnode.Node, *simnode.Agent) {
	t.Helper()
	node := cluster.NewNode(t)
	pods := fill(node, l.pods)
	stickAll(pods)
	node.Host.Crowd(l.processes, l.mounts)
	agent := node.StartAgent()
	awaitReports(t, node, l.pods)
	return node, agent
}

// measure gives the median of three thorough passes.
func measure(t *testing.T, node *simnode.Node, agent *simnode.Agent) cost {
	processes, mounts := countOpens(t, node.Host.Path("/proc")), countOpens(t, node.Host.Path("/proc/1/mountinfo"))
	sandboxes, containers := countCalls(node.Runtime, "ListPodSandbox"), countCalls(node.Runtime, "ListContainers")
	var times []time.Duration
	var result cost
	for first := true; len(times) < 3; first = false {
		before := cpuTime(t, agent)
		agent.AwaitPasses(1)
		spent, passes := cpuTime(t, agent)-before, agent.Records("pass")
		reads, calls := max(processes(), mounts()), max(sandboxes(), containers())
		if !first && passes[len(passes)-1].Thorough { // the first may have been under way
			times, result.reads, result.calls = append(times, spent), max(result.reads, reads), max(result.calls, calls)
		}
	}
	agent.Get("/metrics")
	slices.Sort(times)
	result.cpu, result.memory = times[1], memoryOf(t, agent)
	return result
}

func countCalls(runtime *simnode.Runtime, method string) func() int {
	total := 0
	return func() int {
		before := total
		total = runtime.Count(method)
		return total - before
	}
}

func TestLargestRuntimeReply(t *testing.T) {
	t.Parallel()
	node := cluster.NewNode(t)
	stickAll(fill(node, 2))
	node.Runtime.Inject(simnode.Inflate(16 << 20))
	agent := node.StartAgent()
	agent.AwaitPasses(10)
	note(t, "CRI replies of 16 MiB, the kubelet's limit: peak memory", inMiB, memoryOf(t, agent).peak)
}
