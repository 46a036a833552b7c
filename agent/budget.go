package agent

import (
	"slices"
	"syscall"
	"time"

	"github.com/pastgrace/pastgrace/internal/values"
)

const (
	// cpuShare leaves room below a tenth of a core for a pass that costs more than the one before it.
	cpuShare = 1.0 / 13
	// sustainedShare spaces the passes evenly. It is lower, so that a burst and what follows it fit into one window.
	sustainedShare = 1.0 / 17
)

// cpuBudget keeps the agent's CPU time in any window under cpuShare. It delays passes and never slows one down, because a
// throttled pass would miss its deadlines.
type cpuBudget struct {
	window time.Duration
	// used returns the CPU time since the agent started, and charged is how much of that is in charges or has expired.
	used    func() time.Duration
	charged time.Duration
	charges []charge
	// repaid is when the charges so far will have been earned back at sustainedShare.
	repaid time.Time
}

type charge struct {
	at  time.Time
	cpu time.Duration
}

// charge records the CPU time since the last call, and returns it.
func (b *cpuBudget) charge() time.Duration {
	now, cpu := time.Now(), b.used()-b.charged
	b.charged += cpu
	debt := max(b.repaid.Sub(now), 0) + time.Duration(float64(cpu)/sustainedShare)
	b.repaid = now.Add(min(debt, b.window))
	b.charges = append(slices.DeleteFunc(b.charges, func(c charge) bool { return now.Sub(c.at) > b.window }), charge{now, cpu})
	return cpu
}

// waive leaves the CPU time since the last charge out of the budget.
func (b *cpuBudget) waive() { b.charged = b.used() }

// total is the CPU time that one window allows.
func (b *cpuBudget) total() time.Duration { return time.Duration(cpuShare * float64(b.window)) }

// allows returns when a pass of that cost may begin. One that exceeds the budget by itself waits for an empty window.
// A burst may use only a part of the budget, since the agent would otherwise be blind for the rest of the window.
func (b *cpuBudget) allows(cost time.Duration) time.Time {
	paced := b.repaid.Add(-b.window / 6)
	for _, c := range slices.Backward(b.charges) {
		if cost += c.cpu; cost > b.total() {
			return values.Latest(paced, c.at.Add(b.window))
		}
	}
	return paced
}

// cpuTime includes the programs that the agent has run, such as journalctl.
func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // it fails only for invalid arguments
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}
