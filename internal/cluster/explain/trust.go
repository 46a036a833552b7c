package explain

import (
	"fmt"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
)

// statements lists what was said about the pod, in order of rank. A pod without a node has no agent.
func (c podCase) statements() []statement {
	if c.node.name == "" {
		return nil
	}
	var statements []statement
	if s, listed := c.reported(c.node.name, c.identity()); listed && !s.lapsed(c.Clock) {
		statements = append(statements, s)
	}
	if condition := cluster.PodCondition(c.pod, api.ConditionType); condition.Type != "" {
		statements = append(statements, conditionStatement(condition))
	}
	for _, event := range c.podEvents() {
		if fromAgentOn(c.node.name, event) && event.Reason != api.ContainersStoppedReason && !c.Clock.InFuture(cluster.LastSeen(event)) {
			return append(statements, eventStatement(event))
		}
	}
	return statements
}

// believe chooses the statement that counts, if any does, and words those that outrank it and are set aside.
func (c podCase) believe() (believed *statement, setAside []string) {
	for _, s := range c.statements() {
		switch doubt := c.doubt(s); {
		case doubt != "" && believed == nil:
			setAside = append(setAside, s.setAside(c.Clock, doubt))
		case doubt == "" && (believed == nil || s.overrules(*believed)):
			believed = &s
		}
	}
	return believed, setAside
}

// doubt says why a statement does not count, and is empty if it does.
func (c podCase) doubt(s statement) string {
	if doubt := s.doubt(c.Clock); doubt != "" {
		return doubt
	}
	switch {
	case !lifecycle.SinceDelete(s.finding.ObservedAt, c.requested()):
		return "it is older than the delete"
	case !s.reassures(), s.medium == inReport && !s.finding.ForceDelete.Reassures() && !c.overdue(c.object.Deadline):
		// That a pod is not stuck yet is no reassurance where the API says the same.
		return ""
	case c.Looks.Asked(c.node.name) && !c.fresh(s):
		return "no fresh look has confirmed it"
	case c.node.mayBeSilent():
		return "the node has gone silent"
	case c.nodeMayBeMissing():
		return "the node was not found"
	case s.medium == inCondition && !s.finding.Blocked() && c.graceIsZero() && len(c.pod.Finalizers) == 0:
		return "no agent can change the condition of a pod that has no grace left"
	}
	return ""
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
