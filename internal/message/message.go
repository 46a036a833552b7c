// Package message formats a finding as the one-line message of a condition or an Event, and parses that message. The agent
// and the plugin share it, so that the format is defined once.
package message

import (
	"fmt"
	"slices"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/text"
)

const (
	verdictPrefix = "Force delete: "
	becausePrefix = " Because: "
	nextPrefix    = " Next: "
	// These leave the summary at least a third of api.MessageLimit.
	becauseLimit  = 240
	nextStepLimit = 400
)

// escape keeps quoted text from being parsed as another part of the message.
var escape = strings.NewReplacer(strings.TrimSpace(becausePrefix), "because:", strings.TrimSpace(nextPrefix), "next:")

// Format puts the verdict first, so that neither truncation nor quoted text can change it.
func Format(f api.Finding) string {
	head, tail := fmt.Sprintf("%s%s. ", verdictPrefix, f.ForceDelete), ""
	if deciding, decided := f.Safety.Deciding(); decided {
		tail = becausePrefix + sentence(deciding.Detail, becauseLimit)
	}
	if len(f.NextSteps) > 0 {
		step := f.NextSteps[0]
		if len(text.Clean(step.String())) > nextStepLimit {
			step.Command = "" // a truncated command is worse than none
		}
		tail += nextPrefix + text.Truncate(text.Clean(step.String()), nextStepLimit)
	}
	return head + sentence(f.Summary, api.MessageLimit-len(head)-len(tail)) + tail
}

func sentence(s string, limit int) string {
	return text.Truncate(strings.TrimSuffix(escape.Replace(text.Clean(s)), "."), limit-len(".")) + "."
}

// Parsed is the content of a condition or an Event. It is only as trustworthy as its writer.
type Parsed struct {
	Verdict api.Verdict
	Summary string
	// Because is the detail of the deciding check, if the message has one.
	Because string
	// Next is the zero Step when the message names none.
	Next api.Step
}

// Parse is the inverse of Format. It reports false for text in any other form.
func Parse(message string) (Parsed, bool) {
	rest, hasPrefix := strings.CutPrefix(text.Clean(message), verdictPrefix)
	verdict, rest, _ := strings.Cut(rest, ". ")
	if !hasPrefix || !slices.Contains(api.Verdicts(), api.Verdict(verdict)) {
		return Parsed{}, false
	}
	rest, next, _ := strings.Cut(rest, nextPrefix)
	summary, because, _ := strings.Cut(rest, becausePrefix)
	parsed := Parsed{Verdict: api.Verdict(verdict), Summary: strings.TrimSuffix(summary, "."), Because: strings.TrimSuffix(because, ".")}
	for _, place := range []api.Place{api.OnNode, api.OnWorkstation} {
		if action, command, found := strings.Cut(next, " "+place.Phrase()); found {
			parsed.Next = api.Step{Where: place, Action: action, Command: strings.TrimPrefix(command, ": ")}
			break
		}
	}
	return parsed, true
}
