package timing

import (
	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/values"
)

const (
	// queueLimit bounds, in units of --stuck-after, how long a pod may be queued before it counts as stuck. By default that is 5 min: two
	// attempts that each run into the kubelet's runtimeRequestTimeout, with time to spare.
	queueLimit = 10
	// Crowd is a backlog larger than an ordinary rollout makes: a tenth of a node's default 110 pods, as in a drain.
	Crowd = 10
	// loadMemory is how long, in units of --stuck-after, a sign of overload counts. It is longer than the timeout that it extends.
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
	// busy daemon gets there for a moment, so without many pods to explain it the queue must be twice as long.
	queued := (current.Waited - earlier.Waited).Seconds() / n.Elapsed().Seconds()
	if queued > 2 || (queued >= 1 && c.backlog >= Crowd) {
		c.history.RuntimeStarved = n.Now
	}
}

// recordBacklog follows the pods that wait for the runtime. They are a backlog once there are many, and for as
// long as the runtime is seen to work on them: some move on, or it queues for a CPU. Pods that all stand still on an
// idle runtime have a fault in common instead.
func (c *Clocks) recordBacklog(pods []*teardown.Pod) {
	n, before := c.node, c.history.Backlog
	waiting, moved := 0, false
	for _, pod := range pods {
		if !pod.Terminating() || pod.Mirror() || !c.ranOut(pod.Object.Delete.Deadline) {
			continue
		}
		waiting += oneIf(pod.Stage == api.StageContainers || pod.Stage == api.StageSandbox)
		moved = moved || c.history.Pods[pod.Object.UID].Progressed.Equal(n.Now)
	}
	works := moved || waiting < before.Pods || c.history.RuntimeStarved.Equal(n.Now)
	if works && (waiting >= Crowd || c.backlogged()) {
		c.history.Backlog.Worked = n.Now
	}
	c.history.Backlog.Pods = waiting
}

func (c *Clocks) backlogged() bool {
	return c.node.Now.Sub(c.history.Backlog.Worked) < loadMemory*c.node.StuckAfter
}

// BacklogOf returns the length of the backlog in which a pod waits, or 0. A pod that was stuck before is in none.
func (c *Clocks) BacklogOf(pod *teardown.Pod) int {
	if history := c.history.Pods[pod.Object.UID]; !c.backlogged() || (history.Stuck && !history.Queued) {
		return 0
	}
	return c.history.Backlog.Pods
}

// Overloaded reports whether the runtime has recently timed out or been short of CPU.
func (c *Clocks) Overloaded() bool {
	return c.node.Now.Sub(values.Latest(c.history.RuntimeFailed, c.history.RuntimeStarved)) < loadMemory*c.node.StuckAfter
}

// OverloadMayExplain reports whether overload may account for a slow or failed call about the pod. It cannot for one
// that was stuck before.
func (c *Clocks) OverloadMayExplain(pod *teardown.Pod) bool {
	history := c.history.Pods[pod.Object.UID]
	return c.Overloaded() && (!history.Stuck || (history.Queued && c.backlogged()))
}

// isQueued reports whether the node is busy with other pods, within queueLimit.
// A runtime that works on many of them at once may finish none for a while.
func (p podClock) isQueued() bool {
	c := p.clocks
	othersAdvance := !c.ranOut(c.advanced)
	saturated := c.backlog >= Crowd && c.Overloaded()
	withinLimit := p.Now.Sub(p.ownStart()) < queueLimit*p.StuckAfter
	return (othersAdvance || saturated) && withinLimit && !p.history.Stuck
}
