package explain

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

const claimProtection = "kubernetes.io/pvc-protection"

// overdueOf keeps the objects whose deletion is stuck. Pods are left out: they have results of their own.
func (q *Inquiry) overdueOf(objects []cluster.Object) []cluster.Object {
	return values.Filter(objects, func(o cluster.Object) bool { return !isPod(o) && o.Deleting() && q.overdue(o.Deadline) })
}

// kindNeeds reads whole each stuck object whose kind has an explainer, and then what that asks for.
func (q *Inquiry) kindNeeds(objects []cluster.Object) []cluster.Query {
	var queries []cluster.Query
	for _, object := range q.overdueOf(objects) {
		switch explainer := explainerOf(object.Kind); {
		case explainer == nil:
		case object.Whole == nil:
			queries = append(queries, cluster.Query{Kind: explainer.Kinds()[0], Namespace: object.Namespace, Name: object.Name})
		default:
			queries = append(queries, explainer.Needs(q, object)...)
		}
	}
	return queries
}

// heldObjects reports the stuck content: first by finalizer, which suits any kind, and then by each kind's explainer.
// Many finalizers wait for pods, so nothing is blamed while those are moving.
func (c namespaceCase) heldObjects() []Cause {
	if c.podsMoving() {
		return nil
	}
	type hold struct {
		object    cluster.Object
		finalizer evidence.Finalizer
	}
	var holds []hold
	var byKind []Cause
	for _, object := range c.overdueOf(c.content.objects) {
		for _, finalizer := range object.Finalizers {
			holds = append(holds, hold{object, finalizer})
		}
		if explainer := explainerOf(object.Kind); explainer != nil && object.Whole != nil {
			byKind = append(byKind, explainer.WaitsOn(c.Inquiry, object)...)
		}
	}
	var roots, consequences []Cause
	for _, group := range groupBy(holds, func(h hold) string { return h.finalizer.Name }) {
		var objects []cluster.Object
		for _, h := range group {
			objects = append(objects, h.object)
		}
		if finalizer := group[0].finalizer; waitsForOthers(finalizer) {
			consequences = append(consequences, c.heldBy(finalizer, objects))
		} else {
			roots = append(roots, c.heldBy(finalizer, objects))
		}
	}
	return slices.Concat(roots, c.reportedFinalizers(), consequences, byKind)
}

// waitsForOthers is true of the built-in finalizers that go by themselves once other objects have, in processPVC and
// processDeletingDependentsItem. They are seldom the root, and never to be removed by hand.
func waitsForOthers(f evidence.Finalizer) bool {
	return f.Name == claimProtection || f.Name == metav1.FinalizerDeleteDependents
}

func likelyOwner(f evidence.Finalizer) string { return "Likely owner: " + lifecycle.FinalizerOwner(f) }

func (c namespaceCase) heldBy(finalizer evidence.Finalizer, objects []cluster.Object) Cause {
	first, culprit := objects[0], api.Culprit{Kind: api.CulpritFinalizer, Name: finalizer.Name}
	cause := Cause{
		Reason: api.APIServerFinalizerPending, Culprit: culprit, Summary: "Finalizer " + finalizer.Name + " holds " + references(objects),
		Edges: []api.Edge{seen(first.End(), culprit.End(), likelyOwner(finalizer))},
	}
	for _, webhook := range c.webhooksOn(update, objects) {
		cause.Edges = append(cause.Edges, c.updateEdges(first.End(), webhook)...)
		if c.refusesAll(webhook) && cause.Culprit.Kind != api.CulpritWebhook {
			cause.Culprit = webhook.culprit()
			cause.Summary += ", and nobody can remove it: webhook " + webhook.Name + " calls " + c.describeBackend(webhook.backend())
			cause.Steps = c.mendWebhook(webhook)
		}
	}
	params := api.StepParams{
		catalogue.Object: first.Reference(), catalogue.FinalizerPatch: lifecycle.RemovalPatch(first.Finalizers, finalizer.Name),
	}
	if waitsForOthers(finalizer) {
		cause.Steps = append(cause.Steps, c.step(catalogue.FreeDependents, params))
		return cause
	}
	cause.Steps = append(cause.Steps, c.step(catalogue.RestoreObjectOwner, params))
	if c.noPodRuns() {
		cause.Steps = append(cause.Steps, c.step(catalogue.RemoveObjectFinalizer, params))
	}
	return cause
}

// noPodRuns reports whether the namespace is known to have no pod, and no container of a pod that is gone. A finalizer
// may guard something that one still uses.
func (c namespaceCase) noPodRuns() bool {
	inSight := len(c.podsByNamespace()[c.namespace.Name]) > 0 || slices.ContainsFunc(c.content.objects, isPod)
	// Live, only the listing of the content shows the pods that nobody has deleted yet.
	listing := c.Outcome(cluster.Query{Kind: cluster.Pods.Metadata(), Namespace: c.namespace.Name})
	dumpShowsNone := c.Outcome(discoveryQuery) == cluster.NotSaved && c.podsListed() &&
		!remainingPods.MatchString(c.condition(corev1.NamespaceContentRemaining))
	return !inSight && ((c.discoveryAsked() && listing == cluster.Seen) || dumpShowsNone)
}

// ownFinalizers reports those on the namespace itself, once its content is gone. Until then their owners may only be
// waiting for that.
func (c namespaceCase) ownFinalizers() []Cause {
	if c.awaitsController() {
		return nil
	}
	finalizers := slices.Clone(c.object.Finalizers)
	for _, name := range c.namespace.Spec.Finalizers {
		finalizers = append(finalizers, evidence.Finalizer{Name: string(name)})
	}
	var described []string
	for _, finalizer := range finalizers {
		described = append(described, finalizer.Name+", likely owned by "+lifecycle.FinalizerOwner(finalizer))
	}
	culprit := api.Culprit{Kind: api.CulpritFinalizer, Name: finalizers[0].Name}
	return []Cause{{
		Reason: api.APIServerFinalizerPending, Culprit: culprit, Edges: []api.Edge{seen(c.object.End(), culprit.End())},
		Summary: "The namespace controller has finished, and finalizers hold the namespace itself: " + strings.Join(described, "; "),
		Steps:   []api.Step{c.step(catalogue.RestoreNamespaceOwner, nil)},
	}}
}
