//go:build bench

package bench

import (
	"testing"
	"time"

	"github.com/pastgrace/pastgrace/test/simnode"
)

func TestIdle(t *testing.T) {
	// The window holds one idle pass, which comes every five to six minutes, and one renewal of the watch at most.
	const window = 6 * time.Minute
	t.Parallel()
	node := cluster.NewNode(t)
	pods := fill(node, fullNode)
	note(t, "Size of a pod, as protobuf", "%.1f KB", float64(pods[0].Object().Size())/1000)
	agent := node.StartAgent()
	scrape(agent, time.Minute, func() {})

	began, cpuBefore, worst := time.Now(), cpuTime(t, agent), memory{}
	scrape(agent, window, func() {
		if now := memoryOf(t, agent); now.resident > worst.resident {
			worst = now
		}
	})
	atMost(t, "Idle, 110 pods: resident memory, highest sample", inMiB, worst.resident, 30)
	note(t, "  anonymous", inMiB, worst.anonymous)
	note(t, "  file-backed", inMiB, worst.file)
	note(t, "  peak since the start", inMiB, memoryOf(t, agent).peak)
	atMost(t, "Idle: share of a core, scrapes and probes included", "%.3f%%", 100*(cpuTime(t, agent)-cpuBefore).Seconds()/time.Since(began).Seconds(), 0.05)

	calls := map[string]int{}
	for _, call := range node.Runtime.Calls() {
		if call.At.After(began) {
			calls[call.Method]++
		}
	}
	for _, request := range node.Proxy.Requests(func(r simnode.Request) bool { return r.At.After(began) }) {
		calls[request.Path]++
	}
	most := 0
	for _, count := range calls {
		most = max(most, count)
	}
	t.Log(calls)
	atMost(t, "Idle: repeats of any CRI or API call in 6 minutes", "%.0f", float64(most), 2)
}
