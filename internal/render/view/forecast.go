package view

import (
	"fmt"
	"io"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster/explain"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/values"
)

// nodesInFull is how many nodes -o table explains. The others get a line each.
const nodesInFull = 5

// WriteForecast prints what holds the drains, or would.
func WriteForecast(w io.Writer, forecast *explain.Forecast, options Options) error {
	if options.Format.Structured() {
		return render.Encode(w, options.Format, forecast)
	}
	p := &page{Options: options}
	held := values.Filter(forecast.Nodes, func(n explain.NodeForecast) bool { return len(n.Obstacles) > 0 })
	risky := values.Filter(forecast.Nodes, func(n explain.NodeForecast) bool { return len(n.Obstacles) == 0 && len(n.Risks) > 0 })
	var free, unseen, further []string
	for _, node := range forecast.Nodes {
		if len(node.Obstacles)+len(node.Risks) == 0 {
			free = append(free, node.Name)
		}
		if !node.SeenByAgent && node.Pods > 0 {
			unseen = append(unseen, node.Name)
		}
	}
	for i, node := range append(held, risky...) {
		if i < nodesInFull || p.Format == render.Wide {
			p.nodeForecast(node)
		} else {
			further = append(further, briefly(node))
		}
	}
	p.bullets(indent(0), "Further nodes, which -o wide explains:", further)
	p.blank()
	if len(forecast.Nodes) == 1 && len(free) == 1 {
		p.nodeForecast(forecast.Nodes[0])
	} else if len(free) > 0 {
		p.paragraph(indent(0), green,
			fmt.Sprintf("Nothing was seen to hold the drain of %s (%s).", words.Count(len(free), "node"), p.names(free)))
	}
	if len(unseen) > 0 {
		p.blank()
		p.paragraph(indent(0), yellow, fmt.Sprintf("No agent has just looked at %s (%s), so a dead mount or a hung runtime there may not show.",
			words.Count(len(unseen), "node"), p.names(unseen)))
	}
	p.looks(forecast.Looks, "these nodes are judged from the API")
	p.unseen(slices.Concat(forecast.Unseen, unseenByAgents(forecast)))
	p.blank()
	p.judgedAt(forecast.Clock)
	_, err := io.WriteString(w, p.content.String())
	return err
}

func (p *page) nodeForecast(node explain.NodeForecast) {
	drain := fmt.Sprintf("a drain by %s, of %s", node.By, words.Count(node.Pods, "pod"))
	verb := "would hold"
	if node.UnderWay {
		drain, verb = fmt.Sprintf("the drain by %s, with %s left", node.By, words.Count(node.Pods, "pod")), "holds"
	}
	p.blank()
	if len(node.Obstacles) == 0 {
		p.paragraph(indent(0), green, fmt.Sprintf("Node %s: nothing was seen that %s %s.", node.Name, verb, drain))
	} else {
		p.paragraph(indent(0), bold, fmt.Sprintf("Node %s: this %s %s.", node.Name, verb, drain))
	}
	for _, obstacle := range node.Obstacles {
		p.obstacle(obstacle, "", red)
	}
	for _, risk := range node.Risks {
		p.obstacle(risk, "Risk, ", yellow)
	}
}

func (p *page) obstacle(o explain.Obstacle, prefix string, t tone) {
	heading := prefix + string(o.Reason)
	if len(o.Pods) > 0 {
		heading += ": " + p.names(o.Pods)
	}
	p.blank()
	p.paragraph(indent(1), t, heading)
	p.paragraph(indent(2), plain, sentence(o.Summary))
	p.steps(indent(2), "Next:", o.NextSteps)
}

// unseenByAgents gives each source once, with the first node that lacks it.
func unseenByAgents(forecast *explain.Forecast) (unseen []api.Unseen) {
	for _, node := range forecast.Nodes {
		for _, gap := range node.Unseen {
			if !slices.ContainsFunc(unseen, func(u api.Unseen) bool { return u.Source == gap.Source }) {
				unseen = append(unseen, api.Unseen{Source: gap.Source, Why: "beneath the running pods of " + node.Name + ": " + gap.Why})
			}
		}
	}
	return unseen
}

func briefly(node explain.NodeForecast) string {
	var reasons []string
	for _, obstacle := range node.Obstacles {
		reasons = append(reasons, string(obstacle.Reason))
	}
	if len(reasons) == 0 {
		return node.Name + ": no obstacle, " + words.Count(len(node.Risks), "risk")
	}
	return node.Name + ": " + words.Some(reasons)
}
