package timing

import (
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Cause is what timing needs to know of a pod's cause.
type Cause struct {
	// Conclusive marks evidence of a fault in this pod. Without it, the pod gets every allowance.
	Conclusive bool
	// BehindNodeFault says that the node's fault, and not this cause, is what the pod waits for.
	BehindNodeFault bool
}

// Evaluation says whether a pod is stuck.
type Evaluation struct {
	Stuck bool
	// ByNodeFault says that the node's clock has decided that, and not the pod's own.
	ByNodeFault bool
	// Since is when the clock that counts started, or will start.
	Since time.Time
	// Allowance names what keeps a pod from being stuck.
	Allowance api.Allowance
	// Overdue is set once any of the pod's clocks has run out, so that it is worth a thorough scan.
	Overdue bool
	// Unsettled marks evidence that is in flux: a daemon is restarting, or the cause has just gone.
	Unsettled bool
	// Cleared says that a pod without an object has left nothing to look for.
	Cleared bool
}

// WithinGrace reports whether the pod's containers still have time to stop.
func WithinGrace(pod *teardown.Pod, result Evaluation) bool {
	return podClock{Pod: pod}.inGrace() && result.Since.After(pod.Now)
}

// Evaluate decides whether a terminating pod is stuck, and records the outcome in its history.
func (c *Clocks) Evaluate(pod *teardown.Pod, cause Cause) Evaluation {
	p := podClock{pod, c.history.Pods[pod.Object.UID], c}
	if pod.Current.Thorough && c.fault == nil {
		if p.history.Explained && !cause.Conclusive {
			p.history.Relieved = pod.Now
		}
		p.history.Explained = cause.Conclusive && c.ranOut(p.ownStart())
	}
	result := p.evaluateAlone(cause)
	if cause.BehindNodeFault {
		result = p.evaluateBehindFault(cause, result)
	} else if outage := pod.API.OutageSince; !outage.IsZero() && c.ranOut(values.Latest(outage, pod.Requested())) {
		result.Overdue = true // whether the kubelet has the same outage shows only in a thorough sample
	}
	inBacklog := c.history.Backlog.Pods >= Crowd || c.backlogged()
	p.history.Queued = inBacklog && !cause.Conclusive && (p.history.Queued || !p.history.Stuck)
	return c.record(p, result)
}

func (c *Clocks) record(p podClock, result Evaluation) Evaluation {
	if p.Current.Thorough {
		p.history.Stuck = result.Stuck || (p.history.Stuck && result.Unsettled)
	}
	c.history.Pods[p.Object.UID] = p.history
	if result.Stuck {
		result.Overdue, result.Allowance = true, ""
	}
	return result
}

func (p podClock) evaluateAlone(cause Cause) Evaluation {
	c := p.clocks
	result := Evaluation{Since: p.ownStart(), Allowance: recentProgress}
	if p.inGrace() && result.Since.Equal(p.Object.Delete.Deadline) {
		result.Allowance = gracePeriod
	}
	result.Overdue = c.ranOut(result.Since)
	if !result.Overdue || cause.Conclusive {
		result.Stuck = result.Overdue
		return result
	}
	result.Since, result.Allowance = p.allowedStart()
	result.Stuck = c.ranOut(result.Since)
	if result.Stuck && p.isQueued() {
		result.Stuck, result.Allowance = false, busyNode
	}
	// The end of an outage restarts the clock, but is no progress.
	recovering := p.history.Stuck && !c.ranOut(values.Latest(c.history.Recovered, p.API.Returned))
	result.Unsettled = recovering || !c.ranOut(p.history.Relieved)
	return result
}

// evaluateBehindFault runs the node's clock, which also runs during the grace period: nothing would stop the pod at its end.
func (p podClock) evaluateBehindFault(cause Cause, alone Evaluation) Evaluation {
	fault := p.clocks.fault
	began := values.Latest(fault.since, p.Requested())
	switch {
	case p.clocks.ranOut(began):
		return Evaluation{Stuck: true, ByNodeFault: true, Since: began}
	case alone.Overdue && !fault.certain: // it may be as old as the pod's own clock
		return Evaluation{Stuck: true, ByNodeFault: true, Since: p.ownStart()}
	case alone.Stuck && cause.Conclusive:
		alone.Unsettled = true
		return alone
	}
	// The fault is too recent to distinguish from a restart.
	result := Evaluation{Since: alone.Since, Allowance: youngNodeFault, Overdue: alone.Overdue, Unsettled: true}
	if alone.Overdue || began.Before(alone.Since) {
		result.Since = began
	}
	return result
}
