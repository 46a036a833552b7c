// Package graph follows objects to what they wait for, down to the root causes. Every command is a projection of it.
package graph

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/cluster/rules"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Graph holds one node for each object, however many others wait for it.
type Graph struct {
	r     cluster.Reader
	nodes map[cluster.Ref]*Node
	// stack holds the nodes whose cycle, if they are in one, is not complete yet.
	stack []*Node
}

// Node is an object with its finding.
type Node struct {
	cause.Diagnosis
	Object cluster.Object
	// Branches holds the causes, with those that block first.
	Branches []*Branch
	// Roots lists the root causes beneath the object, or of the object itself, one for each fix. The first leads the finding.
	Roots []*Branch

	// index and lowest are Tarjan's, for finding cycles.
	index, lowest int
	complete      bool
}

// Branch is a cause, with the nodes that it waits for.
type Branch struct {
	cause.Cause
	Of      *Node
	Beneath []*Node
	Blocker api.Blocker
	// lead is the stuck node beneath that stands for the others. It is nil for a root cause.
	lead *Node
}

// Blocks reports whether the cause keeps its object stuck.
func (b *Branch) Blocks() bool { return b.Blocker != api.BlockerNone }

// IsRoot reports whether the cause blocks its object by itself, and not through others that are stuck.
func (b *Branch) IsRoot() bool { return b.Blocks() && b.lead == nil }

// Of returns the reader's graph, which grows as objects are asked about.
func Of(r cluster.Reader) *Graph {
	type key struct{}
	return cluster.Memo(r, key{}, func() *Graph { return &Graph{r: r, nodes: map[cluster.Ref]*Node{}} })
}

// Follow returns the nodes of objects that are being deleted, less those that have gone since they were listed.
func (g *Graph) Follow(objects ...cluster.Object) []*Node {
	return slices.DeleteFunc(values.Map(objects, g.visit), func(n *Node) bool { return n == nil })
}

// Outlived returns the nodes of the pods whose object is gone, in a namespace and on a node. Either may be empty for all.
func (g *Graph) Outlived(namespace, node string) []*Node {
	return values.Map(reports.OutlivedPods(g.r, namespace, node), func(o reports.Outlived) *Node {
		return Leaf(o.Pod, rules.DiagnoseOutlived(g.r, o))
	})
}

// Leaf returns the node of an object that is stuck without being deleted, and waits for no other.
func Leaf(object cluster.Object, d cause.Diagnosis) *Node {
	n := newNode(object, d)
	n.resolve()
	return n
}

func newNode(object cluster.Object, d cause.Diagnosis) *Node {
	n := &Node{Diagnosis: d, Object: object}
	n.Branches = values.Map(d.Causes, func(c cause.Cause) *Branch { return &Branch{Cause: c, Of: n} })
	return n
}

// visit is Tarjan's algorithm, so a node's finding does not depend on where the walk began.
func (g *Graph) visit(object cluster.Object) *Node {
	if n, known := g.nodes[object.Ref()]; known {
		return n
	}
	object, diagnosis, exists := rules.Diagnose(g.r, object)
	if !exists {
		return nil
	}
	n, depth := newNode(object, diagnosis), len(g.stack)
	n.index, n.lowest = len(g.nodes), len(g.nodes)
	g.nodes[object.Ref()], g.stack = n, append(g.stack, n)
	for _, branch := range n.Branches {
		branch.Beneath = g.Follow(branch.WaitsOn...)
		for _, beneath := range branch.Beneath {
			if !beneath.complete {
				n.lowest = min(n.lowest, beneath.lowest)
			}
		}
	}
	if n.lowest == n.index {
		members := g.stack[depth:]
		breakCycle(members)
		for _, member := range members {
			member.resolve()
		}
		g.stack = g.stack[:depth]
	}
	return n
}

// WithBeneath lists nodes, and after each whatever it waits for, once.
func WithBeneath(nodes []*Node) []*Node {
	var all []*Node
	listed := sets.New[*Node]()
	var add func([]*Node)
	add = func(nodes []*Node) {
		for _, n := range nodes {
			if listed.Has(n) {
				continue
			}
			listed.Insert(n)
			all = append(all, n)
			for _, branch := range n.Branches {
				add(branch.Beneath)
			}
		}
	}
	add(nodes)
	return all
}

// Stuck keeps the nodes that are blocked.
func Stuck(nodes []*Node) []*Node { return values.Filter(nodes, (*Node).Blocked) }
