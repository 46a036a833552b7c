package reports

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Pod is what agents have written about one terminating pod.
type Pod struct {
	// Current is the statement that counts, or nil.
	Current *Statement
	// Ignored describes the invalid statements that outrank it.
	Ignored []string
	// LastKnown describes the diagnosis of an agent that has stopped reporting.
	LastKnown string

	pod   *corev1.Pod
	node  *Node
	clock cluster.Clock
	// reported is what the NodeReport says, valid or not.
	reported      *Statement
	eventsErrored bool
}

// PodOf validates the statements about a terminating pod, and chooses among them.
func PodOf(r cluster.Reader, pod *corev1.Pod) Pod {
	p := Pod{pod: pod, node: NodeOf(r, pod.Spec.NodeName), clock: r.Clock()}
	if pod.Spec.NodeName == "" {
		return p
	}
	ref := podRef(pod.Namespace, pod.Name, pod.UID)
	p.reported = p.node.reported(ref)
	events := agentEvents(r, pod.Namespace)
	p.eventsErrored = events.errored
	for _, s := range p.statements(events.byPod[ref]) {
		switch objection := p.objection(s); {
		case p.outdated(s):
			p.LastKnown = cmp.Or(p.LastKnown, s.describeLastKnown(p.clock))
		case objection != "" && p.Current == nil:
			p.Ignored = append(p.Ignored, s.describeIgnored(p.clock, objection))
		case objection == "" && (p.Current == nil || s.overrules(*p.Current)):
			p.Current = &s
		}
	}
	if p.Current != nil && p.unconfirmed(*p.Current) != "" {
		p.Current = new(p.Current.withoutReassurance(p.unconfirmed(*p.Current), p.clock))
	}
	return p
}

// statements lists what was written about the pod, in order of rank, less what the agent has since resolved.
func (p Pod) statements(events []*corev1.Event) []Statement {
	var statements []Statement
	if p.reported != nil {
		statements = append(statements, *p.reported)
	}
	if condition := cluster.PodCondition(p.pod, api.ConditionType); condition.Type != "" {
		statements = append(statements, conditionStatement(condition))
	}
	if event := values.Find(events, func(e *corev1.Event) bool {
		return fromAgentOn(p.node.Name, e) && e.Reason != api.ContainersStoppedReason && !p.clock.InFuture(cluster.LastSeen(e))
	}); event != nil {
		statements = append(statements, eventStatement(*event))
	}
	resolved := p.resolvedAt(statements)
	return slices.DeleteFunc(statements, func(s Statement) bool {
		if s.finding.Blocked() {
			return s.finding.ObservedAt.Before(resolved)
		}
		// Nothing renews or withdraws a refresh's statement that a pod is not stuck, so it expires.
		return s.medium == inReport && p.clock.Now.Sub(s.finding.ObservedAt) > cluster.DefaultStuckAfter
	})
}

// resolvedAt returns when the agent last found the pod not to be stuck: it said so, or left the pod out of a complete report.
func (p Pod) resolvedAt(statements []Statement) (at time.Time) {
	// A condition or an Event is dated when it is written, which is after the scan that dates a report.
	const writeDelay = 3 * time.Second
	if p.node.Report != nil && p.reported == nil && p.node.Status().Omitted == 0 {
		at = p.node.reportedAt().Add(-writeDelay)
	}
	for _, s := range statements {
		if !s.finding.Blocked() && s.wellFormed && !p.clock.InFuture(s.finding.ObservedAt) {
			at = values.Latest(at, s.finding.ObservedAt)
		}
	}
	return at
}

func (p Pod) sinceDelete(s Statement) bool {
	return lifecycle.SinceDelete(s.finding.ObservedAt, cluster.DeleteRequested(p.pod))
}

// outdated reports whether a statement is only the last that is known.
func (p Pod) outdated(s Statement) bool {
	return s.wellFormed && !p.clock.InFuture(s.finding.ObservedAt) && p.sinceDelete(s) && s.finding.Blocked() && p.node.stoppedReporting(s)
}

// objection says why a statement's diagnosis does not count, and is empty if it does.
func (p Pod) objection(s Statement) string {
	if objection := s.objection(p.clock); objection != "" {
		return objection
	}
	reassures := s.finding.ForceDelete.Reassures()
	switch {
	case !p.sinceDelete(s):
		return "it is older than the delete"
	case s.medium != inReport && reassures && p.node.MayBeUnreachable() && !p.node.AgentIsUp() &&
		catalogue.Lookup(s.finding.Reason).Reach != catalogue.WholeKubelet:
		// An agent that is up would name the kubelet.
		return "the node has become unreachable"
	case s.finding.Blocked(), s.medium == inReport && !reassures && !p.clock.Overdue(p.pod.DeletionTimestamp.Time):
		// That a pod is not stuck yet is no reassurance where the API says the same.
		return ""
	case s.medium == inCondition && cluster.GraceIsZero(p.pod) && len(p.pod.Finalizers) == 0:
		return "no agent can change the condition of a pod that has no grace period left"
	}
	return p.unconfirmed(s)
}

// unconfirmed says why a statement may not reassure, and is empty if it may.
func (p Pod) unconfirmed(s Statement) string {
	switch {
	case p.node.Refresh.Requested && !p.fresh(s):
		return "no refresh has confirmed it"
	case p.node.MayBeUnreachable() && (s.medium != inReport || !p.node.AgentIsUp()):
		return "the node has become unreachable"
	case p.node.ReadFailed(), p.eventsErrored, p.node.Coverage.Outcome == cluster.Forbidden:
		return "the node's latest state could not be read"
	case p.node.Object == nil && p.node.Coverage.Outcome != cluster.NotSaved:
		// A dump without any Node says nothing of this one.
		return "the node was not found"
	}
	return ""
}

// fresh reports whether a statement comes from the refresh. An answer can repeat an earlier finding while a daemon
// restarts, so its date counts too.
func (p Pod) fresh(s Statement) bool {
	const clockSlack = 3 * time.Second
	return s.medium == inReport && p.node.Refresh.Answered() && s.finding.ObservedAt.After(p.clock.Now.Add(-clockSlack))
}

// CheckRefreshed is clear only if the current statement is the node's own answer to a refresh.
func (p Pod) CheckRefreshed() api.Check {
	switch {
	case !p.node.Refresh.Answered():
		return api.Check{Detail: "The agent of " + p.node.Name + " has not answered a refresh"}
	case p.reported == nil:
		return api.Check{Detail: "The agent's answer has no finding for this pod"}
	case !p.fresh(*p.reported):
		return api.Check{Detail: "The agent's answer repeats an earlier finding"}
	case p.objection(*p.reported) != "":
		return api.Check{Detail: "The agent's answer is ignored, because " + p.objection(*p.reported)}
	case p.Current == nil:
		return api.Check{Detail: "The agent's answer was withdrawn"}
	case p.Current.medium != inReport:
		return api.Check{Detail: fmt.Sprintf("A later and more severe %s overrules the agent's answer", p.Current.medium)}
	}
	return api.Check{Result: api.Clear, Detail: "The agent of " + p.node.Name + " has just scanned this pod"}
}

// Gap says what a stuck pod's finding lacks for want of a NodeReport.
func (p Pod) Gap() []api.Unseen {
	if p.Current != nil && p.Current.medium == inReport {
		return nil
	}
	return p.node.reportGap(p.Current != nil)
}
