package triage

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
)

const claimProtection = "kubernetes.io/pvc-protection"

// heldObjects reports the objects that finalizers hold, one cause for each
// finalizer. Many wait for pods, so none is blamed while those are moving.
func (c namespaceCase) heldObjects() []Cause {
	if c.podsMoving() {
		return nil
	}
	type hold struct {
		object    Object
		finalizer evidence.Finalizer
	}
	var holds []hold
	for _, object := range c.content.Objects {
		if !object.isPod() && object.deleting() && c.overdue(object.Deadline) {
			for _, finalizer := range object.Finalizers {
				holds = append(holds, hold{object, finalizer})
			}
		}
	}
	var causes, consequences []Cause
	for _, group := range groupBy(holds, func(h hold) string { return h.finalizer.Name }) {
		var objects []Object
		for _, h := range group {
			objects = append(objects, h.object)
		}
		if finalizer := group[0].finalizer; waitsForOthers(finalizer) {
			consequences = append(consequences, c.heldBy(finalizer, objects))
		} else {
			causes = append(causes, c.heldBy(finalizer, objects))
		}
	}
	return slices.Concat(causes, c.finalizersByHearsay(), consequences)
}

// waitsForOthers is true of the built-in finalizers that go by themselves once
// other objects have. They are seldom the root, and never to be removed by hand.
func waitsForOthers(f evidence.Finalizer) bool {
	return f.Name == claimProtection || f.Name == "foregroundDeletion"
}

func (c namespaceCase) heldBy(finalizer evidence.Finalizer, objects []Object) Cause {
	first := objects[0]
	cause := Cause{
		Reason: api.APIServerFinalizerPending, Culprit: api.Culprit{Kind: api.CulpritFinalizer, Name: finalizer.Name},
		Summary: "Finalizer " + finalizer.Name + " holds " + Some(references(objects)),
		Chain:   []Link{link("Likely owner: " + lifecycle.FinalizerOwner(finalizer))},
	}
	for _, webhook := range c.webhooksOn(update, objects) {
		cause.Chain = append(cause.Chain, c.updateLink(webhook))
		if c.refusesAll(webhook) && cause.Culprit.Kind != api.CulpritWebhook {
			cause.Culprit = api.Culprit{Kind: api.CulpritWebhook, Name: webhook.Name}
			cause.Summary += ", and nobody can remove it: webhook " + webhook.Name + " calls " + c.describeBackend(webhook.Backend())
			cause.Steps = c.mendWebhook(webhook)
		}
	}
	action := "Bring back the finalizer's owner, or see what it waits for"
	if waitsForOthers(finalizer) {
		action = "Free what the object waits for; the finalizer then goes by itself"
	}
	cause.Steps = append(cause.Steps, withKubectl(action, "kubectl -n %s describe %s", c.namespace.Name, first.reference()))
	// The finalizer may guard something that a stuck pod still uses.
	if !waitsForOthers(finalizer) && len(c.pods) == 0 {
		cause.Steps = append(cause.Steps, removeFinalizer(c.namespace.Name, first.reference(), first.Finalizers, finalizer.Name))
	}
	return cause
}

func removeFinalizer(namespace, reference string, finalizers []evidence.Finalizer, name string) api.Step {
	return withKubectl("Only if its owner is gone for good, remove the finalizer; whatever cleanup it guards is skipped",
		"kubectl -n %s patch %s --type=json -p %s", namespace, reference, lifecycle.RemovalPatch(finalizers, name))
}

func (c namespaceCase) awaitsController() bool {
	finalizers := c.namespace.Spec.Finalizers
	// An excerpt of a namespace may have lost its spec; then nothing else holds it.
	return slices.Contains(finalizers, corev1.FinalizerKubernetes) || len(finalizers)+len(c.namespace.Finalizers) == 0
}

// ownFinalizers reports those on the namespace itself, once its content is gone.
// Until then their owners may only be waiting for that.
func (c namespaceCase) ownFinalizers() []Cause {
	if c.awaitsController() {
		return nil
	}
	finalizers := lifecycle.FinalizersOf(&c.namespace.ObjectMeta)
	for _, name := range c.namespace.Spec.Finalizers {
		finalizers = append(finalizers, evidence.Finalizer{Name: string(name)})
	}
	return []Cause{{
		Reason: api.APIServerFinalizerPending, Culprit: api.Culprit{Kind: api.CulpritFinalizer, Name: finalizers[0].Name},
		Summary: "The namespace controller has finished, and finalizers hold the namespace itself: " + describeFinalizers(finalizers),
		Steps: []api.Step{withKubectl("Bring back the finalizer's owner, or see what it waits for",
			"kubectl get namespace %s -o yaml --show-managed-fields", c.namespace.Name)},
	}}
}

func describeFinalizers(finalizers []evidence.Finalizer) string {
	var described []string
	for _, finalizer := range finalizers {
		described = append(described, finalizer.Name+", likely owned by "+lifecycle.FinalizerOwner(finalizer))
	}
	return strings.Join(described, "; ")
}
