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

func percent(cpu, span time.Duration) float64 { return 100 * cpu.Seconds() / span.Seconds() }

// scrape stands in for the kubelet's liveness probe and for Prometheus, and calls each after every scrape.
func scrape(agent *simnode.Agent, duration time.Duration, each func()) {
	const interval = 30 * time.Second
	for passed := interval; passed <= duration; passed += interval {
		time.Sleep(interval)
		if agent.Get("/metrics"); passed%time.Minute == 0 {
			agent.Get("/healthz")
		}
		each()
	}
}
