package view

import (
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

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
	p.plan(plan)
	return p.Print(w)
}

func (p *page) plan(plan *release.Plan) {
	p.Blank()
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
}

// WritePlans prints several plans as one. Objects with the same outcome share a line, and -o wide has each plan in full.
func WritePlans(w io.Writer, plans *release.Plans, options render.Options) error {
	if options.Format.Structured() {
		return render.Encode(w, options.Format, plans)
	}
	p, allowed := newPage(options, cluster.Clock{}), plans.Allowed()
	p.Paragraph(left, render.Bold, fmt.Sprintf("Plan: release %d of %s.", len(allowed), text.Count(len(plans.Plans)+len(plans.Skipped), "object")))
	if p.Wide() {
		for _, plan := range plans.Plans {
			p.plan(plan)
		}
	} else {
		p.summaryOf(plans)
	}
	p.boundedBullets(left, "Skipped:", plans.Skipped)
	return p.Print(w)
}

// summaryOf never shortens what would be changed or lost, since that is what the user confirms.
func (p *page) summaryOf(plans *release.Plans) {
	var sum release.Plan
	for _, plan := range plans.Allowed() {
		sum.DataLoss, sum.Deletes = append(sum.DataLoss, plan.DataLoss...), append(sum.Deletes, plan.Deletes...)
		sum.LeftBehind, sum.Unlisted = append(sum.LeftBehind, plan.LeftBehind...), append(sum.Unlisted, plan.Unlisted...)
	}
	sum.Unlisted = sets.List(sets.New(sum.Unlisted...))
	p.Bullets(left, "Allowed:", values.Map(plans.Allowed(), func(plan *release.Plan) string { return plan.Action }))
	p.guardsOf(plans.Allowed(), release.Overridden, "Overridden:")
	p.Bullets(left, "Data that would be lost:", sum.DataLoss)
	p.Bullets(left, "Kubernetes would then delete:", p.deletions(&sum))
	p.boundedBullets(left, "Left behind:", sets.List(sets.New(sum.LeftBehind...)))
	p.guardsOf(plans.Plans, release.Refused, "Refused, and left as they are:")
}

func (p *page) guardsOf(plans []*release.Plan, result release.GuardResult, heading string) {
	type outcome struct {
		release.Guard
		object string
	}
	var all []outcome
	for _, plan := range plans {
		for _, guard := range values.Filter(plan.Guards, func(g release.Guard) bool { return g.Result == result }) {
			all = append(all, outcome{guard, plan.Located()})
		}
	}
	groups := values.GroupBy(all, func(o outcome) release.Guard { return release.Guard{Name: o.Name, Override: o.Override} })
	p.Bullets(left, heading, values.Map(groups, func(same []outcome) string {
		line := fmt.Sprintf("%s, by guard %s: %s", p.names(values.Map(same, func(o outcome) string { return o.object })), same[0].Name, same[0].Detail)
		if same[0].Override != "" {
			line += " (" + same[0].Override + " overrides this)"
		}
		return line
	}))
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
