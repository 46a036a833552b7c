//go:build bench

package bench

import (
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/pastgrace/pastgrace/test/simnode"
)

const inMiB = "%.1f MiB"

// memory is in MiB. file is the part of resident that is clean pages of the binary.
type memory struct{ resident, anonymous, file, peak float64 }

func memoryOf(t *testing.T, agent *simnode.Agent) memory {
	t.Helper()
	status, err := agent.Process().NewStatus()
	simnode.Must(t, err)
	mib := func(bytes uint64) float64 { return float64(bytes) / (1 << 20) }
	return memory{mib(status.VmRSS), mib(status.RssAnon), mib(status.RssFile + status.RssShmem), mib(status.VmHWM)}
}

// cpuTime adds up the scheduler's figures, since those of stat come in ticks of 10 ms.
func cpuTime(t *testing.T, agent *simnode.Agent) (total time.Duration) {
	t.Helper()
	tasks, err := procfs.NewFS(filepath.Join(procfs.DefaultMountPoint, strconv.Itoa(agent.Process().PID), "task"))
	simnode.Must(t, err)
	threads, err := tasks.AllProcs()
	simnode.Must(t, err)
	for _, thread := range threads {
		stat, err := thread.Schedstat()
		simnode.Must(t, err)
		total += time.Duration(stat.RunningNanoseconds)
	}
	return total
}

// probes is how often a chart has the kubelet ask. Zero is never.
type probes struct{ readiness, liveness time.Duration }

var (
	currentProbes      = probes{liveness: time.Minute}
	firstReleaseProbes = probes{readiness: 10 * time.Second, liveness: 30 * time.Second}
)

// scrape stands in for the kubelet and for Prometheus, and calls each after every scrape.
func (p probes) scrape(agent *simnode.Agent, duration time.Duration, each func()) {
	const tick, scrapeEvery = 10 * time.Second, 30 * time.Second
	for passed := tick; passed <= duration; passed += tick {
		time.Sleep(tick)
		for path, every := range map[string]time.Duration{"/readyz": p.readiness, "/healthz": p.liveness, "/metrics": scrapeEvery} {
			if every > 0 && passed%every == 0 {
				agent.Get(path)
			}
		}
		if passed%scrapeEvery == 0 {
			each()
		}
	}
}
