// Package view prints the plugin's answers, for people or for programs. It stands apart from render, which the agent links.
package view

import (
	"io"
	"slices"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/explain"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/text"
)

// Options says how to print.
type Options struct {
	Format render.Format
	Color  bool
	// Width is where prose wraps. With 0 it does not, which suits grep.
	Width int
}

// Write prints an answer.
func Write(w io.Writer, answer *explain.Answer, options Options) error {
	if options.Format.Structured() {
		return render.Encode(w, options.Format, newDocument(answer))
	}
	p := &printer{page: page{Options: options}, Answer: answer}
	switch view := answer.Scope.View; {
	case answer.Gone:
		p.paragraph(indent(0), green, "It is gone.")
	case view == cluster.AllView:
		p.allView()
	case view == cluster.ObjectView:
		p.objectView()
	case view == cluster.PodView:
		p.podView()
	case view == cluster.NamespaceView:
		p.namespaceView()
	default:
		p.overview()
	}
	p.footer()
	_, err := io.WriteString(w, p.content.String())
	return err
}

type printer struct {
	page
	*explain.Answer
}

func (p *printer) wide() bool { return p.Format == render.Wide }

func (p *printer) overview() {
	problems := explain.Problems(p.Pods)
	p.headline(problems)
	var titles []string
	for i, problem := range problems {
		if p.wide() || i < problemsShown {
			p.problem(problem, len(problems))
		} else {
			titles = append(titles, p.title(problem)+", force delete "+string(problem.Riskiest().ForceDelete))
		}
	}
	p.bullets(indent(0), "Further problems, which -o wide explains:", p.bounded(titles))
	p.namespaces(p.wide() || len(p.Namespaces)+len(problems) <= problemsInFull)
	p.movingPods()
	p.drain()
}

func (p *printer) headline(problems []explain.Problem) {
	var stuck []string
	if pods := len(slices.Concat(problems...)); pods > 0 {
		stuck = append(stuck, words.Count(pods, "pod")+", behind "+words.Count(len(problems), "problem"))
	}
	if namespaces := p.stuckNamespaces(); namespaces > 0 {
		stuck = append(stuck, words.Count(namespaces, "namespace"))
	}
	if len(stuck) > 0 {
		p.paragraph(indent(0), bold, "Stuck: "+strings.Join(stuck, "; ")+".")
		return
	}
	line := "No pod is stuck"
	if p.NamespacesListed {
		line = "No pod or namespace is stuck"
	}
	if p.Scope.Namespace != "" {
		line += " in namespace " + p.Scope.Namespace
	}
	if p.Scope.Node != "" {
		line += " on node " + p.Scope.Node
	}
	p.paragraph(indent(0), green, line+" ("+words.Count(p.PodsSeen, "pod")+" looked at).")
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
	p.blindSpots(p.BlindSpots)
	p.looks(p.Looks, "what stands above of these nodes is older, and nothing there counts as safe")
	unseen := slices.Clone(p.Unseen)
	for _, finding := range p.Results() {
		for _, u := range finding.Unseen {
			// A finding may add what the source would have told.
			same := slices.IndexFunc(unseen, func(known api.Unseen) bool {
				return known.Source == u.Source && strings.HasPrefix(u.Why, known.Why)
			})
			if same < 0 {
				unseen = append(unseen, u)
			} else {
				unseen[same] = u
			}
		}
	}
	var lines []string
	for _, u := range unseen {
		if !p.wide() && p.Scope.View != cluster.PodView {
			u.Why = text.Truncate(u.Why, whyLimit)
		}
		lines = append(lines, string(u.Source)+": "+u.Why)
	}
	p.bullets(indent(0), "Could not be read:", p.bounded(lines))

	p.blank()
	if p.Moving > 0 {
		p.paragraph(indent(0), faint, "Under way and not stuck: "+words.Count(p.Moving, "deletion")+", which --all lists.")
	}
	if p.Scope.View == cluster.Overview && p.Blocked() {
		p.paragraph(indent(0), faint, "To see one in full: kubectl pastgrace pod NAME -n NAMESPACE, or kubectl pastgrace namespace NAME.")
	}
	if p.Scope.View == cluster.Overview && !p.Blocked() && p.Scope.Node == "" {
		p.paragraph(indent(0), faint, "kubectl pastgrace all looks further, at claims, volumes, custom resources and every other kind.")
	}
	p.judgedAt(p.Clock)
}
