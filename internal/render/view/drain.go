package view

import (
	"fmt"
	"io"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster/drain"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/triage"
	"github.com/pastgrace/pastgrace/internal/values"
)

// WriteDrains prints what blocks the drains, or would.
func WriteDrains(w io.Writer, forecast *triage.Forecast, options render.Options) error {
	if options.Format.Structured() {
		return render.Encode(w, options.Format, forecast)
	}
	p, unseen := newPage(options, forecast.Clock), slices.Clone(forecast.Unseen)
	var blocked, risky []triage.NodeForecast
	var free, unscanned []string
	for _, node := range forecast.Nodes {
		switch {
		case node.Blocked():
			blocked = append(blocked, node)
		case len(node.Risks) > 0, len(forecast.Nodes) == 1:
			risky = append(risky, node)
		default:
			free = append(free, node.Name)
		}
		if !node.SeenByAgent && node.Pods > 0 {
			unscanned = append(unscanned, node.Name)
		}
		for _, gap := range node.Unseen {
			unseen = append(unseen, api.Unseen{Source: gap.Source, Why: "beneath the running pods of " + node.Name + ": " + gap.Why})
		}
	}
	all := slices.Concat(blocked, risky)
	explained, _ := bounded(p, all, objectsShown)
	for _, node := range explained {
		p.nodeForecast(node)
	}
	p.boundedBullets(left, "More nodes, which -o wide explains:", values.Map(all[len(explained):], briefly))
	if p.Blank(); len(free) > 0 {
		p.Paragraph(left, render.Green, "Nothing was found that would block the drain of "+p.nodes(free)+".")
	}
	if p.Blank(); len(unscanned) > 0 {
		p.Paragraph(left, render.Yellow, "No agent has just scanned "+p.nodes(unscanned)+", so a dead mount or a hung runtime there may not show.")
	}
	p.refreshes(forecast.Refreshes, "these nodes are evaluated from the API")
	p.unseen(unseen)
	p.Blank()
	p.evaluatedAt()
	return p.Print(w)
}

func (p *page) nodeForecast(node triage.NodeForecast) {
	pods, tone := text.Count(node.Pods, "pod"), render.Bold
	var state string
	switch {
	case node.UnderWay && node.Blocked():
		state = fmt.Sprintf("the drain by %s is blocked, with %s left", node.By, pods)
	case node.Blocked():
		state = fmt.Sprintf("a drain by %s would be blocked (%s to evict)", node.By, pods)
	case node.UnderWay:
		state, tone = fmt.Sprintf("nothing was found that blocks the drain by %s, with %s left", node.By, pods), render.Green
	default:
		state, tone = fmt.Sprintf("nothing was found that would block a drain by %s (%s to evict)", node.By, pods), render.Green
	}
	p.Blank()
	p.Paragraph(left, tone, "Node "+node.Name+": "+state+".")
	for _, o := range slices.Concat(node.Obstacles, node.Risks) {
		heading, tone := string(o.Reason), render.Red
		if len(o.Pods) > 0 {
			heading += ": " + p.names(o.Pods)
		}
		if o.Risk {
			heading, tone = "Risk, "+heading, render.Yellow
		}
		p.Blank()
		p.Paragraph(body, tone, heading)
		p.Paragraph(render.Indent(2), render.Plain, render.Sentence(o.Summary))
		p.Steps(render.Indent(2), "Next:", o.NextSteps)
	}
}

func briefly(node triage.NodeForecast) string {
	if !node.Blocked() {
		return node.Name + ": no obstacle, " + text.Count(len(node.Risks), "risk")
	}
	return node.Name + ": " + text.Some(values.Map(node.Obstacles, func(o drain.Obstacle) string { return string(o.Reason) }))
}
