package view

import (
	"fmt"
	"math"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/graph"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/triage"
	"github.com/pastgrace/pastgrace/internal/values"
)

// The terminal on which the answer about one pod fits, with a line left for the prompt.
const screenWidth, screenHeight = 80, 23

// extent is how much of an object's answer is printed.
type extent struct {
	roots, steps int
	chain        bool
}

// objects prints the objects that were asked about by name. A pod gets as much as fits on one screen.
func (p *page) objects(a *triage.Answer) *page {
	all := extent{objectsShown, math.MaxInt, true}
	if p.Wide() {
		all.roots = math.MaxInt
	}
	if p.Wide() || !a.Kind.Is(cluster.Pods) {
		return p.objectsWith(a, all)
	}
	for _, e := range []extent{all, {all.roots, 2, true}, {all.roots, 1, true}, {all.roots, 2, false}, {all.roots, 1, false}} {
		trial := newPage(render.Options{Width: screenWidth, RawCommands: p.RawCommands}, p.clock)
		if trial.tenant, trial.probed = p.tenant, p.probed; trial.objectsWith(a, e).Height() <= screenHeight {
			return p.objectsWith(a, e)
		}
	}
	return p.objectsWith(a, extent{1, 1, false})
}

func (p *page) objectsWith(a *triage.Answer, e extent) *page {
	switch name := a.Kind.Kind.Kind + " " + a.Name; {
	case a.NotDeleting && a.Blocked():
		p.waits(name, a)
		if len(a.Nodes) > 1 {
			p.byRootCause(a.Nodes)
			p.footer(a)
			return p
		}
	case a.NotDeleting:
		p.Paragraph(left, render.Green, name+" is not being deleted.")
	case len(a.Nodes) == 0:
		p.Paragraph(left, render.Green, name+" is gone.")
	}
	for _, n := range a.Nodes {
		p.object(n, e)
	}
	p.footer(a)
	return p
}

// waits introduces the stuck deletions that an object waits for.
func (p *page) waits(name string, a *triage.Answer) {
	stuck := graph.Stuck(a.Nodes)
	line := name + " is not being deleted, but waits for " + text.Count(len(stuck), "stuck deletion") + "."
	if edge := values.Find(a.Waits, func(e api.Edge) bool { return e.To == stuck[0].Object.End() }); edge != nil && len(stuck) == 1 {
		line = name + " is not being deleted, but waits for " + stuck[0].Object.Reference() + ". " + render.Sentence(edge.Facts[0])
	}
	p.Paragraph(left, render.Bold, line)
}

// object leads with the cause, the verdict and the next step. The chain of causes follows, and the evidence only with -o wide.
func (p *page) object(n *graph.Node, e extent) {
	p.Blank()
	switch {
	case !n.Blocked():
		p.Paragraph(left, render.Green, fmt.Sprintf("%s is not stuck: %s", n.Object.Located(), n.Reason))
	case n.Object.Deleting() || !n.Object.IsPod():
		p.Paragraph(left, render.Red, fmt.Sprintf("%s has been stuck for %s: %s", n.Object.Located(), p.clock.Age(n.Since), n.Reason))
	default:
		p.Paragraph(left, render.Red, fmt.Sprintf("%s was deleted %s: %s", n.Object.Located(), p.clock.Relative(n.Since), n.Reason))
	}
	p.Field("Cause", render.Plain, render.Sentence(n.Summary), render.Sentence(n.LastKnown))
	where := string(n.Blocker)
	if n.Object.IsPod() {
		where = strings.TrimSuffix(where+", on node "+n.Node, ", on node ") + " (" + p.source(n) + ")"
	}
	if n.Blocked() {
		p.Field("Blocker", render.Plain, where)
	}
	p.Consequences(n.Finding, n.Because)
	if !n.Object.IsPod() {
		p.atStake(graph.WithBeneath([]*graph.Node{n}))
	}
	roots := values.First(n.Roots, e.roots)
	for _, root := range roots {
		heading := "Next:"
		if len(roots) > 1 {
			heading = fmt.Sprintf("Next, for %s (%s):", root.Of.Object.Reference(), rootName(root))
		}
		p.fix(heading, root, e.steps)
	}
	if rest := len(n.Roots) - len(roots); rest > 0 {
		p.Paragraph(body, render.Yellow, "It is also blocked by "+text.Count(rest, "other root cause")+", which -o wide explains.")
	}
	if e.chain {
		p.chain(n)
	}
	if p.Wide() && n.Object.IsPod() {
		p.Details(n.Finding, true)
	} else if n.Object.IsPod() {
		p.Paragraph(body, render.Faint, "-o wide shows every step, the safety checks and the evidence.")
	}
}
