package view

import (
	"fmt"
	"io"

	"github.com/pastgrace/pastgrace/internal/cluster/fleet"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// WriteCheckup prints the state of the agents.
func WriteCheckup(w io.Writer, checkup *fleet.Checkup, options render.Options) error {
	if options.Format.Structured() {
		return render.Encode(w, options.Format, checkup)
	}
	p := newPage(options, checkup.Clock)
	if nodes := text.Count(checkup.Nodes, "node"); len(checkup.Problems) == 0 {
		p.Paragraph(left, render.Green, "No agent has a fault ("+nodes+" checked).")
	} else {
		p.Paragraph(left, render.Bold, fmt.Sprintf("No agent, or one with a fault: %d of %s.", checkup.Nodes-checkup.Healthy, nodes))
	}
	for _, problem := range checkup.Problems {
		p.agentProblem(problem, render.Red)
	}
	for _, note := range checkup.Notes {
		p.agentProblem(note, render.Yellow)
	}
	p.unseen(checkup.Unseen)
	if p.Blank(); !checkup.Fresh && checkup.Healthy > 0 {
		p.Paragraph(left, render.Faint, "An idle agent writes nothing, so only --fresh shows one that has lost its connection since its report.")
	}
	p.evaluatedAt()
	return p.Print(w)
}

func (p *page) agentProblem(problem fleet.Problem, tone render.Tone) {
	p.Blank()
	p.Paragraph(left, tone, string(problem.Reason)+": "+p.nodes(values.Map(problem.Nodes, func(n fleet.AffectedNode) string { return n.Name })))
	p.Paragraph(body, render.Plain, render.Sentence(problem.Summary))
	detailed, _ := bounded(p, values.Filter(problem.Nodes, func(n fleet.AffectedNode) bool { return n.Detail != "" }), branchesShown)
	for _, node := range detailed {
		p.Paragraph(body.With("- "), render.Plain, node.Name+": "+node.Detail)
	}
	p.Steps(body, "Next:", problem.NextSteps)
}
