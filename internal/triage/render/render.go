// Package render prints a triage.Report for people, or for programs.
package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/triage"
)

// Options says how to print.
type Options struct {
	Format render.Format
	Color  bool
	// Width is where prose wraps. With 0 it does not, which suits grep.
	Width int
}

// document adds to the common JSON form what only the plugin knows.
type document struct {
	api.Document
	JudgedAt triage.Clock  `json:"judgedAt"`
	Drain    *triage.Drain `json:"drain,omitempty"`
}

// Write prints a report.
func Write(w io.Writer, report *triage.Report, options Options) error {
	if options.Format.Structured() {
		return render.Encode(w, options.Format, document{api.NewDocument(report.Findings(), report.Unseen), report.Clock, report.Drain})
	}
	p := &printer{page: page{Options: options}, Report: report}
	switch report.Scope.View {
	case triage.PodView:
		p.podView()
	case triage.NamespaceView:
		p.namespaceView()
	default:
		p.overview()
	}
	p.footer()
	_, err := io.WriteString(w, p.words.String())
	return err
}

type printer struct {
	page
	*triage.Report
}

func (p *printer) wide() bool { return p.Format == render.Wide }

func (p *printer) overview() {
	problems := triage.Problems(p.Pods)
	p.headline(problems)
	var titles []string
	for i, problem := range problems {
		if p.wide() || i < problemsShown {
			p.problem(problem, len(problems))
		} else {
			titles = append(titles, title(problem)+", force delete "+string(problem.Verdict()))
		}
	}
	p.bullets(indent(0), "Further problems, which -o wide explains:", titles)
	for _, namespace := range p.Namespaces {
		p.namespace(namespace, p.wide() || len(p.Namespaces)+len(problems) <= problemsInFull)
	}
	p.movingPods()
	p.drain()
}

func (p *printer) headline(problems []triage.Problem) {
	var stuck []string
	if pods := len(slices.Concat(problems...)); pods > 0 {
		stuck = append(stuck, triage.Count(pods, "pod")+", behind "+triage.Count(len(problems), "problem"))
	}
	if namespaces := p.stuckNamespaces(); namespaces > 0 {
		stuck = append(stuck, triage.Count(namespaces, "namespace"))
	}
	if len(stuck) > 0 {
		p.paragraph(indent(0), bold, "Stuck: "+strings.Join(stuck, "; ")+".")
		return
	}
	words := "No pod is stuck"
	if p.NamespacesListed {
		words = "No pod or namespace is stuck"
	}
	if p.Scope.Namespace != "" {
		words += " in namespace " + p.Scope.Namespace
	}
	if p.Scope.Node != "" {
		words += " on node " + p.Scope.Node
	}
	p.paragraph(indent(0), green, words+" ("+triage.Count(p.PodsSeen, "pod")+" looked at).")
}

func (p *printer) stuckNamespaces() int {
	stuck := 0
	for _, namespace := range p.Namespaces {
		if namespace.Blocked() {
			stuck++
		}
	}
	return stuck
}

func (p *printer) footer() {
	unseen := slices.Clone(p.Unseen)
	for _, finding := range p.Findings() {
		for _, u := range finding.Unseen {
			if !slices.Contains(unseen, u) {
				unseen = append(unseen, u)
			}
		}
	}
	var lines []string
	for _, u := range unseen {
		if !p.wide() {
			u.Why = text.Truncate(u.Why, whyLimit)
		}
		lines = append(lines, string(u.Source)+": "+u.Why)
	}
	p.bullets(indent(0), "Could not be read:", lines)

	p.blank()
	if p.Moving > 0 {
		p.paragraph(indent(0), faint, "Under way and not stuck: "+triage.Count(p.Moving, "deletion")+", which --all lists.")
	}
	if p.Scope.View == triage.Overview && p.Blocked() {
		p.paragraph(indent(0), faint, "To see one in full: kubectl pastgrace pod NAME -n NAMESPACE, or kubectl pastgrace namespace NAME.")
	}
	p.paragraph(indent(0), faint, fmt.Sprintf("Judged at %s, by %s.", triage.Timestamp(p.Clock.Now), p.Clock.Basis))
}
