package cause

import (
	"fmt"
	"time"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/values"
)

// daemonInterval is one process in both samples. It is empty if they do not have the same one.
type daemonInterval struct {
	earlier, current evidence.Daemon
	elapsed          time.Duration
}

func kubeletBetweenSamples(n *teardown.Node) daemonInterval {
	return betweenSamples(n, values.OrZero(n.EarlierDaemons().Kubelet), values.OrZero(n.Daemons.Kubelet))
}

func runtimeBetweenSamples(n *teardown.Node) daemonInterval {
	return betweenSamples(n, values.OrZero(n.EarlierDaemons().Runtime), values.OrZero(n.Daemons.Runtime))
}

func betweenSamples(n *teardown.Node, earlier, current evidence.Daemon) daemonInterval {
	if current.PID == 0 || current.PID != earlier.PID {
		return daemonInterval{}
	}
	return daemonInterval{earlier, current, n.Elapsed()}
}

// ran is the CPU time that the process got.
func (d daemonInterval) ran() time.Duration { return d.current.Ran - d.earlier.Ran }

// queued reports whether its threads, taken together, waited for a CPU for half of the time or got almost none.
func (d daemonInterval) queued() bool {
	return d.elapsed > 0 && (d.current.Waited-d.earlier.Waited >= d.elapsed/2 || d.starvation() != "")
}

// starvation describes a lack of CPU, from the counters of /proc/PID/schedstat, or is empty.
func (d daemonInterval) starvation() string {
	const (
		// Served once for every twenty times as long that it waits, a request of 0.5 s outlasts the kubelet's timeout of 10 s.
		waitPerRun = 20
		// Half of 1% of a CPU, as a divisor. That is the smallest quota that the kernel's default period allows.
		leastShare = 200
	)
	waited := d.current.Waited - d.earlier.Waited
	queued := waited > 0 && waited >= d.elapsed && waited >= waitPerRun*d.ran()
	// sched_info_arrive adds a wait up only when it ends, so the worst starvation shows none.
	alwaysRunnable := d.earlier.Runnable > 0 && d.current.Runnable > 0
	neverServed := alwaysRunnable && d.current.Ran > 0 && d.ran() < d.elapsed/leastShare
	if !queued && !neverServed {
		return ""
	}
	return fmt.Sprintf("is starved of CPU: it was runnable, but ran for only %s in %s",
		d.ran().Round(time.Millisecond), d.elapsed.Round(time.Millisecond))
}

// stall describes a kubelet that is blocked or idle, or is empty. A working one is never idle: its PLEG relists every second.
func (d daemonInterval) stall() string {
	for _, thread := range d.current.Blocked {
		if thread.In(d.earlier.Blocked) != nil {
			return "is blocked " + waitChannel(thread)
		}
	}
	if d.current.Ran > 0 && d.ran() == 0 {
		return "is using no CPU time at all"
	}
	return ""
}
