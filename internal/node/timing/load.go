package timing

import (
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/values"
)

const (
	// turnLimit bounds, in units of --stuck-after, how long a pod may wait its turn. By default that is 5 min: two
	// attempts that each run into the kubelet's runtimeRequestTimeout, with time to spare.
	turnLimit = 10
	// Crowd is a backlog that no ordinary rollout makes: a tenth of a node's default 110 pods, as in a drain.
	Crowd = 10
	// loadMemory is how long, in units of --stuck-after, a sign of overload counts. It outlasts the clock that it excuses.
	loadMemory = 2
)

// recordLoad notes the signs of a runtime that has more work than it can do.
func (c *Clocks) recordLoad() {
	n := c.node
	if n.Current.Runtime.Failing() {
		c.history.RuntimeFailed = n.Now
	}
	earlier, current := values.OrZero(n.EarlierDaemons().Runtime), values.OrZero(n.Daemons.Runtime)
	if earlier.PID == 0 || earlier.PID != current.PID || n.Elapsed() <= 0 {
		return
	}
	// This is the mean length of the run queue, counting the runtime's own threads alone. At 1 it is saturated. Any
	// busy daemon gets there for a moment, so without a crowd to account for it the queue must be twice as long.
	queued := (current.Waited - earlier.Waited).Seconds() / n.Elapsed().Seconds()
	if queued > 2 || (queued >= 1 && c.backlog >= Crowd) {
		c.history.RuntimeStarved = n.Now
	}
}

// Overloaded reports whether the runtime has lately timed out or queued for a CPU.
func (c *Clocks) Overloaded() bool {
	return c.node.Now.Sub(values.Latest(c.history.RuntimeFailed, c.history.RuntimeStarved)) < loadMemory*c.node.StuckAfter
}

// OverloadExcuses reports whether overload may account for a slow or failed call about the pod. It cannot for one
// that was stuck before.
func (c *Clocks) OverloadExcuses(pod *teardown.Pod) bool {
	return c.Overloaded() && !c.history.Pods[pod.Object.UID].Stuck
}

// waitsItsTurn reports whether the node is busy with other pods, within turnLimit.
// A runtime that works on a crowd of them at once may finish none for a while.
func (p podClock) waitsItsTurn() bool {
	c := p.clocks
	othersAdvance := !c.ranOut(c.advanced)
	swamped := c.backlog >= Crowd && c.Overloaded()
	withinLimit := p.Now.Sub(p.ownStart()) < turnLimit*p.StuckAfter
	return (othersAdvance || swamped) && withinLimit && !p.history.Stuck
}
