package graph

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/values"
)

// These keep a finding small where thousands of objects wait beneath it. Each of those has a finding of its own.
const (
	maxEdges    = 100
	maxRoots    = 100
	maxEvidence = 50
	maxSteps    = 20
)

// resolve completes a node's finding from its causes, and from the nodes beneath them.
func (n *Node) resolve() {
	for _, branch := range n.Branches {
		branch.resolve()
	}
	if slices.ContainsFunc(n.Branches, func(b *Branch) bool { return b.Blocks() && !b.Fallback }) {
		n.Branches = slices.DeleteFunc(n.Branches, func(b *Branch) bool { return b.Fallback })
	}
	blocking := values.Filter(n.Branches, (*Branch).Blocks)
	n.Branches = slices.Concat(blocking, values.Filter(n.Branches, func(b *Branch) bool { return !b.Blocks() }))

	first, end := n.Branches[0], n.Object.End()
	n.Kind, n.APIVersion, n.Namespace, n.Name, n.UID = end.Kind, end.APIVersion, end.Namespace, end.Name, end.UID
	n.Reason, n.Stage, n.Origin = cmp.Or(n.Reason, first.Reason), cmp.Or(n.Stage, first.Stage), cmp.Or(n.Origin, api.OriginAPI)
	n.Blocker, n.Summary, n.Culprit, n.NextSteps, n.complete = first.Blocker, first.Summary, first.Culprit, first.Steps, true
	if n.Reason != first.Reason {
		n.Blocker = catalogue.Lookup(n.Reason).Blocker
	}
	if !n.Blocked() {
		n.Since, n.AtStake = time.Time{}, ""
		return
	}
	n.Since = cmp.Or(n.Since, n.Object.Deadline)
	n.collectRoots(blocking)
	n.collectEdges()
	n.collectSteps(blocking)
	n.collectEvidence()
}

// resolve lets a cause that waits for others take its blocker, culprit and steps from the largest group of stuck ones.
func (b *Branch) resolve() {
	if b.Blocker = catalogue.Lookup(b.Reason).Blocker; len(b.WaitsOn) == 0 || !b.Blocks() {
		return
	}
	groups := values.GroupBy(Stuck(b.Beneath), func(n *Node) cause.Key { return n.Roots[0].Identity() })
	if len(groups) == 0 {
		b.Reason, b.Blocker, b.Culprit, b.Steps = api.Progressing, api.BlockerNone, api.Culprit{}, nil
		b.Summary += ", which is in progress"
		return
	}
	slices.SortStableFunc(groups, func(a, b []*Node) int { return cmp.Compare(len(b), len(a)) })
	b.lead = slices.MinFunc(groups[0], moreInformative)
	b.Culprit, b.Steps = cmp.Or(b.lead.Culprit, b.Culprit, cause.CulpritOf(b.lead.Object)), slices.Concat(b.lead.Roots[0].Steps, b.Steps)
	for _, group := range groups {
		if b.Blocker == api.BlockerUnknown {
			b.Blocker = slices.MinFunc(group, moreInformative).Blocker
		}
	}
}

// moreInformative prefers a finding from an agent, and then the riskiest to force.
func moreInformative(a, b *Node) int {
	origins := []api.Origin{api.OriginAgent, api.OriginAPI}
	return cmp.Or(cmp.Compare(slices.Index(origins, a.Origin), slices.Index(origins, b.Origin)), riskier(a, b))
}

func riskier(a, b *Node) int {
	verdicts := append(api.Verdicts(), "")
	return cmp.Compare(slices.Index(verdicts, a.ForceDelete), slices.Index(verdicts, b.ForceDelete))
}

// stuckBeneath lists the stuck nodes that the cause waits for, with its lead first.
func (b *Branch) stuckBeneath() []*Node {
	if b.lead == nil {
		return nil
	}
	return append([]*Node{b.lead}, values.Filter(b.Beneath, func(n *Node) bool { return n != b.lead && n.Blocked() })...)
}

func (n *Node) collectRoots(blocking []*Branch) {
	known := sets.New[cause.Key]()
	add := func(root *Branch) {
		if (root.Of == n || len(n.Roots) < maxRoots) && !known.Has(root.Identity()) {
			known.Insert(root.Identity())
			n.Roots = append(n.Roots, root)
		}
	}
	for _, branch := range blocking {
		if branch.IsRoot() {
			add(branch)
		}
		for _, beneath := range branch.stuckBeneath() {
			for _, root := range beneath.Roots {
				add(root)
			}
		}
	}
}

// collectEdges lists each edge once, depth first. Only the object's own causes can give the same edge with other facts.
func (n *Node) collectEdges() {
	type link struct {
		from, to api.End
		basis    api.Basis
	}
	var edges []api.Edge
	places := map[link]int{}
	add := func(more ...api.Edge) {
		for _, edge := range values.First(more, maxEdges-len(edges)) {
			place, known := places[link{edge.From, edge.To, edge.Basis}]
			if !known {
				places[link{edge.From, edge.To, edge.Basis}], edges = len(edges), append(edges, edge)
				continue
			}
			facts := edges[place].Facts
			edges[place].Facts = slices.Concat(facts, values.Filter(edge.Facts, func(fact string) bool { return !slices.Contains(facts, fact) }))
		}
	}
	add(n.WaitsOn...)
	for _, branch := range n.Branches {
		for _, beneath := range values.First(branch.stuckBeneath(), maxEdges) {
			add(api.Edge{From: n.Object.End(), To: beneath.Object.End(), Basis: cmp.Or(branch.Basis, api.BasisSeen)})
			add(beneath.WaitsOn...)
		}
		add(branch.Edges...)
	}
	n.WaitsOn = edges
}

func (n *Node) collectSteps(blocking []*Branch) {
	n.NextSteps = nil
	for _, branch := range values.First(blocking, maxSteps) {
		for _, step := range branch.Steps {
			if !slices.ContainsFunc(n.NextSteps, func(s api.Step) bool { return s.ID == step.ID && s.Command == step.Command }) {
				n.NextSteps = append(n.NextSteps, step)
			}
		}
	}
	n.NextSteps = values.First(n.NextSteps, maxSteps)
}

// collectEvidence leaves an agent's evidence as the agent logged it.
func (n *Node) collectEvidence() {
	var facts []string
	addFacts := func(branch *Branch) {
		for _, edge := range branch.Edges {
			facts = append(facts, edge.Facts...)
		}
	}
	for i, branch := range values.First(n.Branches, maxEvidence) {
		if i > 0 {
			facts = append(facts, branch.Summary)
		}
		addFacts(branch)
	}
	if root := n.Roots[0]; root.Of != n && n.Reason != api.NamespaceWaitingForPods {
		n.Summary = strings.TrimSuffix(n.Summary, ".") + ". Root cause, at " + root.Of.Object.Reference() + ": " + root.Summary
		addFacts(root)
	}
	if facts = values.First(facts, maxEvidence); n.AtStake != "" {
		facts = append(facts, n.AtStake)
	}
	if n.Origin != api.OriginAgent {
		n.Evidence = slices.Concat(n.Evidence, facts)
	}
}
