// Package timing decides whether a pod is stuck yet. A pod is stuck once a clock has run for --stuck-after: its own,
// or that of a fault of the whole node. Start at allowances.go for what gives a pod more time.
package timing

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Clocks holds a node's clocks for one pass.
type Clocks struct {
	node    *teardown.Node
	oneShot bool
	history evidence.History
	// advanced is when any teardown on the node last moved.
	advanced time.Time
	// backlog counts the pods past their deadline whose containers the runtime has yet to stop.
	backlog int
	fault   *datedFault
}

// datedFault is a fault of the whole node, with the time at which its clock started.
type datedFault struct {
	since time.Time
	// certain says that the fault cannot have begun much before since.
	certain bool
}

// New brings the history up to date with the current sample. The onset is nil if the node as a whole has no fault.
func New(e evidence.Evidence, node *teardown.Node, pods []*teardown.Pod, onset *teardown.Onset) *Clocks {
	c := &Clocks{node: node, oneShot: e.OneShot, history: e.History}
	c.history.Pods = make(map[types.UID]evidence.PodHistory, len(pods))
	for _, pod := range pods {
		history, known := e.History.Pods[pod.Object.UID]
		if !known {
			history.FirstSeen = node.Now
		}
		history = recordProgress(pod, history)
		c.history.Pods[pod.Object.UID] = history
		c.history.Advanced = values.Latest(c.history.Advanced, history.Progressed)
		if pod.Terminating() && !pod.Mirror() {
			c.advanced = values.Latest(c.advanced, pod.LastExit())
			c.backlog += oneIf(node.Now.After(pod.Object.Delete.Deadline) && len(pod.RunningContainers()) > 0)
		}
	}
	c.advanced = values.Latest(c.advanced, c.history.Advanced, node.API.LastFinished)
	c.recordLoad()
	c.recordBacklog(pods)
	c.recordFault(values.OrZero(onset).Kind, len(e.History.Pods) > 0)
	if onset != nil {
		c.fault = c.date(*onset)
	}
	return c
}

// History goes into the next pass's evidence, once every pod has been evaluated.
func (c *Clocks) History() evidence.History { return c.history }

// ranOut reports whether a clock that started then has run out.
func (c *Clocks) ranOut(start time.Time) bool { return c.node.Now.Sub(start) >= c.node.StuckAfter }

func (c *Clocks) recordFault(kind evidence.FaultKind, wasWatching bool) {
	before := c.history.Fault.Kind
	if kind == before {
		return
	}
	// An outage shows only in thorough samples, which have the journal, so its absence from one is no recovery.
	if before != "" && before != evidence.FaultAPIServer {
		c.history.Recovered = c.node.Now
	}
	c.history.Fault = evidence.FaultHistory{}
	if kind != "" {
		c.history.Fault = evidence.FaultHistory{Kind: kind, FirstSeen: c.node.Now, Witnessed: wasWatching}
	}
}

func (c *Clocks) date(onset teardown.Onset) *datedFault {
	toleratedUntil := map[teardown.Excuse]time.Time{
		teardown.RuntimeWasAway:    c.history.RuntimeFailed,
		teardown.NodeJustRecovered: c.history.Recovered,
		teardown.PodsAdvance:       c.advanced,
	}
	notBefore := values.Latest(onset.NotBefore, toleratedUntil[onset.Excuse])
	since := onset.Since
	if firstSeen := c.history.Fault.FirstSeen; since.IsZero() || firstSeen.Before(since) {
		since = firstSeen
	}
	return &datedFault{
		since:   values.Latest(since, notBefore),
		certain: !onset.Since.IsZero() || c.history.Fault.Witnessed || !c.ranOut(notBefore),
	}
}
