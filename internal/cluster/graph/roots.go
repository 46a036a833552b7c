package graph

import (
	"cmp"
	"slices"

	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/values"
)

// RootCause is one thing to fix, with the stuck objects that it blocks.
type RootCause struct {
	// Branch is the cause as its most informative object has it. The steps are about that object.
	*Branch
	// Blocked lists the objects that have the cause themselves, and then those that wait for them.
	Blocked []*Node
}

// RootCauses is the one grouping of stuck objects, with the cause of most first. An object may be under several.
func RootCauses(nodes []*Node) []RootCause {
	type blocked struct {
		root *Branch
		node *Node
	}
	var all []blocked
	for _, n := range Stuck(nodes) {
		for _, root := range n.Roots {
			all = append(all, blocked{root, n})
		}
	}
	groups := values.GroupBy(all, func(b blocked) cause.Key { return b.root.Identity() })
	slices.SortStableFunc(groups, func(a, b []blocked) int { return cmp.Compare(len(b), len(a)) })
	return values.Map(groups, func(group []blocked) RootCause {
		waits := func(b blocked) int { return slices.Index([]bool{true, false}, b.root.Of == b.node) }
		slices.SortStableFunc(group, func(a, b blocked) int {
			return cmp.Or(cmp.Compare(waits(a), waits(b)), moreInformative(a.root.Of, b.root.Of))
		})
		return RootCause{group[0].root, values.Map(group, func(b blocked) *Node { return b.node })}
	})
}

// Riskiest returns the pod with the most severe verdict among those that still exist, or nil.
func (c RootCause) Riskiest() *Node {
	pods := values.Filter(append([]*Node{c.Of}, c.Blocked...), func(n *Node) bool { return n.ForceDelete != "" && n.Object.Deleting() })
	if len(pods) == 0 {
		return nil
	}
	return slices.MinFunc(pods, riskier)
}
