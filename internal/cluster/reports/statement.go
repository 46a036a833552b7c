package reports

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/message"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// medium is where a statement was written.
type medium string

const (
	inReport    medium = "report"
	inCondition medium = "condition"
	inEvent     medium = "Event"
)

// Statement is what an agent, or someone who poses as one, has written about a pod.
type Statement struct {
	medium medium
	// finding holds as much as the medium carries. Its ObservedAt is the statement's date.
	finding api.Finding
	because string
	// wellFormed is false for what no agent would write.
	wellFormed bool
	// unconfirmed marks a statement whose reassuring verdict was withdrawn.
	unconfirmed bool
}

func podRef(namespace, name string, uid types.UID) cluster.Ref {
	return cluster.Ref{Kind: cluster.Pods.Kind, Namespace: namespace, Name: name, UID: uid}
}

// reported returns what the node's report says about a pod, or nil.
func (n *Node) reported(pod cluster.Ref) *Statement {
	finding := values.Find(n.Status().Findings, func(f api.Finding) bool { return podRef(f.Namespace, f.Name, f.UID) == pod })
	if finding == nil {
		return nil
	}
	return new(reportStatement(n.Report, *finding))
}

// reportStatement derives the finding's verdict again from its checks, and its blocker from its reason.
func reportStatement(report *cluster.Report, f api.Finding) Statement {
	entry, claimed := catalogue.Lookup(f.Reason), f.ForceDelete
	ownNode := f.Node == "" || f.Node == report.Name
	f.Node, f.Blocker, f.ObservedAt = report.Name, entry.Blocker, cmp.Or(f.ObservedAt, report.Status.ObservedAt).UTC()
	f.ForceDelete = f.Safety.Verdict(false)
	if !slices.Contains(api.Verdicts(), claimed) {
		claimed = api.Unknown
	}
	if claimed != api.Ineffective && claimed.GraverThan(f.ForceDelete) {
		f.ForceDelete = claimed
	}
	deciding, _ := f.Safety.Deciding()
	return Statement{medium: inReport, finding: f, because: text.DefuseReport(deciding.Detail), wellFormed: ownNode && agentsGive(entry)}
}

func conditionStatement(condition corev1.PodCondition) Statement {
	since := condition.LastTransitionTime.Time
	s := messageStatement(inCondition, condition.Reason, condition.Message, since, cmp.Or(condition.LastProbeTime.Time, since))
	if condition.Status == corev1.ConditionFalse {
		progressing := api.Finding{Reason: api.Progressing, Blocker: api.BlockerNone, ObservedAt: s.finding.ObservedAt}
		return Statement{medium: inCondition, finding: progressing, wellFormed: true}
	}
	s.wellFormed = s.wellFormed && condition.Status == corev1.ConditionTrue
	return s
}

func eventStatement(event *corev1.Event) Statement {
	return messageStatement(inEvent, event.Reason, event.Message, cluster.FirstSeen(event), cluster.LastSeen(event))
}

func messageStatement(medium medium, reason, note string, first, last time.Time) Statement {
	parsed, readable := message.Parse(note)
	entry := catalogue.Lookup(api.Reason(reason))
	s := Statement{
		medium: medium, because: text.Defuse(parsed.Because), wellFormed: readable && agentsGive(entry) && entry.Blocker != api.BlockerNone,
		finding: api.Finding{
			Reason: entry.Reason, Blocker: entry.Blocker, Summary: text.Defuse(parsed.Summary), ForceDelete: parsed.Verdict,
			Since: first.UTC(), ObservedAt: last.UTC(),
		},
	}
	if parsed.Next.Action != "" {
		s.finding.NextSteps = []api.Step{parsed.Next}
	}
	return s
}

var reasonShape = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,127}$`)

// agentsGive reports whether an agent, of this release or a later one, can give a reason.
func agentsGive(entry catalogue.Entry) bool {
	return reasonShape.MatchString(string(entry.Reason)) && !entry.PluginOnly
}

// overrules reports whether a statement is both later and more severe than one that outranks it. An agent may be able to
// write one medium and not another.
func (s Statement) overrules(higher Statement) bool {
	// Only an Event has fractions of a second.
	later := s.finding.ObservedAt.Truncate(time.Second).After(higher.finding.ObservedAt)
	moreSevere := !higher.finding.Blocked() || s.finding.ForceDelete.GraverThan(higher.finding.ForceDelete)
	return later && moreSevere && s.finding.Blocked()
}

// objection says why a statement is invalid whatever the state of its pod. It is empty if there is none.
func (s Statement) objection(clock cluster.Clock) string {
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

// withoutReassurance keeps a statement's diagnosis, and makes its verdict unknown unless that is unsafe.
func (s Statement) withoutReassurance(why string, clock cluster.Clock) Statement {
	f := &s.finding
	if !f.ForceDelete.Reassures() {
		return s
	}
	s.because, s.unconfirmed = fmt.Sprintf("the agent last scanned the node %s, and %s", clock.Relative(f.ObservedAt), why), true
	f.ForceDelete, f.Safety = api.Unknown, slices.Clone(f.Safety)
	for i, check := range f.Safety {
		if check.Result == api.Clear {
			f.Safety[i].Result, f.Safety[i].Detail = api.NotSeen, s.because
		}
	}
	return s
}

func (s Statement) describeIgnored(clock cluster.Clock, objection string) string {
	said, date := text.NameOrQuote(string(s.finding.Reason)), "no date"
	switch {
	case s.wellFormed && !s.finding.Blocked():
		said = "that the pod was not stuck"
	case s.wellFormed:
		said += ": " + text.Quote(s.finding.Summary)
	}
	if !s.finding.ObservedAt.IsZero() {
		date = clock.Relative(s.finding.ObservedAt)
	}
	return fmt.Sprintf("The agent's %s of %s is ignored, because %s. It said %s", s.medium, date, objection, said)
}

// describeLastKnown leaves out the summary and the steps, whose PIDs and state may no longer hold.
func (s Statement) describeLastKnown(clock cluster.Clock) string {
	diagnosis := string(s.finding.Reason)
	if culprit := s.finding.Culprit; culprit.Name != "" {
		diagnosis += text.DefuseReport(fmt.Sprintf(" (%s %s)", culprit.Kind, culprit.Name))
	}
	return fmt.Sprintf("Last known, from the agent's %s of %s: %s", s.medium, clock.Relative(s.finding.ObservedAt), diagnosis)
}
