package view

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster/explain"
	"github.com/pastgrace/pastgrace/internal/render"
)

func (p *printer) podView() {
	if p.NotDeleting {
		p.paragraph(indent(0), green, "Pod "+p.Scope.Pod+" is not being deleted.")
	}
	for _, pod := range p.Pods {
		p.blank()
		p.podHeadline(pod)
		p.blank()
		p.finding(pod.Finding)
	}
}

// podHeadline says what the node's own account of the finding does not.
func (p *printer) podHeadline(pod explain.Result) {
	state, t := "is not stuck: "+string(pod.Reason), green
	if pod.Blocked() {
		state, t = "has been stuck for "+p.Clock.Age(pod.Since), red
	}
	if pod.Blocked() && pod.Node != "" {
		state += " on node " + pod.Node
	}
	p.paragraph(indent(0), t, fmt.Sprintf("Pod %s (%s) %s (%s).", podName(pod), pod.Status, state, p.source(pod)))
}

// finding prints what `pastgrace check -o wide` does, with a terminal's colours and width.
func (p *page) finding(f api.Finding) {
	var written strings.Builder
	f.Unseen = nil                             // the footer has it
	_ = render.WriteFinding(&written, f, true) // a strings.Builder never fails
	for line := range strings.Lines(written.String()) {
		isCommand := slices.ContainsFunc(f.NextSteps, func(step api.Step) bool {
			return step.Command != "" && step.Command == strings.TrimSpace(line)
		})
		t := plain
		if strings.HasPrefix(line, "  Force delete ") {
			t = toneOf(f.ForceDelete)
		}
		switch {
		case isCommand:
			p.line("", cyan, line)
		case p.Width == 0 || utf8.RuneCountInString(line) <= p.Width:
			p.line("", t, line)
		case strings.HasPrefix(line, "  "+strings.TrimSuffix(f.Summary, ".")), !strings.HasPrefix(line, " "):
			p.paragraph(indent(1), t, line)
		default:
			p.paragraph(indent(0).with(line[:render.ValueColumn]), t, line[render.ValueColumn:])
		}
	}
}
