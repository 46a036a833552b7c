package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// What an agent writes to the cluster, and what its readers rely on.
const (
	// ConditionType is the agent's one pod condition.
	ConditionType = "pastgrace/TerminationBlocked"
	// RefreshEvery is how often an unchanged condition's lastProbeTime and an
	// unchanged Event's series are renewed.
	RefreshEvery = 10 * time.Minute
	// StaleAfter is the age past which readers stop trusting either.
	StaleAfter = 15 * time.Minute
	// MessageLimit is the API server's limit on an Event's note, in bytes.
	MessageLimit = 1024

	// EventController is the reportingController of the agent's Events.
	EventController = "pastgrace/agent"
	// NodeEventNamespace holds the Events that a pod cannot take, because it is
	// gone or its namespace is terminating. They regard the Node, and there is
	// one for each namespace, reason and verdict. The first such pod is the
	// Event's related object and the subject of its message.
	NodeEventNamespace = "kube-system"
)

const (
	verdictPrefix = "Force delete: "
	nextPrefix    = " Next: "
	nextStepLimit = 400
)

// Message words a finding for the condition and the Event. The verdict leads,
// so that neither a cut nor quoted text can change it.
func (f Finding) Message() string {
	head := fmt.Sprintf("%s%s. ", verdictPrefix, f.ForceDelete)
	next := ""
	if len(f.NextSteps) > 0 {
		step := f.NextSteps[0]
		if len(step.String()) > nextStepLimit {
			step.Command = "" // half a command is worse than none
		}
		next = nextPrefix + Truncate(Clean(step.String()), nextStepLimit)
	}
	// Quoted text must not pass itself off as the next step.
	summary := strings.ReplaceAll(Clean(f.Summary), nextPrefix, " next: ")
	summary = Truncate(strings.TrimSuffix(summary, "."), MessageLimit-len(head)-len(next)-len("."))
	return head + summary + "." + next
}

// String words the step on one line, with where it runs.
func (s Step) String() string {
	text := s.Action + s.Where.suffix()
	if s.Command != "" {
		text += ": " + s.Command
	}
	return text
}

func (p Place) suffix() string {
	if p == OnNode {
		return " (on the node)"
	}
	return " (from a workstation)"
}

// ParsedMessage is what can be read back from a condition or an Event.
type ParsedMessage struct {
	Verdict Verdict
	Summary string
	// Next is the zero Step when the message names none.
	Next Step
}

// ParseMessage undoes Finding.Message. It reports false for text in any other form.
func ParseMessage(message string) (ParsedMessage, bool) {
	rest, hasPrefix := strings.CutPrefix(Clean(message), verdictPrefix)
	verdict, rest, _ := strings.Cut(rest, ". ")
	if !hasPrefix || !slices.Contains(Verdicts(), Verdict(verdict)) {
		return ParsedMessage{}, false
	}
	summary, next, _ := strings.Cut(rest, nextPrefix)
	parsed := ParsedMessage{Verdict: Verdict(verdict), Summary: strings.TrimSuffix(summary, ".")}
	for _, place := range []Place{OnNode, OnWorkstation} {
		if action, command, found := strings.Cut(next, place.suffix()); found {
			parsed.Next = Step{place, action, strings.TrimPrefix(command, ": ")}
			break
		}
	}
	return parsed, true
}
