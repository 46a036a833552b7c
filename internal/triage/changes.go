package triage

import (
	"fmt"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/graph"
)

// ChangeType is what has happened to a deletion between two scans of a watch.
type ChangeType int

// The types of change.
const (
	// Updated is a deletion that is new, or has another cause or verdict.
	Updated ChangeType = iota
	Finished
	// NoLongerBlocking is an object that the watched one has stopped waiting for. It may still exist.
	NoLongerBlocking
)

// Change is one deletion's change. Its Node is the last that was seen.
type Change struct {
	Type ChangeType
	*graph.Node
}

// state is a finding without its text, in which ages change by the second.
type state struct {
	reason  api.Reason
	culprit api.Culprit
	verdict api.Verdict
	step    api.StepID
}

func stateOf(n *graph.Node) state {
	s := state{reason: n.Reason, culprit: n.Culprit, verdict: n.ForceDelete}
	if len(n.NextSteps) > 0 {
		s.step = n.NextSteps[0].ID
	}
	return s
}

// ChangesSince compares the answer with the deletions of an earlier one, and returns those that are pending now. One
// that is missing because it could not be read stays pending, and hidden says why.
func (a *Answer) ChangesSince(before []*graph.Node) (changes []Change, pending []*graph.Node, hidden error) {
	pending = slices.Clone(a.Findings())
	unmatched := map[cluster.Ref]state{}
	for _, n := range before {
		unmatched[n.Object.Ref()] = stateOf(n)
	}
	for _, n := range pending {
		if last, known := unmatched[n.Object.Ref()]; !known || last != stateOf(n) {
			changes = append(changes, Change{Updated, n})
		}
		delete(unmatched, n.Object.Ref())
	}
	for _, n := range before {
		if _, missing := unmatched[n.Object.Ref()]; !missing {
			continue
		}
		switch err := a.whyHidden(n.Object); {
		case a.Subjects == OneObject && (!n.Object.Kind.Is(a.Kind.Kind) || n.Name != a.Name):
			changes = append(changes, Change{NoLongerBlocking, n})
		case err != nil:
			pending, hidden = append(pending, n), fmt.Errorf("cannot tell whether %s is gone: %w", n.Object.Located(), err)
		default:
			changes = append(changes, Change{Finished, n})
		}
	}
	return changes, pending, hidden
}

// whyHidden returns the failure that can have kept an object out of the answer, or nil.
func (a *Answer) whyHidden(object cluster.Object) error {
	for _, gap := range a.gaps {
		query := gap.Query
		listsIt := query.Kind.Is(object.Kind) && query.Labels == "" && (query.Name == "" || query.Name == object.Name) &&
			(query.Namespace == "" || query.Namespace == object.Namespace)
		// What has outlived its pod is known only from its agent.
		reportsIt := !object.Deleting() && (query.Kind.Is(cluster.Reports) || query.Kind.Is(cluster.Events))
		if listsIt || (reportsIt && gap.Errored()) {
			return gap.Err
		}
	}
	if group := (cluster.API{Failing: a.failing}).FailureOf(object.Kind.Group); group != nil {
		return group.Err
	}
	return nil
}
