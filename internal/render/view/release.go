package view

import (
	"fmt"
	"io"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/release"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// WritePlan prints what a release would do, with each of its guards.
func WritePlan(w io.Writer, plan *release.Plan, options render.Options) error {
	if options.Format.Structured() {
		return render.Encode(w, options.Format, plan)
	}
	p := newPage(options, cluster.Clock{})
	p.Paragraph(left, render.Bold, fmt.Sprintf("Plan: %s (UID %s).", plan.Action, plan.Object.UID))
	p.Paragraph(left, render.Plain, fmt.Sprintf("Finding: %s. %s", plan.Finding.Reason, render.Sentence(plan.Finding.Summary)))
	p.Blank()
	p.Paragraph(left, render.Bold, "Guards:")
	for _, guard := range plan.Guards {
		detail, tone := guard.Detail, render.Plain
		switch {
		case guard.Result == release.Overridden:
			detail, tone = detail+" (overridden by "+guard.Override+")", render.Yellow
		case guard.Result == release.Refused && guard.Override != "":
			detail, tone = detail+" ("+guard.Override+" overrides this)", render.Red
		case guard.Result == release.Refused:
			tone = render.Red
		}
		p.Paragraph(body.With(fmt.Sprintf("%-11s %-17s ", guard.Result, guard.Name)), tone, detail)
	}
	p.Bullets(left, "Data that would be lost:", plan.DataLoss)
	p.Bullets(left, "Kubernetes would then delete:", p.deletions(plan))
	if p.Bullets(left, "Left behind:", plan.LeftBehind); !plan.Allowed {
		p.Blank()
		p.Paragraph(left, render.Red, "Refused. Nothing was changed.")
		p.Steps(left, "Instead:", plan.Instead)
	}
	return p.Print(w)
}

// deletions gives one line to each kind.
func (p *page) deletions(plan *release.Plan) []string {
	lines := values.Map(values.GroupBy(plan.Deletes, func(o api.End) api.Kind { return o.Kind }), func(objects []api.End) string {
		names := values.Map(objects, func(o api.End) string { return strings.TrimPrefix(o.Namespace+"/"+o.Name, "/") })
		return string(objects[0].Kind) + ": " + p.names(names)
	})
	if len(plan.Unlisted) > 0 {
		lines = append(lines, fmt.Sprintf("Any dependent among %s that could not be listed: %s", text.Count(len(plan.Unlisted), "kind"), p.names(plan.Unlisted)))
	}
	return lines
}
