package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/explain"
	"github.com/pastgrace/pastgrace/internal/render/view"
)

// state is a finding without its words, in which ages change by the second.
type state struct {
	reason  api.Reason
	culprit api.Culprit
	verdict api.Verdict
	step    api.StepID
}

func stateOf(r explain.Result) state {
	s := state{reason: r.Reason, culprit: r.Culprit, verdict: r.ForceDelete}
	if len(r.NextSteps) > 0 {
		s.step = r.NextSteps[0].ID
	}
	return s
}

// compare returns what has changed since the deletions in before were seen, and which are pending now. One that is
// missing because it could not be read stays pending, and hidden says why.
func compare(before []explain.Result, answer *explain.Answer, snapshot *cluster.Snapshot) (changes []view.Change, pending []explain.Result, hidden error) {
	pending = slices.Clone(answer.Results())
	unmatched := map[api.End]state{}
	for _, r := range before {
		unmatched[r.Object.End()] = stateOf(r)
	}
	for _, r := range pending {
		if last, known := unmatched[r.Object.End()]; !known || last != stateOf(r) {
			changes = append(changes, view.Change{Type: view.Updated, Result: r})
		}
		delete(unmatched, r.Object.End())
	}
	for _, r := range before {
		if _, missing := unmatched[r.Object.End()]; !missing {
			continue
		}
		switch err, scope := whyHidden(r.Object, snapshot), answer.Scope; {
		case scope.View == cluster.ObjectView && (!r.Object.Kind.Is(scope.Kind) || r.Object.Name != scope.Name):
			changes = append(changes, view.Change{Type: view.NoLongerBlocking, Result: r})
		case err != nil:
			pending, hidden = append(pending, r), fmt.Errorf("cannot tell whether %s is gone: %w", r.Object.Located(), err)
		default:
			changes = append(changes, view.Change{Type: view.Finished, Result: r})
		}
	}
	return changes, pending, hidden
}

// whyHidden returns the failure that can have kept an object out of an answer, or nil.
func whyHidden(object cluster.Object, snapshot *cluster.Snapshot) error {
	for _, query := range snapshot.Asked() {
		coverage := snapshot.Coverage(query)
		listsIt := query.Kind.Is(object.Kind) && query.Labels == "" && (query.Name == "" || query.Name == object.Name) &&
			(query.Namespace == "" || query.Namespace == object.Namespace)
		// What has outlived its pod is known only from its agent.
		reportsIt := !object.Deleting() && (query.Kind.Is(cluster.Reports) || query.Kind.Is(cluster.Events))
		if (listsIt && coverage.Outcome != cluster.Absent && coverage.Err != nil) || (reportsIt && failed(coverage)) {
			return coverage.Err
		}
	}
	return discoveryFailure(snapshot, object.Kind)
}

func failed(coverage cluster.Coverage) bool {
	return coverage.Outcome.Failed() && coverage.Outcome != cluster.Forbidden
}

// firstFailure returns an error that another scan may not meet, or nil.
func firstFailure(snapshot *cluster.Snapshot) error {
	for _, query := range snapshot.Asked() {
		if coverage := snapshot.Coverage(query); failed(coverage) {
			return fmt.Errorf("cannot read %s: %w", query.Kind.Source(), coverage.Err)
		}
	}
	return nil
}

func discoveryFailure(snapshot *cluster.Snapshot, kind cluster.Kind) error {
	for _, group := range cluster.List[cluster.APIGroup](snapshot, cluster.Discovery, "") {
		if group.Err != nil && strings.HasPrefix(group.Name, kind.Group+"/") {
			return group.Err
		}
	}
	return nil
}

// scopeIsGone reports whether the namespace or the node that was named has been deleted, and has left no pod.
func scopeIsGone(snapshot *cluster.Snapshot) bool {
	if snapshot == nil || snapshot.Scope.AnyKind() || snapshot.PodsSeen() > 0 {
		return false
	}
	node := cluster.Query{Kind: cluster.Nodes, Name: snapshot.Scope.Node}
	return snapshot.Outcome(snapshot.Scope.Namespaces()) == cluster.Absent || snapshot.Outcome(node) == cluster.Absent
}

// kindIsGone reports whether the watched object's CRD has been deleted. A CRD that only stops serving keeps its objects.
func (w *watchState) kindIsGone(ctx context.Context) bool {
	if w.scope.View != cluster.ObjectView {
		return false
	}
	kind := w.scope.Kind
	discovery := cluster.Query{Kind: cluster.Discovery}
	definition := cluster.Query{Kind: cluster.Definitions.Metadata(), Name: kind.GroupResource().String()}
	snapshot, err := w.read(ctx, question{
		needs:     func(*cluster.Snapshot) []cluster.Query { return []cluster.Query{discovery, definition} },
		concerned: func(*cluster.Snapshot) []string { return nil },
	})
	if err != nil || snapshot.Outcome(discovery) != cluster.Seen || discoveryFailure(snapshot, kind) != nil {
		return false
	}
	offered := slices.ContainsFunc(cluster.List[cluster.APIGroup](snapshot, cluster.Discovery, ""), func(group *cluster.APIGroup) bool {
		return slices.ContainsFunc(group.Resources, func(r cluster.Resource) bool { return r.Is(kind) })
	})
	// For a user who may not read CRDs, discovery is all that can tell.
	return !offered && (snapshot.Outcome(definition) == cluster.Absent || snapshot.Outcome(definition) == cluster.Forbidden)
}
