//go:build bench

package bench

import (
	"sync"
	"testing"
	"time"

	"github.com/pastgrace/pastgrace/test/simnode"
)

// idleWindow holds one idle pass, which comes every five to six minutes, and one renewal of each watch at most.
const idleWindow = 6 * time.Minute

// idleCost is what an agent takes on a full node where nothing is deleted.
type idleCost struct {
	// worst is the highest sample.
	worst memory
	cpu   time.Duration
	// repeats is the most that any one CRI or API call was made.
	repeats int
}

func TestIdle(t *testing.T) {
	t.Parallel()
	var own, installed, equallyProbed, first idleCost
	var all sync.WaitGroup
	start := func(name string, build *simnode.Cluster, probed probes, cost *idleCost) {
		all.Go(func() { t.Run(name, func(t *testing.T) { *cost = measureIdle(t, build.NewNode(t), probed) }) })
	}
	plain, released := plainInstall(t), firstRelease(t)
	start("release build", cluster, currentProbes, &own)
	start("go install", plain, currentProbes, &installed)
	start("the probes of 0.1.0", cluster, firstReleaseProbes, &equallyProbed)
	start("release 0.1.0", released, firstReleaseProbes, &first)
	all.Wait()

	atMost(t, "Idle, 110 pods: resident memory, highest sample", inMiB, own.worst.resident, 24)
	note(t, "  anonymous", inMiB, own.worst.anonymous)
	note(t, "  file-backed", inMiB, own.worst.file)
	note(t, "  of release 0.1.0", inMiB, first.worst.resident)
	atMost(t, "  from a plain go install", inMiB, installed.worst.resident, 28)
	note(t, "    file-backed", inMiB, installed.worst.file)
	note(t, "Idle: share of a core, scrapes and probes included", "%.3f%%", 100*own.cpu.Seconds()/idleWindow.Seconds())
	atMost(t, "  against release 0.1.0", "%.2f times", float64(own.cpu)/float64(first.cpu), 0.4)
	note(t, "  the same, if probed as often as that", "%.2f times", float64(equallyProbed.cpu)/float64(first.cpu))
	atMost(t, "Idle: repeats of any CRI or API call in 6 minutes", "%.0f", float64(own.repeats), 2)
}

func measureIdle(t *testing.T, node *simnode.Node, probed probes) (cost idleCost) {
	fill(node, fullNode)
	agent := node.StartAgent()
	probed.scrape(agent, time.Minute, func() {})

	began, cpuBefore := time.Now(), cpuTime(t, agent)
	probed.scrape(agent, idleWindow, func() {
		if now := memoryOf(t, agent); now.resident > cost.worst.resident {
			cost.worst = now
		}
	})
	cost.cpu = cpuTime(t, agent) - cpuBefore

	calls := map[string]int{}
	for _, call := range node.Runtime.Calls() {
		if call.At.After(began) {
			calls[call.Method]++
		}
	}
	for _, request := range node.Proxy.Requests(func(r simnode.Request) bool { return r.At.After(began) }) {
		calls[request.Path]++
	}
	t.Log(calls)
	for _, count := range calls {
		cost.repeats = max(cost.repeats, count)
	}
	return cost
}
