package triage

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/text"
)

const (
	quoteLimit = 400
	namesShown = 3
)

// Count words a number of things whose plural takes an s.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Timestamp words a time as the API does.
func Timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// Age words how long before the clock's time something was.
func (c Clock) Age(t time.Time) string { return duration.HumanDuration(c.Now.Sub(t).Abs()) }

// Relative words a time as "5m ago" or "in 5m".
func (c Clock) Relative(t time.Time) string {
	if t.After(c.Now) {
		return "in " + c.Age(t)
	}
	return c.Age(t) + " ago"
}

// Some words the first few of many names.
func Some(names []string) string {
	if len(names) <= namesShown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:namesShown], ", "), len(names)-namesShown)
}

func quote(words string) string {
	return "“" + text.Truncate(strings.TrimSpace(text.Clean(words)), quoteLimit) + "”"
}

// withKubectl and onNode make a step. Each word fills one %s of the command, quoted.
func withKubectl(action, command string, words ...string) api.Step {
	return newStep(api.OnWorkstation, action, command, words)
}

func onNode(action, command string, words ...string) api.Step {
	return newStep(api.OnNode, action, command, words)
}

func newStep(where api.Place, action, command string, words []string) api.Step {
	var filled strings.Builder
	for _, word := range words {
		before, after, _ := strings.Cut(command, "%s")
		filled.WriteString(before + text.ShellQuote(word))
		command = after
	}
	return api.Step{Where: where, Action: action, Command: filled.String() + command}
}

// clean strips control characters from a finding. JSON escapes only some of them.
func clean(f *api.Finding) {
	for _, words := range []*string{
		&f.Namespace, &f.Name, (*string)(&f.UID), &f.Node, &f.Phase, (*string)(&f.Reason), &f.Summary, &f.Culprit.Name,
	} {
		*words = text.Clean(*words)
	}
	for i, fact := range f.Evidence {
		f.Evidence[i] = text.Clean(fact)
	}
	for i, step := range f.NextSteps {
		f.NextSteps[i].Action = text.Clean(step.Action)
	}
	f.Unseen = cleanUnseen(f.Unseen)
}

func cleanUnseen(unseen []api.Unseen) []api.Unseen {
	var clean []api.Unseen
	for _, u := range unseen {
		clean = append(clean, api.Unseen{Source: api.Source(text.Clean(string(u.Source))), Why: text.Clean(u.Why)})
	}
	return clean
}
