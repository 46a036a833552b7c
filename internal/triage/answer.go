// Package triage holds the plugin's questions. Each chooses some objects, and takes their findings from the graph.
package triage

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/fleet"
	"github.com/pastgrace/pastgrace/internal/cluster/graph"
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Subjects says which objects a question is about.
type Subjects int

// The sets of objects.
const (
	PodsAndNamespaces Subjects = iota
	Namespaces
	AllKinds
	OneObject
)

// Scope is what the user asked about. Empty fields select everything.
type Scope struct {
	Subjects        Subjects
	Namespace, Node string
	Selector        labels.Selector
	// Progressing also asks for the deletions that are not stuck.
	Progressing bool
	// Type and Name are OneObject's, as the user wrote them. Kind, if set, takes the place of Type.
	Type, Name string
	Kind       cluster.Resource
	// OwnNamespace is read instead by a user who may not read all namespaces.
	OwnNamespace string
	// Dump is set when the source holds only what someone has saved.
	Dump bool
}

// ErrNotFound says that what a scope names does not exist.
var ErrNotFound = errors.New("not found")

// Answer is the answer to a Scope.
type Answer struct {
	Scope
	Clock cluster.Clock
	// Nodes holds the subjects. Omitted counts those that were left out because they are not stuck.
	Nodes   []*graph.Node
	Omitted int
	// PodsRead and KindsRead say how much was searched, and AllNamespaces whether every Namespace object was.
	PodsRead, KindsRead int
	AllNamespaces       bool
	// NotDeleting is set when the named object exists, and is not being deleted.
	NotDeleting bool
	// Waits then leads from it to the Nodes.
	Waits []api.Edge
	// Resolved holds what agents remember of the named pod, workload or node. Missing is the error if only that is left.
	Resolved []reports.Resolved
	Missing  error
	// Tenant is set for a user whose rights end at the scope's namespace.
	Tenant bool
	// Drain is set when the scope names a node, and BlindSpots when no pod is stuck.
	Drain      *NodeDrain
	BlindSpots fleet.BlindSpots
	Refreshes  []fleet.Refresh
	Unseen     []api.Unseen
	// Partial is set when something could not be read that may hide a stuck object.
	Partial bool

	// gap says why the subjects could not be listed. With it, an answer can show only that something is stuck.
	gap     error
	gaps    []cluster.Gap
	failing []*cluster.APIGroup
}

// Answer finds what is stuck and why. It fails rather than say that nothing is stuck in what it could not read.
func (s Scope) Answer(r cluster.Reader) (*Answer, error) {
	a := &Answer{Scope: s, Clock: r.Clock()}
	err := a.findSubjects(r)
	if err == nil && !a.Blocked() {
		err = a.gap
	}
	if skipped := r.SkippedFiles(); err != nil && len(skipped) > 0 {
		return nil, fmt.Errorf("%s: %s; without it: %w", skipped[0].Source, skipped[0].Why, err)
	} else if err != nil {
		return nil, err
	}
	if stuck := graph.Stuck(a.Nodes); !s.Progressing && len(r.Refreshes()) == 0 && s.Node == "" && (s.Subjects == PodsAndNamespaces || s.Subjects == AllKinds) {
		a.Nodes, a.Omitted = stuck, len(a.Nodes)-len(stuck)
	}
	if s.Node != "" {
		a.findResolved(r, s.Node, func(pod reports.Resolved) bool { return a.Namespace == "" || pod.Namespace == a.Namespace })
	}
	a.Refreshes, a.gaps = fleet.Refreshes(r), r.Gaps()
	a.Tenant = a.Namespace != "" && slices.ContainsFunc(a.gaps, func(g cluster.Gap) bool {
		return g.Outcome == cluster.Forbidden && g.Query.Namespace == "" && (g.Query.Kind.Is(cluster.Nodes) || g.Query.Kind.Is(cluster.Deployments))
	})
	a.Partial = a.Partial || len(r.SkippedFiles()) > 0 || a.Failure() != nil
	a.Unseen = slices.Concat(a.Unseen, a.unseen(r), r.SkippedFiles())
	return a, nil
}

func (a *Answer) findSubjects(r cluster.Reader) error {
	switch a.Subjects {
	case Namespaces:
		a.findNamespaces(r)
		return nil
	case AllKinds:
		return a.findAllKinds(r)
	case OneObject:
		return a.findObject(r)
	}
	return a.findPodsAndNamespaces(r)
}

// unseen looks for reports that could not be decoded only where all of them were read anyway.
func (a *Answer) unseen(r cluster.Reader) []api.Unseen {
	if a.Subjects == OneObject && !a.Kind.Is(cluster.Pods) {
		return r.Unseen()
	}
	return reports.Unseen(r, a.Node)
}

// AgentNodes lists the nodes whose agents know most about the scope: those of its terminating pods, and the one that it names.
func (s Scope) AgentNodes(r cluster.Reader) ([]string, error) {
	a := &Answer{Scope: s}
	err := a.findSubjects(r)
	nodes := sets.New(values.Map(graph.WithBeneath(a.Nodes), func(n *graph.Node) string { return n.Node })...)
	if a.Kind.Is(cluster.Nodes) {
		nodes.Insert(a.Name)
	}
	return sets.List(nodes.Insert(s.Node).Delete("")), err
}

// Blocked reports whether anything is stuck.
func (a *Answer) Blocked() bool { return slices.ContainsFunc(a.Nodes, (*graph.Node).Blocked) }

// Findings returns the flat list. An object that was asked about by itself is followed by all that it waits for.
func (a *Answer) Findings() []*graph.Node {
	if a.Subjects == OneObject || a.Subjects == Namespaces {
		return graph.WithBeneath(a.Nodes)
	}
	return a.Nodes
}

// Failure returns an error of the API server that another attempt may not meet, or nil.
func (a *Answer) Failure() error {
	if gap := values.Find(a.gaps, cluster.Gap.Errored); gap != nil {
		return fmt.Errorf("cannot read %s: %w", gap.Query.Kind.Source(), gap.Err)
	}
	return nil
}
