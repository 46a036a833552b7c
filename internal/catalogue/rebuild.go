package catalogue

import (
	"maps"
	"regexp"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Rebuild makes anew a step that another program has written, because people paste steps into a root shell. The step
// must be one of the reason's, or of a root cause. It is known by its ID or, where it comes from a message and has none, by its action.
//
// The values in own, which name the finding's object, win. Any other must pass its type, or the step loses its command.
func (e Entry) Rebuild(claimed api.Step, own api.StepParams) (api.Step, bool) {
	template := values.Find(withAlternatives(e.possibleTemplates()), func(t Template) bool {
		return t.ID == claimed.ID || (claimed.ID == "" && t.Action == claimed.Action)
	})
	if template == nil {
		return api.Step{}, false
	}
	if claimed.ID == "" {
		claimed.Params = template.paramsIn(claimed.Command)
	}
	params := api.StepParams{}
	for name, value := range claimed.Params {
		if pattern := paramTypes[name].pattern; pattern != nil && pattern.MatchString(value) {
			params[name] = value
		}
	}
	maps.Copy(params, own)
	step, _ := template.Fill(params)
	return step, true
}

func (e Entry) possibleTemplates() []Template {
	templates := slices.Concat(e.Templates(), rootRemedies())
	if e.ObjectGone {
		for _, holder := range values.Filter(entries, Entry.OnNode) {
			templates = append(templates, e.Behind(holder.Reason, "").Remedy...)
		}
	}
	return templates
}

// paramsIn reads the values back from a command that was built from the template.
func (t Template) paramsIn(command string) api.StepParams {
	pattern := placeholder.ReplaceAllLiteralString(regexp.QuoteMeta(t.Command), `(?:(`+text.BareWord+`)|'([^']*)')`)
	match := regexp.MustCompile("^" + pattern + "$").FindStringSubmatch(command)
	if match == nil {
		return nil
	}
	params := api.StepParams{}
	for i, name := range placeholder.FindAllString(t.Command, -1) {
		bare, quoted := match[2*i+1], match[2*i+2]
		params[paramOf(name)] = bare + quoted
	}
	return params
}
