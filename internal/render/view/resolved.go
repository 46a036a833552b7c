package view

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/duration"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/values"
)

var outcomes = map[api.Outcome]string{
	api.OutcomeDeleted: "its deletion finished",
	api.OutcomeForced:  "it was force-deleted",
	api.OutcomeResumed: "its teardown resumed",
	api.OutcomeStopped: "its containers stopped",
	api.OutcomeCleared: "what it had left was removed",
}

// resolved prints what the agents remember.
func (p *page) resolved(pods []reports.Resolved) {
	const shownByDefault = 3
	shown, rest := bounded(p, pods, shownByDefault)
	p.Bullets(left, "Stuck earlier:", values.Map(shown, func(pod reports.Resolved) string {
		outcome := cmp.Or(outcomes[pod.Outcome], string(pod.Outcome))
		if pod.Outcome == api.OutcomeForced {
			outcome += " while that was " + string(pod.ForceDelete)
		}
		// The node's clock can be ahead.
		ago := duration.HumanDuration(max(0, p.clock.Now.Sub(pod.ResolvedAt)))
		return fmt.Sprintf("pod/%s -n %s, on node %s, for %s until %s ago, when %s. %s: %s", pod.Name, pod.Namespace, pod.Node,
			duration.HumanDuration(pod.ResolvedAt.Sub(pod.Since)), ago, outcome, pod.Reason, render.Sentence(pod.Summary))
	}))
	if rest != "" {
		p.Paragraph(left.With("  "), render.Faint, rest)
	}
}
