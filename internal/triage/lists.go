package triage

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/fleet"
	"github.com/pastgrace/pastgrace/internal/cluster/graph"
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/values"
)

const saveCommand = "kubectl get namespaces,nodes,pods,events -A -o json"

func (a *Answer) findPodsAndNamespaces(r cluster.Reader) error {
	// A filter on pods leaves namespaces out, since it would hide some of what blocks them.
	if a.Node == "" && a.Selector == nil {
		// The pods are still worth an answer from a dump without Namespaces, and for a user who may not read their own.
		if a.findNamespaces(r); a.Dump || (a.Namespace != "" && !errors.Is(a.gap, ErrNotFound)) {
			a.Partial, a.gap = a.gap != nil && !a.Dump, nil
		}
	}
	return a.findPods(r)
}

// findPods reads pods in full: the API cannot select by deletionTimestamp, and a list of metadata would cost another
// request for each pod, at a later moment than the list.
func (a *Answer) findPods(r cluster.Reader) error {
	query := cluster.Query{Kind: cluster.Pods, Namespace: a.Namespace, By: cluster.Terminating}
	if a.Node != "" {
		query.By, query.Key = cluster.PodsByNode, a.Node
	}
	if a.Selector != nil {
		query.Labels = a.Selector.String()
	}
	pods, coverage := r.List(query)
	if coverage.Outcome == cluster.Forbidden && a.Namespace == "" && a.OwnNamespace != "" {
		return a.findOwnPods(r, coverage.Err)
	}
	if coverage.Err != nil && !a.Dump {
		return fmt.Errorf("cannot list pods: %w", coverage.Err)
	}
	g, podsByNode := graph.Of(r), coverage.PodsByNode
	found := g.Follow(values.Filter(pods, cluster.Object.Deleting)...)
	if a.Selector == nil { // the labels of a pod that is gone are not known
		found = append(found, g.Outlived(a.Namespace, a.Node)...)
	}
	slices.SortStableFunc(found, func(x, y *graph.Node) int {
		return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name))
	})
	if a.Nodes = append(a.Nodes, found...); a.Node != "" {
		podsByNode, a.Drain = map[string]int{a.Node: len(pods)}, a.nodeDrain(r, pods)
	}
	for _, count := range podsByNode {
		a.PodsRead += count
	}
	if coverage.Pending() {
		return nil
	}
	if a.gap = cmp.Or(a.whyNoPods(r), a.gap); a.PodsRead > 0 && errors.Is(a.gap, ErrNotFound) {
		a.gap = errors.New(a.gap.Error()) // its pods can still be watched
	}
	if len(graph.Stuck(found)) == 0 {
		a.findBlindSpots(r, slices.Collect(maps.Keys(podsByNode)))
	}
	return nil
}

func (a *Answer) findOwnPods(r cluster.Reader, refusal error) error {
	*a = Answer{Scope: a.Scope, Clock: a.Clock}
	if a.Namespace = a.OwnNamespace; a.findPodsAndNamespaces(r) != nil {
		return fmt.Errorf("cannot list pods: %w", refusal)
	}
	a.gap = fmt.Errorf("cannot list pods: %w; name a namespace that you may read with -n", refusal)
	a.Unseen = []api.Unseen{{Source: "other namespaces", Why: fmt.Sprintf("only %s was read: %v", a.Namespace, refusal)}}
	return nil
}

// whyNoPods keeps a mistyped name, or a dump without pods, from reading as good news.
func (a *Answer) whyNoPods(r cluster.Reader) error {
	switch node := reports.NodeOf(r, a.Node); {
	case a.PodsRead > 0:
	case a.Dump && a.Namespace != "" && savedPods(r, a.Namespace) == 0:
		return fmt.Errorf("the dump has no pods in namespace %s; save them with: %s", a.Namespace, saveCommand)
	case a.Dump && savedPods(r, "") == 0:
		return errors.New("the dump has no pods; `kubectl pastgrace all` checks the other kinds, or save them with: " + saveCommand)
	case node.Gone:
		return fmt.Errorf("node %q %w, and no pod is bound to it", a.Node, ErrNotFound)
	case a.Dump && a.Node != "" && node.Object == nil:
		return fmt.Errorf("the dump has neither node %s nor a pod on it", a.Node)
	}
	return nil
}

func savedPods(r cluster.Reader, namespace string) (saved int) {
	_, coverage := r.List(cluster.Query{Kind: cluster.Pods, Namespace: namespace, By: cluster.Terminating})
	for _, count := range coverage.PodsByNode {
		saved += count
	}
	return saved
}

// findBlindSpots examines the nodes of the pods in scope or, for the whole cluster, all.
func (a *Answer) findBlindSpots(r cluster.Reader, nodes []string) {
	if a.Namespace == "" && a.Node == "" && a.Selector == nil && a.Subjects == PodsAndNamespaces {
		all, _ := r.List(cluster.Query{Kind: cluster.Nodes})
		nodes = append(nodes, values.Map(all, func(node cluster.Object) string { return node.Name })...)
	}
	a.BlindSpots = fleet.BlindSpotsAmong(r, sets.List(sets.New(nodes...).Delete("")))
}

func (a *Answer) findNamespaces(r cluster.Reader) {
	query := cluster.Query{Kind: cluster.Namespaces, Name: a.Namespace}
	if a.Namespace == "" {
		query.Fields = "status.phase=" + string(corev1.NamespaceTerminating)
	}
	namespaces, coverage := r.List(query)
	a.Nodes, a.AllNamespaces = graph.Of(r).Follow(values.Filter(namespaces, cluster.Object.Deleting)...), a.Namespace == "" && coverage.Complete()
	switch {
	case coverage.Outcome == cluster.Absent:
		a.gap = fmt.Errorf("namespace %q %w", a.Namespace, ErrNotFound)
	case coverage.Err != nil:
		a.gap = fmt.Errorf("cannot list namespaces: %w", coverage.Err)
	case coverage.Outcome == cluster.NotSaved:
		a.gap = errors.New("the dump has no Namespace; save them with: " + saveCommand)
	}
	if a.Subjects == Namespaces {
		for _, namespace := range a.Nodes {
			a.Nodes = append(a.Nodes, graph.Of(r).Outlived(namespace.Name, "")...)
		}
	}
}

func (a *Answer) findAllKinds(r cluster.Reader) error {
	sweep, g := cluster.SweepOf(r, a.Namespace, cluster.Terminating), graph.Of(r)
	if sweep.Coverage.Err != nil {
		return fmt.Errorf("cannot ask which kinds there are: %w", sweep.Coverage.Err)
	}
	a.Nodes = append(g.Follow(sweep.Objects...), g.Outlived(a.Namespace, "")...)
	a.KindsRead, a.Unseen, a.failing = sweep.Listed, sweep.Unseen(), slices.Concat(sweep.Failing, sweep.Closed)
	if a.Partial = len(a.Unseen) > 0; !a.Dump {
		return nil
	}
	if a.PodsRead = savedPods(r, a.Namespace); a.PodsRead == 0 && len(a.Nodes) == 0 && len(cluster.SweepOf(r, a.Namespace, nil).Objects) == 0 {
		a.gap = errors.New("the dump has no objects in " + cmp.Or(a.Namespace, "any namespace"))
	}
	return nil
}
