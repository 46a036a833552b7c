package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/release"
	"github.com/pastgrace/pastgrace/internal/render"
)

// WritePlan prints what a release would do, with each of its guards.
func WritePlan(w io.Writer, plan *release.Plan, options Options) error {
	if options.Format.Structured() {
		return render.Encode(w, options.Format, plan)
	}
	p := &page{Options: options}
	p.paragraph(indent(0), bold, fmt.Sprintf("Plan: %s (UID %s).", plan.Action, plan.Object.UID))
	p.paragraph(indent(0), plain, fmt.Sprintf("Finding: %s. %s", plan.Finding.Reason, sentence(plan.Finding.Summary)))
	p.blank()
	p.paragraph(indent(0), bold, "Guards:")
	for _, guard := range plan.Guards {
		detail, t := guard.Detail, plain
		switch {
		case guard.Result == release.Overridden:
			detail, t = detail+" (admitted by "+guard.Override+")", yellow
		case guard.Result == release.Refused && guard.Override != "":
			detail, t = detail+" ("+guard.Override+" admits this)", red
		case guard.Result == release.Refused:
			t = red
		}
		p.paragraph(indent(1).with(fmt.Sprintf("%-11s %-17s ", guard.Result, guard.Name)), t, detail)
	}
	p.bullets(indent(0), "Data that would be lost:", plan.DataLoss)
	p.bullets(indent(0), "Kubernetes would then delete:", p.deletions(plan))
	p.bullets(indent(0), "Left behind:", plan.LeftBehind)
	if !plan.Allowed {
		p.blank()
		p.paragraph(indent(0), red, "Refused. Nothing was changed.")
		p.steps(indent(0), "Instead:", plan.Instead)
	}
	_, err := io.WriteString(w, p.content.String())
	return err
}

// deletions gives one line to each kind.
func (p *page) deletions(plan *release.Plan) []string {
	var kinds, lines []string
	names := map[string][]string{}
	for _, object := range plan.Deletes {
		kind := string(object.Kind)
		if names[kind] == nil {
			kinds = append(kinds, kind)
		}
		names[kind] = append(names[kind], strings.TrimPrefix(object.Namespace+"/"+object.Name, "/"))
	}
	for _, kind := range kinds {
		lines = append(lines, kind+": "+p.names(names[kind]))
	}
	if len(plan.Unlisted) > 0 {
		lines = append(lines, fmt.Sprintf("Any dependent among %s that could not be listed: %s",
			words.Count(len(plan.Unlisted), "kind"), p.names(plan.Unlisted)))
	}
	return lines
}
