package explain

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// overdueOf keeps the objects whose deletion is stuck. Pods are left out: they have results of their own.
func (q *Inquiry) overdueOf(objects []cluster.Object) []cluster.Object {
	return values.Filter(objects, func(o cluster.Object) bool { return !isPod(o) && o.Deleting() && q.overdue(o.Deadline) })
}

// readChain asks for what the rules in this file will read.
func (c namespaceCase) readChain() {
	if c.overdue(c.object.Deadline) && c.read(c.contentNeeds(c.namespace.Name)...) {
		c.follow(c.overdueOf(c.content.objects)...)
		c.ownFinalizers()
		if !slices.ContainsFunc(c.content.objects, cluster.Object.Deleting) {
			c.read(managerLease)
		}
	}
}

// heldObjects reports the stuck content by finalizer, each object with its own result beneath. Many finalizers wait for
// pods, so nothing is blamed while those are moving.
func (c namespaceCase) heldObjects() []Cause {
	if c.podsMoving() {
		return nil
	}
	var roots, consequences []Cause
	for _, group := range groupBy(c.follow(c.overdueOf(c.content.objects)...), func(r Result) string { return r.Causes[0].Finalizer }) {
		var objects []cluster.Object
		for _, result := range group {
			objects = append(objects, result.Object)
		}
		finalizer := evidence.Finalizer{Name: group[0].Causes[0].Finalizer}
		cause := waitFor(api.APIServerFinalizerPending, "Finalizer "+finalizer.Name+" holds "+references(objects), group)
		if finalizer.Name == "" {
			cause = waitFor(api.APIServerDeleteIncomplete, "The API server still stores "+references(objects), group)
		}
		if cause.Culprit.Name == "" && finalizer.Name != "" {
			cause.Culprit = finalizerCulprit(finalizer)
		}
		if waitsForOthers(finalizer) || cause.Reason == api.Progressing {
			consequences = append(consequences, cause)
		} else {
			roots = append(roots, cause)
		}
	}
	return slices.Concat(roots, c.reportedFinalizers(), consequences)
}

// waitsForOthers is true of the built-in finalizers that go by themselves once other objects have, in processPVC and
// processDeletingDependentsItem. They are seldom the root.
func waitsForOthers(f evidence.Finalizer) bool {
	return f.Name == claimProtection || f.Name == metav1.FinalizerDeleteDependents
}

func likelyOwner(f evidence.Finalizer) string { return "Likely owner: " + lifecycle.FinalizerOwner(f) }

// noPodRunsIn reports whether a namespace is known to have no pod, and no container of a pod that is gone. A finalizer
// may guard something that one still uses.
func (q *Inquiry) noPodRunsIn(object cluster.Object) bool {
	if q.Holds(cluster.Pods, object.Name) || q.outlivedIn()[object.Name] {
		return false
	}
	// Only a listing without a filter shows the pods that nobody has deleted yet.
	listing := q.listing(cluster.Pods.Metadata(), object.Name)
	if q.read(listing); !q.Dump {
		return q.Outcome(listing) == cluster.Seen
	}
	c := namespaceCase{Inquiry: q, object: object, namespace: cluster.As[corev1.Namespace](object)}
	// The namespace controller counts what remains, so its word does for pods that were not saved.
	remaining := c.condition(corev1.NamespaceContentRemaining)
	return (c.podsListed() || remaining != "") && !remainingPods.MatchString(remaining)
}

func (q *Inquiry) indexOutlived() map[string]bool {
	namespaces := map[string]bool{}
	for _, pod := range q.outlivedPods() {
		namespaces[pod.Namespace] = namespaces[pod.Namespace] || !pod.ForceDelete.Reassures()
	}
	return namespaces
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
	causes := c.objectCase(c.object).finalizerCauses(finalizers)
	causes[0].Summary = "The namespace controller has finished, and the namespace itself is held. " + causes[0].Summary
	return causes
}
