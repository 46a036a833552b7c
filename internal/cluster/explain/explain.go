// Package explain says why deletions are stuck, from outside their nodes. It does no I/O and reads no clock: Needs tells
// a reader what to put into a cluster.Snapshot, and Explain turns that into an Answer.
//
// Pods and namespaces have an Explainer each. Any other object waits only for its finalizers: object.go applies the
// generic rules and then those of its kind, and chain.go follows one object to the next.
package explain

import (
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
)

// Explainer knows what can hold up one kind of object.
type Explainer interface {
	// Kinds lists what the explainer reads whole, beginning with the kind that it explains.
	Kinds() []cluster.Kind
	// Needs lists what to read for an object. It is asked again after each round of reading, until it adds nothing.
	Needs(*Inquiry, cluster.Object) []cluster.Query
	// WaitsOn lists what holds an object, the foremost first, each with the edges that lead down to its root.
	WaitsOn(*Inquiry, cluster.Object) []Cause
}

// finisher is an Explainer whose results say more than their causes do.
type finisher interface {
	finish(*Inquiry, cluster.Object, *Result)
}

var explainers = []Explainer{podExplainer{}, namespaceExplainer{}, drainExplainer{}}

// explainerOf returns nil for a kind to which only the generic rules apply.
func explainerOf(kind cluster.Kind) Explainer {
	for _, explainer := range explainers {
		if explainer.Kinds()[0].Is(kind) {
			return explainer
		}
	}
	return nil
}

// Kinds lists the kinds of which the rules read more than the metadata.
func Kinds() []cluster.Kind {
	kinds := slices.Clone(typedKinds)
	for _, explainer := range explainers {
		kinds = append(kinds, explainer.Kinds()...)
	}
	return kinds
}

// Needs lists what the rules want to read, given what a snapshot holds so far. It is a cluster.Needs.
func Needs(snapshot *cluster.Snapshot) []cluster.Query {
	q, scope := newInquiry(snapshot), snapshot.Scope
	if q.Outcome(scope.Subject()) == cluster.NotAsked {
		return []cluster.Query{scope.Subject()}
	}
	queries := q.outlivedNeeds()
	if scope.CoversNamespaces() {
		queries = append(queries, scope.Namespaces())
	}
	if scope.View == cluster.NamespaceView && q.Outcome(scope.Subject()) == cluster.Forbidden {
		queries = append(queries, scope.Pods(scope.Namespace))
	}
	queries = append(queries, chainNeeds(snapshot)...)
	for _, object := range q.drainedNode() {
		queries = append(queries, explainerOf(object.Kind).Needs(q, object)...)
	}
	if !scope.AnyKind() && !slices.ContainsFunc(queries, func(query cluster.Query) bool { return q.Outcome(query) == cluster.NotAsked }) {
		queries = slices.Concat(queries, q.blindSpotNeeds(), q.lookNeeds())
	}
	return queries
}

// explain gives the result for an object that has an explainer.
func (q *Inquiry) explain(object cluster.Object) Result {
	explainer := explainerOf(object.Kind)
	result := resultFrom(object, explainer.WaitsOn(q, object))
	if explainer, more := explainer.(finisher); more {
		explainer.finish(q, object, &result)
	}
	result.clean()
	return result
}

// resultFrom lets the first cause give the result its reason.
func resultFrom(object cluster.Object, causes []Cause) Result {
	result := Result{
		Finding: api.Finding{
			Kind: api.Kind(object.Kind.Kind), Namespace: object.Namespace, Name: object.Name, UID: object.UID, Origin: api.OriginAPI,
		},
		Causes: causes, Deadline: object.Deadline,
	}
	for i, cause := range result.Causes {
		if i == 0 {
			result.Blocker, result.Reason, result.Stage = cause.blocker(), cause.Reason, cause.Stage
			result.Summary, result.Culprit = cause.Summary, cause.Culprit
		} else {
			result.Evidence = append(result.Evidence, cause.Summary)
		}
		for _, edge := range cause.Edges {
			result.Evidence = append(result.Evidence, edge.Facts...)
		}
		for _, step := range cause.Steps {
			if !slices.ContainsFunc(result.NextSteps, func(s api.Step) bool { return s.Action == step.Action && s.Command == step.Command }) {
				result.NextSteps = append(result.NextSteps, step)
			}
		}
	}
	if result.Blocked() {
		result.Since = object.Deadline
	}
	return result
}
