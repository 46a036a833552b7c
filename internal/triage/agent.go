package triage

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/message"
)

// agentWord is what an agent last wrote about a pod.
type agentWord struct {
	medium string
	reason api.Reason
	// moving is set by a condition that has turned False.
	moving      bool
	readable    bool
	message     message.Parsed
	first, last time.Time
}

func wordOfCondition(condition corev1.PodCondition) agentWord {
	word := agentWord{
		medium: "condition", reason: api.Reason(condition.Reason), moving: condition.Status == corev1.ConditionFalse,
		first: condition.LastTransitionTime.Time, last: Latest(condition.LastProbeTime.Time, condition.LastTransitionTime.Time),
	}
	word.message, word.readable = message.Parse(condition.Message)
	word.readable = word.moving || word.readable && condition.Status == corev1.ConditionTrue
	return word
}

func wordOfEvent(event Event) agentWord {
	word := agentWord{medium: "Event", reason: api.Reason(event.Reason), first: event.First, last: event.Last}
	word.message, word.readable = message.Parse(event.Message)
	return word
}

// agentWord prefers the condition. An Event counts when it is newer and has news,
// as it does for a pod that the agent must not, or may not, patch.
func (c podCase) agentWord() (word agentWord, spoke bool) {
	if condition := podCondition(c.pod, api.ConditionType); condition.Type != "" {
		word, spoke = wordOfCondition(condition), true
	}
	events := c.events[c.pod.UID]
	if i := slices.IndexFunc(events, func(e Event) bool { return e.FromAgent }); i >= 0 {
		event := wordOfEvent(events[i])
		newer := event.last.Truncate(time.Second).After(word.last) // a condition has whole seconds
		if newer && (word.stale(c.Clock) || event.reason != word.reason || event.message.Verdict != word.message.Verdict) {
			return event, true
		}
	}
	return word, spoke
}

// stale also holds for a time far in the future, which would otherwise never expire.
func (w agentWord) stale(clock Clock) bool { return clock.Now.Sub(w.last).Abs() > api.StaleAfter }

// doubt says why the agent's word cannot be used, and is empty if it can.
func (c podCase) doubt(w agentWord) string {
	reassures := w.moving || w.message.Verdict == api.Safe || w.message.Verdict == api.Leaky
	switch {
	case w.stale(c.Clock):
		return "it is stale"
	case !w.readable || !w.moving && catalogue.Lookup(w.reason).Blocker == api.BlockerNone:
		return "it is not in a form that agents write"
	case reassures && c.silence() != "":
		return "the node has gone silent"
	}
	return ""
}

func (w agentWord) setAside(clock Clock, doubt string) string {
	said := string(w.reason)
	switch {
	case w.moving:
		said = "that the pod was moving again"
	case w.readable:
		said += ": " + quote(w.message.Summary)
	}
	return fmt.Sprintf("The agent's %s of %s is set aside, because %s. It said %s", w.medium, clock.Relative(w.last), doubt, said)
}

func (c podCase) fromAgent(f *api.Finding, w agentWord) {
	if w.moving {
		f.Origin, f.Reason, f.Blocker = api.OriginAgent, api.Progressing, api.BlockerNone
		f.Summary = "The agent saw the teardown move again " + c.Clock.Relative(w.last)
		f.ForceDelete, _ = c.verdict()
		return
	}
	w.fill(f, c.Clock)
	if w.reason == api.APIServerFinalizerPending && len(c.pod.Finalizers) > 0 {
		f.Stage, f.Culprit = api.StageFinalizers, c.finalizerCulprit()
	}
}

func (w agentWord) fill(f *api.Finding, clock Clock) {
	f.Origin, f.Reason, f.Blocker = api.OriginAgent, w.reason, catalogue.Lookup(w.reason).Blocker
	f.Summary, f.ForceDelete = w.message.Summary, w.message.Verdict
	if f.Since.IsZero() || !w.first.IsZero() && w.first.Before(f.Since) {
		f.Since = w.first.UTC()
	}
	f.Evidence = append(f.Evidence, fmt.Sprintf("The agent last renewed its %s %s", w.medium, clock.Relative(w.last)))

	if next := w.message.Next; next.Action != "" {
		own := api.StepParams{catalogue.Namespace: f.Namespace, catalogue.Pod: f.Name, catalogue.UID: string(f.UID), catalogue.Node: f.Node}
		if rebuilt, _ := catalogue.Lookup(w.reason).Rebuild(next, own); rebuilt.Command != next.Command {
			f.Evidence = append(f.Evidence, "The message suggests a command that this version of the plugin does not know: "+quote(next.Command))
			next.Command = ""
		}
		f.NextSteps = append(f.NextSteps, next)
	}
	f.NextSteps = append(f.NextSteps, onNode("See all of the evidence and the further steps, which the agent also logs", "pastgrace check -o wide"))
}

// ghosts reports containers that outlived their pods, which only an Event can.
func (j judge) ghosts() []PodFinding {
	if j.scope.Selector != nil {
		return nil // their labels went with the object
	}
	stored := map[types.UID]bool{}
	for _, pod := range j.Pods {
		stored[pod.UID] = true
	}
	var findings []PodFinding
	for uid, events := range j.events {
		i := slices.IndexFunc(events, func(e Event) bool { return e.FromAgent && e.Reason == string(api.ContainersOutlivePod) })
		if i < 0 || stored[uid] {
			continue
		}
		event, word := events[i], wordOfEvent(events[i])
		if !word.readable || word.stale(j.Clock) || !j.scope.coversPlace(event.Pod.Namespace, event.Pod.Name, event.Node) {
			continue
		}
		finding := api.Finding{Kind: api.KindPod, Namespace: event.Pod.Namespace, Name: event.Pod.Name, UID: uid, Node: event.Node}
		word.fill(&finding, j.Clock)
		finding.Evidence = append(finding.Evidence, "An Event cannot be withdrawn, so the containers may have ended since")
		findings = append(findings, PodFinding{Finding: finding, Status: "Deleted"})
	}
	return findings
}
