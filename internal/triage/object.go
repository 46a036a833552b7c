package triage

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/graph"
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/cluster/rules"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// wellKnown needs no discovery, so that a pod or a namespace is explained also where that fails.
var wellKnown = []cluster.Resource{
	{Kind: cluster.Pods, Namespaced: true, ShortNames: []string{"po"}},
	{Kind: cluster.Namespaces, ShortNames: []string{"ns"}},
}

// Lookup resolves a OneObject scope's type, and reads the objects of its name. A dump can have one in each namespace.
func (s *Scope) Lookup(r cluster.Reader) ([]cluster.Object, cluster.Coverage, error) {
	if s.Kind.Resource == "" {
		if err := s.resolve(r); err != nil {
			return nil, cluster.Coverage{}, err
		}
	}
	if !s.Kind.Namespaced {
		s.Namespace = ""
	}
	query := cluster.Query{Kind: rules.FullKind(r, s.Kind.Kind), Namespace: s.Namespace, Name: s.Name}
	objects, coverage := r.List(query)
	if coverage.Err != nil && coverage.Outcome != cluster.Absent && s.Name != "" {
		// The metadata may be readable although the object is not, and a list although a get is not.
		query.Kind, query.Name, query.By, query.Key = query.Kind.Metadata(), "", cluster.ByName, s.Name
		if listed, second := r.List(query); second.Outcome == cluster.Seen {
			return listed, second, nil
		}
		return nil, coverage, fmt.Errorf("cannot read %s/%s: %w", s.Type, s.Name, coverage.Err)
	}
	return objects, coverage, nil
}

func (s *Scope) resolve(r cluster.Reader) error {
	var found bool
	if s.Kind, found = cluster.Resolve(s.Type, wellKnown); found {
		return nil
	}
	discovered := cluster.Discover(r)
	switch s.Kind, found = cluster.Resolve(s.Type, discovered.Resources); {
	case found:
		return nil
	case discovered.Coverage.Pending():
		return errors.New("discovery has not been asked yet")
	case discovered.Coverage.Err != nil:
		return fmt.Errorf("cannot ask which kinds there are: %w", discovered.Coverage.Err)
	case s.Dump:
		return unknownType{fmt.Errorf("the dump has no object of type %q", s.Type)}
	case len(discovered.Failing)+len(discovered.Closed) > 0:
		return fmt.Errorf("the server has no resource type %q, unless in %s, whose discovery fails",
			s.Type, text.Some(cluster.GroupNames(slices.Concat(discovered.Failing, discovered.Closed))))
	}
	return unknownType{fmt.Errorf("the server has no resource type %q that can be deleted; kubectl api-resources lists them", s.Type)}
}

// ErrUnknownType says that there is no object of a scope's type.
var ErrUnknownType = errors.New("unknown type")

type unknownType struct{ error }

func (unknownType) Is(target error) bool { return target == ErrUnknownType }

// NotFound is the error for a OneObject scope whose object does not exist.
func (s *Scope) NotFound() error {
	err := fmt.Errorf("%s %q %w", s.Kind.GroupResource(), s.Name, ErrNotFound)
	if s.Namespace != "" {
		err = fmt.Errorf("%w in namespace %q", err, s.Namespace)
	}
	if s.Dump {
		return fmt.Errorf("%w in the dump", err)
	}
	return err
}

func (a *Answer) findObject(r cluster.Reader) error {
	objects, coverage, err := a.Lookup(r)
	switch {
	case coverage.Outcome == cluster.NotServed && a.definitionIsGone(r):
		return a.NotFound()
	case coverage.Outcome == cluster.Forbidden && a.Kind.Is(cluster.Namespaces):
		// Its stuck pods are the best answer for a user who may not read the namespace.
		a.Subjects, a.Namespace, a.Progressing, a.gap = PodsAndNamespaces, a.Name, true, err
		return a.findPods(r)
	case err != nil, coverage.Pending():
		return err
	}
	g := graph.Of(r)
	switch a.Nodes = g.Follow(values.Filter(objects, cluster.Object.Deleting)...); {
	case a.Kind.Is(cluster.Namespaces) && len(a.Nodes) > 0:
		a.Nodes = append(a.Nodes, g.Outlived(a.Name, "")...)
	case a.Kind.Is(cluster.Pods):
		a.completePods(r, objects)
	}
	for _, object := range values.Filter(objects, func(o cluster.Object) bool { return !o.Deleting() }) {
		a.NotDeleting = true
		a.findAwaited(r, object)
	}
	if !a.Blocked() {
		// It may also wait for a stuck dependent of a kind that the user may not list.
		hidden := values.Filter(r.Gaps(), func(g cluster.Gap) bool { return g.Outcome == cluster.Forbidden && g.Query.By == cluster.Owned })
		a.Partial, a.Unseen = a.Partial || len(hidden) > 0, values.Map(hidden, cluster.Gap.Unseen)
	}
	switch {
	case len(a.Nodes) > 0, a.NotDeleting:
	case len(a.Resolved) > 0:
		a.Missing = a.NotFound()
	default:
		return a.NotFound()
	}
	return nil
}

// completePods adds what is too costly to look for in a list, and an earlier pod of the name that has been outlived.
func (a *Answer) completePods(r cluster.Reader, pods []cluster.Object) {
	for _, n := range a.Nodes {
		if n.Replacement.State == "" && n.Object.Typed != nil {
			n.Replacement = rules.SearchReplacement(r, n.Object)
		}
	}
	a.Nodes = append(a.Nodes, values.Filter(graph.Of(r).Outlived(a.Namespace, ""), func(n *graph.Node) bool { return n.Name == a.Name })...)
	if !a.Blocked() {
		a.findResolved(r, "", func(pod reports.Resolved) bool {
			return pod.Name == a.Name && (a.Namespace == "" || pod.Namespace == a.Namespace)
		})
		a.findBlindSpots(r, values.Map(cluster.AllAs[corev1.Pod](pods), func(pod *corev1.Pod) string { return pod.Spec.NodeName }))
	}
}

// definitionIsGone is for a kind that is no longer served. A CRD that only stops serving keeps its objects. For a user
// who may not read CRDs, discovery is all that can tell.
func (a *Answer) definitionIsGone(r cluster.Reader) bool {
	_, coverage := r.Get(cluster.Definitions.Metadata(), "", a.Kind.GroupResource().String())
	_, offered := cluster.Discover(r).Lookup(a.Kind.GroupKind())
	return !offered && (coverage.Outcome == cluster.Absent || coverage.Outcome == cluster.Forbidden)
}
