package catalogue

import (
	"regexp"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/text"
)

// Template is a step whose command has placeholders, each written <name>.
type Template struct {
	ID      api.StepID
	Where   api.Place
	Action  string
	Command string
	// Raw does the same as Command without the plugin's guards.
	Raw string
	// Given is a value without which the step does not apply, although its command has no use for it.
	Given api.StepParam
	// Instead takes the step's place wherever it applies. It may have an Instead of its own.
	Instead *Template
}

func onNode(id api.StepID, action, command string) Template {
	return Template{ID: id, Where: api.OnNode, Action: action, Command: command}
}

func withKubectl(id api.StepID, action, command string) Template {
	return Template{ID: id, Where: api.OnWorkstation, Action: action, Command: command}
}

func (t Template) given(param api.StepParam) Template {
	t.Given = param
	return t
}

// riskMarker precedes what a step would lose, in its action.
const riskMarker = ". Risk: "

// risking marks a step that destroys data or lifts another component's protection. Such a step never comes first.
func (t Template) risking(loss string) Template {
	t.Action += riskMarker + loss
	return t
}

// IsRisky reports whether a step destroys data or lifts another component's protection.
func IsRisky(step api.Step) bool { return strings.Contains(step.Action, riskMarker) }

func (t Template) or(instead Template) Template {
	t.Instead = &instead
	return t
}

// withAlternatives lists each template, followed by those that may take its place.
func withAlternatives(templates []Template) (all []Template) {
	for _, template := range templates {
		for next := &template; next != nil; next = next.Instead {
			all = append(all, *next)
		}
	}
	return all
}

var placeholder = regexp.MustCompile(`<[a-z-]+>`)

func paramOf(placeholder string) api.StepParam {
	return api.StepParam(placeholder[1 : len(placeholder)-1])
}

// Fill builds the step, with each value quoted. It reports false if a value that the step is about is lacking. If only
// an optional one is, as a unit's name is on a host without systemd, the step keeps its advice and loses its command.
func (t Template) Fill(params api.StepParams) (step api.Step, applies bool) {
	step = api.Step{ID: t.ID, Where: t.Where, Action: t.Action}
	applies, runnable := t.Given == "" || params[t.Given] != "", true
	step.Command = placeholder.ReplaceAllStringFunc(t.Command, func(match string) string {
		name := paramOf(match)
		value := text.Clean(params[name])
		if value == "" {
			runnable, applies = false, applies && paramTypes[name].optional
			return ""
		}
		if step.Params == nil {
			step.Params = api.StepParams{}
		}
		step.Params[name] = value
		return text.ShellQuote(value)
	})
	if !runnable {
		step.Command = ""
	}
	return step, applies
}
