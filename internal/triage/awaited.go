package triage

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/graph"
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/cluster/rules"
	"github.com/pastgrace/pastgrace/internal/values"
)

// findAwaited follows an object that is not being deleted to the deletions that it waits for.
func (a *Answer) findAwaited(r cluster.Reader, subject cluster.Object) {
	known := len(r.Gaps())
	awaited, g, listed := rules.AwaitedBy(r, subject), graph.Of(r), sets.New[cluster.Ref]()
	hidden := values.Filter(r.Gaps()[known:], func(gap cluster.Gap) bool { return gap.Outcome == cluster.Forbidden })
	add := func(n *graph.Node, basis api.Basis, why string) {
		if !listed.Has(n.Object.Ref()) {
			listed.Insert(n.Object.Ref())
			a.Nodes = append(a.Nodes, n)
			a.Waits = append(a.Waits, api.Edge{From: subject.End(), To: n.Object.End(), Basis: basis, Facts: []string{why}})
		}
	}
	for _, deletion := range awaited.Deletions {
		for _, n := range g.Follow(deletion.Object) {
			add(n, deletion.Basis, deletion.Why)
		}
	}
	if awaited.Node != "" || len(awaited.Workloads)+len(awaited.Claims) > 0 {
		for _, n := range values.Filter(g.Outlived(subject.Namespace, awaited.Node), func(n *graph.Node) bool { return awaited.Concerns(n.Finding) }) {
			add(n, api.BasisReported, "Its object is gone, but not all of it has left the node")
		}
		a.findResolved(r, awaited.Node, func(pod reports.Resolved) bool {
			return awaited.Node != "" || (pod.Namespace == subject.Namespace && slices.Contains(awaited.Workloads, pod.Workload))
		})
	}
	for _, attachment := range awaited.Attachments {
		add(graph.Leaf(attachment.Object, attachment.Diagnosis), api.BasisSeen, "It keeps a volume on another node")
	}
	a.Partial = a.Partial || (len(hidden) > 0 && !a.Blocked())
}

// findResolved adds what agents remember of some pods, on one node or, for "", on all.
func (a *Answer) findResolved(r cluster.Reader, node string, concerns func(reports.Resolved) bool) {
	a.Resolved = append(a.Resolved, values.Filter(reports.ResolvedOn(r, node), concerns)...)
}
