package explain

import (
	"fmt"
	"slices"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// statements lists what was said about the pod, in order of rank, less what the agent has since resolved. A pod without a
// node has no agent.
func (c podCase) statements() []statement {
	if c.node.name == "" {
		return nil
	}
	var statements []statement
	if s, listed := c.reported(c.node.name, c.identity()); listed {
		statements = append(statements, s)
	}
	if condition := cluster.PodCondition(c.pod, api.ConditionType); condition.Type != "" {
		statements = append(statements, conditionStatement(condition))
	}
	for _, event := range c.podEvents() {
		if fromAgentOn(c.node.name, event) && event.Reason != api.ContainersStoppedReason && !c.Clock.InFuture(cluster.LastSeen(event)) {
			statements = append(statements, eventStatement(event))
			break
		}
	}
	resolved := c.resolvedAt(statements)
	return slices.DeleteFunc(statements, func(s statement) bool {
		return (s.medium == inReport && s.lapsed(c.Clock)) || (s.finding.Blocked() && s.finding.ObservedAt.Before(resolved))
	})
}

// resolvedAt returns when the agent last found the pod not to be stuck: it said so, or left the pod out of a complete report.
func (c podCase) resolvedAt(statements []statement) (at time.Time) {
	// A condition or an Event is dated when it is written, which is after the scan that a report is dated by.
	const writeDelay = 3 * time.Second
	_, listed := c.reported(c.node.name, c.identity())
	if report := c.report(c.node.name); report != nil && !listed && report.Status.Omitted == 0 && !c.Clock.InFuture(report.Status.ObservedAt) {
		at = report.Status.ObservedAt.Add(-writeDelay)
	}
	for _, s := range statements {
		if !s.finding.Blocked() && s.wellFormed && !c.Clock.InFuture(s.finding.ObservedAt) {
			at = values.Latest(at, s.finding.ObservedAt)
		}
	}
	return at
}

// believe chooses the statement that counts, if any does, and words those that outrank it and are set aside.
func (c podCase) believe() (believed *statement, setAside []string) {
	for _, s := range c.statements() {
		switch doubt := c.doubt(s); {
		case c.outdated(s):
		case doubt != "" && believed == nil:
			setAside = append(setAside, s.setAside(c.Clock, doubt))
		case doubt == "" && (believed == nil || s.overrules(*believed)):
			believed = &s
		}
	}
	if believed != nil {
		if why := c.unconfirmed(*believed); why != "" {
			believed = new(believed.withoutReassurance(why, c.Clock))
		}
	}
	return believed, setAside
}

// doubt says why a statement's diagnosis does not count, and is empty if it does.
func (c podCase) doubt(s statement) string {
	if doubt := s.doubt(c.Clock); doubt != "" {
		return doubt
	}
	switch {
	case !lifecycle.SinceDelete(s.finding.ObservedAt, c.requested()):
		return "it is older than the delete"
	case s.medium != inReport && s.finding.ForceDelete.Reassures() && c.node.mayBeSilent() && !c.agentIsUp(c.node) &&
		catalogue.Lookup(s.finding.Reason).Reach != catalogue.WholeKubelet:
		// An agent that is up would name the kubelet.
		return "the node has become unreachable"
	case s.finding.Blocked(), s.medium == inReport && !s.finding.ForceDelete.Reassures() && !c.overdue(c.object.Deadline):
		// That a pod is not stuck yet is no reassurance where the API says the same.
		return ""
	case s.medium == inCondition && c.graceIsZero() && len(c.pod.Finalizers) == 0:
		return "no agent can change the condition of a pod that has no grace left"
	}
	return c.unconfirmed(s)
}

// unconfirmed says why a statement may not reassure, and is empty if it may.
func (c podCase) unconfirmed(s statement) string {
	switch {
	case c.Looks.Asked(c.node.name) && !c.fresh(s):
		return "no refresh has confirmed it"
	case c.node.mayBeSilent() && (s.medium != inReport || !c.agentIsUp(c.node)):
		return "the node has become unreachable"
	case c.nodeMayBeMissing():
		return "the node was not found"
	}
	return ""
}

// withoutReassurance keeps a statement's diagnosis, and makes its verdict unknown unless that is unsafe.
func (s statement) withoutReassurance(why string, clock cluster.Clock) statement {
	f := &s.finding
	if !f.ForceDelete.Reassures() {
		return s
	}
	s.because = fmt.Sprintf("the agent last saw the node %s, and %s", clock.Relative(f.ObservedAt), why)
	f.ForceDelete, f.Safety = api.Unknown, slices.Clone(f.Safety)
	for i, check := range f.Safety {
		if check.Result == api.Clear {
			f.Safety[i].Result, f.Safety[i].Detail = api.NotSeen, s.because
		}
	}
	s.unconfirmed = true
	return s
}

// nodeMayBeMissing is false where no Node at all may be read or was saved, since that says nothing of this one.
func (c podCase) nodeMayBeMissing() bool {
	outcome := c.Outcome(nodeQuery(c.node.name))
	closed := slices.Contains([]cluster.Outcome{cluster.Forbidden, cluster.NotSaved}, outcome) && !c.anyNode()
	return c.node.object == nil && !closed
}

// lapsed reports whether a look's word that a pod is not stuck has run out. Nothing renews or withdraws it.
func (s statement) lapsed(clock cluster.Clock) bool {
	return !s.finding.Blocked() && clock.Now.Sub(s.finding.ObservedAt) > cluster.DefaultStuckAfter
}

// doubt holds the objections that need no knowledge of the pod.
func (s statement) doubt(clock cluster.Clock) string {
	switch {
	case clock.InFuture(s.finding.ObservedAt):
		return "it is dated in the future"
	case clock.Now.Sub(s.finding.ObservedAt) > api.StaleAfter:
		return "it is stale"
	case !s.wellFormed:
		return "it is not in a form that agents write"
	}
	return ""
}

func (s statement) setAside(clock cluster.Clock, doubt string) string {
	said := reasonOrQuote(string(s.finding.Reason))
	switch {
	case s.wellFormed && !s.finding.Blocked():
		said = "that the pod was not stuck"
	case s.wellFormed:
		said += ": " + words.Quote(s.finding.Summary)
	}
	date := "no date"
	if !s.finding.ObservedAt.IsZero() {
		date = clock.Relative(s.finding.ObservedAt)
	}
	return fmt.Sprintf("The agent's %s of %s is set aside, because %s. It said %s", s.medium, date, doubt, said)
}
