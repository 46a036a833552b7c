package explain

import (
	"cmp"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/message"
)

// medium is where a statement was written.
type medium string

const (
	inReport    medium = "report"
	inCondition medium = "condition"
	inEvent     medium = "Event"
)

// statement is what an agent, or someone who writes as one, has said about a pod. trust.go decides whether it counts.
type statement struct {
	medium medium
	// finding holds as much as the medium carries. Its ObservedAt is the statement's date.
	finding api.Finding
	because string
	// wellFormed is false for what no agent would write.
	wellFormed bool
	// unconfirmed marks a statement whose reassuring verdict was withdrawn.
	unconfirmed bool
}

func conditionStatement(condition corev1.PodCondition) statement {
	since := condition.LastTransitionTime.Time
	s := messageStatement(inCondition, condition.Reason, condition.Message, since, cmp.Or(condition.LastProbeTime.Time, since))
	switch condition.Status {
	case corev1.ConditionTrue:
	case corev1.ConditionFalse:
		moving := api.Finding{Reason: api.Progressing, Blocker: api.BlockerNone, ObservedAt: s.finding.ObservedAt}
		return statement{medium: inCondition, finding: moving, wellFormed: true}
	default:
		s.wellFormed = false
	}
	return s
}

func eventStatement(event *corev1.Event) statement {
	return messageStatement(inEvent, event.Reason, event.Message, cluster.FirstSeen(event), cluster.LastSeen(event))
}

func messageStatement(medium medium, reason, note string, first, last time.Time) statement {
	parsed, readable := message.Parse(note)
	entry := catalogue.Lookup(api.Reason(reason))
	s := statement{
		medium: medium, because: words.Defuse(parsed.Because), wellFormed: readable && agentsGive(entry) && entry.Blocker != api.BlockerNone,
		finding: api.Finding{
			Reason: entry.Reason, Blocker: entry.Blocker, Summary: words.Defuse(parsed.Summary), ForceDelete: parsed.Verdict,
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

// reasonOrQuote keeps free text in a reason from passing for our own words.
func reasonOrQuote(reason string) string {
	if reasonShape.MatchString(reason) {
		return reason
	}
	return words.Quote(reason)
}

// overrules reports whether a statement is both later and graver than one that outranks it. An agent may be able to
// write one medium and not another.
func (s statement) overrules(higher statement) bool {
	// Only an Event has fractions of a second.
	later := s.finding.ObservedAt.Truncate(time.Second).After(higher.finding.ObservedAt)
	graver := !higher.finding.Blocked() || s.finding.ForceDelete.GraverThan(higher.finding.ForceDelete)
	return later && graver && s.finding.Blocked()
}
