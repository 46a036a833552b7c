//go:build bench

package bench

import (
	"testing"
	"time"

	"github.com/pastgrace/pastgrace/test/simnode"
)

// idleWindow holds at most one idle pass, and one renewal of each watch.
const idleWindow = 5 * time.Minute

func TestIdle(t *testing.T) {
	t.Parallel()
	node := cluster.NewNode(t)
	fill(node, fullNode)
	agent := node.StartAgent()
	scrape(agent, time.Minute, func() {})

	var worst memory
	began, cpuBefore := time.Now(), cpuTime(t, agent)
	scrape(agent, idleWindow, func() {
		if now := memoryOf(t, agent); now.resident > worst.resident {
			worst = now
		}
	})
	atMost(t, "Idle, 110 pods: resident memory, highest sample", inMiB, worst.resident, 29)
	note(t, "  anonymous", inMiB, worst.anonymous)
	note(t, "  file-backed", inMiB, worst.file)
	note(t, "  share of a core, scrapes and probes included", "%.3f%%", percent(cpuTime(t, agent)-cpuBefore, idleWindow))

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
	most := 0
	for _, count := range calls {
		most = max(most, count)
	}
	atMost(t, "  most calls of one CRI method or API path in 5 minutes", "%.0f", float64(most), 1)
}
