package explain

import (
	"cmp"
	"fmt"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// This file decides whether an agent's diagnosis is current. trust.go decides whether its verdict may reassure.

// reportedAt returns when a node's agent last wrote its report, or zero.
func (q *Inquiry) reportedAt(n node) time.Time {
	if at := values.OrZero(q.report(n.name)).Status.ObservedAt; !q.Clock.InFuture(at) {
		return at
	}
	return time.Time{}
}

// lastHeartbeat returns when the kubelet was last heard from, or else when the node was marked unreachable.
func (n node) lastHeartbeat() time.Time {
	return cmp.Or(values.OrZero(n.lease).Renewed, n.ready.LastTransitionTime.Time)
}

// agentIsUp reports whether the agent has shown that the machine runs, at a time when the kubelet no longer did.
func (q *Inquiry) agentIsUp(n node) bool {
	switch {
	case n.gone:
		return false
	case q.Looks.Asked(n.name) && (q.Looks.Answered(n.name) || agentsFault(q.Looks[n.name])):
		return q.Looks.Answered(n.name)
	}
	missedHeartbeat := n.lastHeartbeat()
	if n.lease != nil {
		missedHeartbeat = missedHeartbeat.Add(n.lease.Period())
	}
	at := q.reportedAt(n)
	return at.After(missedHeartbeat) && q.Clock.Now.Sub(at) <= api.RenewalOverdueAfter
}

// stoppedReporting reports whether the agent that wrote a statement has missed its renewals. It owes them only while the
// node is unreachable or has a fault, and its first is due only once it has had time to notice that.
func (q *Inquiry) stoppedReporting(n node, s statement) bool {
	lastHeard := values.Latest(q.reportedAt(n), s.finding.ObservedAt)
	switch {
	case n.gone:
		return true
	case q.Looks.Answered(n.name):
		return false
	case n.mayBeSilent():
		lastHeard = values.Latest(lastHeard, values.OrZero(n.lease).Renewed)
	case values.OrZero(q.report(n.name)).Status.NodeProblem == "":
		return false
	}
	return q.Clock.Now.Sub(lastHeard) > api.RenewalOverdueAfter
}

// outdated reports whether a statement about the pod is only the last that is known.
func (c podCase) outdated(s statement) bool {
	sound := s.wellFormed && !c.Clock.InFuture(s.finding.ObservedAt) && lifecycle.SinceDelete(s.finding.ObservedAt, c.requested())
	return sound && s.finding.Blocked() && c.stoppedReporting(c.node, s)
}

// lastKnown leaves out the summary and the steps, whose PIDs and state may no longer hold.
func (q *Inquiry) lastKnown(s statement) string {
	diagnosis := string(s.finding.Reason)
	if culprit := s.finding.Culprit; culprit.Name != "" {
		diagnosis += fmt.Sprintf(" (%s %s)", culprit.Kind, words.DefuseReport(culprit.Name))
	}
	return fmt.Sprintf("Last known, from the agent's %s of %s: %s", s.medium, q.Clock.Relative(s.finding.ObservedAt), diagnosis)
}

func (c podCase) addLastKnown(r *Result) {
	if s := values.Find(c.statements(), c.outdated); s != nil {
		r.LastKnown = c.lastKnown(*s)
		r.Evidence = append(r.Evidence, r.LastKnown)
		r.Causes[0].Edges = append(r.Causes[0].Edges, reported(c.object.End(), c.node.end(), r.LastKnown))
	}
}

// reportAge words how long a node's agent has been quiet.
func (q *Inquiry) reportAge(n node) string {
	if at := q.reportedAt(n); !at.IsZero() {
		return "its agent's last report is " + q.Clock.Age(at) + " old"
	}
	return "no agent report is available for it"
}

// kubeletAloneIsDown words the state of a node whose agent is up while its kubelet is not.
func (q *Inquiry) kubeletAloneIsDown(n node) string {
	state := fmt.Sprintf("The kubelet of node %s sends no heartbeat, but the node's agent reported %s, so the machine is up",
		n.name, q.Clock.Relative(q.reportedAt(n)))
	if problem := values.OrZero(q.report(n.name)).Status.NodeProblem; problem != "" {
		state += ". " + words.DefuseReport(problem)
	}
	return state
}
