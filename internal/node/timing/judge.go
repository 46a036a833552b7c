package timing

import (
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Cause is what timing needs to know of a pod's cause.
type Cause struct {
	// Conclusive marks a sign of a fault of the pod's own. Without one, the pod gets every allowance.
	Conclusive bool
	// BehindNodeFault says that the node's fault, and not this cause, is what the pod waits for.
	BehindNodeFault bool
}

// Judgement says whether a pod is stuck.
type Judgement struct {
	Stuck bool
	// ByNodeFault says that the node's clock has decided that, and not the pod's own.
	ByNodeFault bool
	// Since is when the clock that counts started, or will start.
	Since time.Time
	// Allowance names what keeps a pod from being stuck.
	Allowance api.Allowance
	// Overdue is set once any of the pod's clocks has run out, so that it is worth a thorough look.
	Overdue bool
	// Unsettled marks evidence that is in flux: a daemon is restarting, or the cause has just gone.
	Unsettled bool
	// Cleared says that a pod without an object has left nothing to look for.
	Cleared bool
}

// WithinGrace reports whether the pod's containers still have time to stop.
func WithinGrace(pod *teardown.Pod, j Judgement) bool {
	return podClock{Pod: pod}.inGrace() && j.Since.After(pod.Now)
}

// Judge judges a terminating pod, and records the outcome in its history.
func (c *Clocks) Judge(pod *teardown.Pod, cause Cause) Judgement {
	p := podClock{pod, c.history.Pods[pod.Object.UID], c}
	if pod.Current.Thorough && c.fault == nil {
		if p.history.Explained && !cause.Conclusive {
			p.history.Relieved = pod.Now
		}
		p.history.Explained = cause.Conclusive && c.ranOut(p.ownStart())
	}
	j := p.judgeAlone(cause)
	if cause.BehindNodeFault {
		j = p.judgeBehindFault(cause, j)
	} else if outage := pod.API.OutageSince; !outage.IsZero() && c.ranOut(values.Latest(outage, pod.Requested())) {
		j.Overdue = true // whether the kubelet has the same outage shows only in a thorough sample
	}
	return c.record(p, j)
}

func (c *Clocks) record(p podClock, j Judgement) Judgement {
	if p.Current.Thorough {
		p.history.Stuck = j.Stuck || (p.history.Stuck && j.Unsettled)
	}
	c.history.Pods[p.Object.UID] = p.history
	if j.Stuck {
		j.Overdue, j.Allowance = true, ""
	}
	return j
}

func (p podClock) judgeAlone(cause Cause) Judgement {
	c := p.clocks
	j := Judgement{Since: p.ownStart(), Allowance: recentProgress}
	if p.inGrace() && j.Since.Equal(p.Object.Delete.Deadline) {
		j.Allowance = gracePeriod
	}
	j.Overdue = c.ranOut(j.Since)
	if !j.Overdue || cause.Conclusive {
		j.Stuck = j.Overdue
		return j
	}
	j.Since, j.Allowance = p.allowedStart()
	j.Stuck = c.ranOut(j.Since)
	if j.Stuck && p.waitsItsTurn() {
		j.Stuck, j.Allowance = false, busyNode
	}
	// The end of an outage restarts the clock, but is no progress.
	recovering := p.history.Stuck && !c.ranOut(values.Latest(c.history.Recovered, p.API.Returned))
	j.Unsettled = recovering || !c.ranOut(p.history.Relieved)
	return j
}

// judgeBehindFault runs the node's clock, which also runs during the grace period: nobody is there to end it.
func (p podClock) judgeBehindFault(cause Cause, alone Judgement) Judgement {
	fault := p.clocks.fault
	began := values.Latest(fault.since, p.Requested())
	switch {
	case p.clocks.ranOut(began):
		return Judgement{Stuck: true, ByNodeFault: true, Since: began}
	case alone.Overdue && !fault.certain: // it may be as old as the pod's own clock
		return Judgement{Stuck: true, ByNodeFault: true, Since: p.ownStart()}
	case alone.Stuck && cause.Conclusive:
		alone.Unsettled = true
		return alone
	}
	// The fault is too young to tell from a restart.
	j := Judgement{Since: alone.Since, Allowance: youngNodeFault, Overdue: alone.Overdue, Unsettled: true}
	if alone.Overdue || began.Before(alone.Since) {
		j.Since = began
	}
	return j
}
