package view

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pastgrace/pastgrace/internal/cluster/explain"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/render"
)

// WriteCheckup prints the state of the agents.
func WriteCheckup(w io.Writer, checkup *explain.Checkup, options Options) error {
	if options.Format.Structured() {
		return render.Encode(w, options.Format, checkup)
	}
	p := &page{Options: options}
	if nodes := words.Count(checkup.Nodes, "node"); len(checkup.Problems) == 0 {
		p.paragraph(indent(0), green, "No agent has a fault ("+nodes+" looked at).")
	} else {
		p.paragraph(indent(0), bold, fmt.Sprintf("No agent, or one with a fault: %d of %s.", checkup.Nodes-checkup.Healthy, nodes))
	}
	for _, problem := range checkup.Problems {
		p.agentProblem(problem, red)
	}
	for _, note := range checkup.Notes {
		p.agentProblem(note, yellow)
	}
	p.unseen(checkup.Unseen)
	p.blank()
	if !checkup.Fresh && checkup.Healthy > 0 {
		p.paragraph(indent(0), faint,
			"An idle agent writes nothing, so one that has lost the API server since its report shows only with --fresh.")
	}
	p.judgedAt(checkup.Clock)
	_, err := io.WriteString(w, p.content.String())
	return err
}

func (p *page) agentProblem(problem explain.AgentProblem, t tone) {
	var names []string
	for _, node := range problem.Nodes {
		names = append(names, node.Name)
	}
	p.blank()
	p.paragraph(indent(0), t, fmt.Sprintf("%s: %s (%s)", problem.Reason, words.Count(len(names), "node"), p.names(names)))
	p.paragraph(indent(1), plain, sentence(problem.Summary))
	detailed := slices.DeleteFunc(slices.Clone(problem.Nodes), func(node explain.AffectedNode) bool { return node.Detail == "" })
	if p.Format != render.Wide {
		detailed = detailed[:min(len(detailed), detailsShown)]
	}
	for _, node := range detailed {
		p.paragraph(indent(1).with("- "), plain, node.Name+": "+node.Detail)
	}
	p.steps(indent(1), "Next:", problem.NextSteps)
}

const detailsShown = 3

// names words the first few, or with -o wide all.
func (p *page) names(names []string) string {
	if p.Format == render.Wide {
		return strings.Join(names, ", ")
	}
	return words.Some(names)
}
