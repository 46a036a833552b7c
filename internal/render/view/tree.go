package view

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/cluster/graph"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/values"
)

// The bounds of a tree in -o table. Indentation would make a deep one quadratic, so -o wide bounds the depth too.
const (
	branchesShown = 3
	depthShown    = 12
	linesShown    = 60
)

// branch is a line of a tree, and the lines beneath it.
type branch struct {
	text    string
	beneath []branch
	tone    render.Tone
}

func (p *page) tree(trunk string, branches []branch) {
	for i, b := range branches {
		m := render.Margin{First: trunk + "├─ ", Rest: trunk + "│  "}
		if i == len(branches)-1 {
			m = render.Margin{First: trunk + "└─ ", Rest: trunk + "   "}
		}
		p.Paragraph(m, b.tone, b.text)
		p.tree(m.Rest, b.beneath)
	}
}

// factsOf nests edges that are listed depth first: those that start where one ends, and follow it, go beneath it.
func factsOf(edges []api.Edge) []branch {
	var branches []branch
	for len(edges) > 0 {
		edge, end := edges[0], 1
		for reached := sets.New(edge.To); end < len(edges) && reached.Has(edges[end].From); end++ {
			reached.Insert(edges[end].To)
		}
		beneath := append(values.Map(edge.Facts, func(fact string) branch { return branch{text: fact} }), factsOf(edges[1:end])...)
		if edges = edges[end:]; len(edge.Facts) > 0 {
			beneath = []branch{{text: edge.Facts[0], beneath: beneath[1:]}}
		}
		branches = append(branches, beneath...)
	}
	return branches
}

// chain draws what an object waits for, unless its one cause has already said it all.
func (p *page) chain(n *graph.Node) {
	c := chain{p, sets.New(n)}
	branches := c.causes(n, 0)
	if len(n.Branches) == 1 {
		branches = branches[0].beneath
	}
	if simplePod := n.Object.IsPod() && len(n.Branches) == 1 && len(n.Branches[0].Beneath) == 0; len(branches) > 0 && !simplePod {
		p.Blank()
		p.Paragraph(body, render.Bold, "Details:")
		p.tree(body.Rest, branches)
	}
}

type chain struct {
	*page
	drawn sets.Set[*graph.Node]
}

func (c chain) causes(n *graph.Node, depth int) []branch {
	causes, rest := bounded(c.page, n.Branches, causesShown)
	return withRest(values.Map(causes, func(cause *graph.Branch) branch {
		b := branch{text: cause.Summary, beneath: slices.Concat(factsOf(cause.Edges), c.objects(n, cause.Beneath, depth+1))}
		if cause.IsRoot() {
			b.tone = render.Bold
		}
		return b
	}), rest)
}

// objects draws one for each root cause first, and then others up to the bound.
func (c chain) objects(parent *graph.Node, nodes []*graph.Node, depth int) []branch {
	if len(nodes) > 0 && (depth > depthShown || (!c.Wide() && len(c.drawn) > linesShown)) {
		return []branch{{text: "continued in: kubectl pastgrace " + nodes[0].Object.Located(), tone: render.Faint}}
	}
	var firsts, others []*graph.Node
	for _, same := range values.GroupBy(graph.Stuck(nodes), func(n *graph.Node) cause.Key { return n.Roots[0].Identity() }) {
		firsts, others = append(firsts, same[0]), append(others, same[1:]...)
	}
	nodes = slices.Concat(firsts, others, values.Filter(nodes, func(n *graph.Node) bool { return !n.Blocked() }))
	shown, rest := bounded(c.page, nodes, max(branchesShown, min(len(firsts), causesShown)))
	return withRest(values.Map(shown, func(n *graph.Node) branch { return c.object(parent, n, depth) }), rest)
}

// object names the namespace only where it differs from the parent's.
func (c chain) object(parent, n *graph.Node, depth int) branch {
	name := n.Object.Located()
	if n.Namespace == parent.Namespace || (parent.Kind == api.KindNamespace && n.Namespace == parent.Name) {
		name = n.Object.Reference()
	}
	if c.drawn.Has(n) {
		return branch{text: name + ", as above"}
	}
	c.drawn.Insert(n)
	b := branch{text: name + " (" + c.state(n) + ")", beneath: c.causes(n, depth)}
	if only := b.beneath[0]; len(b.beneath) == 1 {
		return branch{b.text + ": " + only.text, only.beneath, only.tone}
	}
	return b
}

func (c chain) state(n *graph.Node) string {
	switch {
	case !n.Blocked():
		return "not stuck, deadline " + c.clock.Relative(n.Object.Deadline)
	case !n.Object.IsPod():
		return "stuck for " + c.clock.Age(n.Since)
	}
	state := strings.TrimSuffix(fmt.Sprintf("%s for %s on %s", n.Reason, c.clock.Age(n.Since), n.Node), " on ")
	return fmt.Sprintf("%s, force delete %s, %s", state, n.ForceDelete, c.source(n))
}

func withRest(branches []branch, rest string) []branch {
	if rest == "" {
		return branches
	}
	return append(branches, branch{text: rest, tone: render.Faint})
}
