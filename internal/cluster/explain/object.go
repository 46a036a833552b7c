package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// kindRules is what is particular to the finalizers of one kind of object.
type kindRules interface {
	covers(cluster.Kind) bool
	// waitsOn says what a finalizer waits for. With no cause, the generic rules look for its owner.
	waitsOn(objectCase, evidence.Finalizer) []Cause
	// atStake says what would be lost or left behind, if anything.
	atStake(objectCase) string
}

var rulesByKind = []kindRules{
	claimRules{}, volumeRules{}, attachmentRules{}, definitionRules{}, balancerRules{}, jobPodRules{}, machineRules{},
}

// typedKinds have a Go type of their own. Any other is read as a cluster.Generic.
var typedKinds = []cluster.Kind{
	cluster.Pods, cluster.Namespaces, cluster.Nodes, cluster.Services, cluster.Definitions, cluster.Claims, cluster.Volumes,
	cluster.Attachments, cluster.CSINodes, cluster.Deployments, cluster.StatefulSets, cluster.DaemonSets, cluster.Jobs, cluster.Leases,
	cluster.Events, cluster.Budgets, cluster.Endpoints, cluster.EndpointSlices, cluster.APIServices, cluster.ValidatingWebhooks,
	cluster.MutatingWebhooks,
}

// objectCase is one object that is being deleted.
type objectCase struct {
	*Inquiry
	object cluster.Object
}

func (q *Inquiry) objectCase(object cluster.Object) objectCase { return objectCase{q, object} }

// rules is nil for a kind to which only the generic rules apply.
func (c objectCase) rules() kindRules {
	return values.OrZero(values.Find(rulesByKind, func(rules kindRules) bool { return rules.covers(c.object.Kind) }))
}

// explainObject is for any kind but pods and namespaces, which wait for more than their finalizers.
func (q *Inquiry) explainObject(object cluster.Object) Result {
	c := q.objectCase(object)
	var result Result
	switch {
	case !q.overdue(object.Deadline):
		result = resultFrom(object, []Cause{{Reason: api.Progressing, Summary: fmt.Sprintf("Deleted less than %s ago", q.Scope.StuckAfter)}})
	case object.Whole == nil && !q.read(wholeQuery(object)):
		result = resultFrom(object, notReadYet())
	case isPod(object) || object.Kind.Is(cluster.Namespaces):
		result = resultFrom(object, []Cause{c.unreadable("It is past its deadline, and only its metadata could be read", object.Kind)})
	case len(object.Finalizers) == 0:
		result = resultFrom(object, []Cause{{
			Reason: api.APIServerDeleteIncomplete, Culprit: lifecycle.APIServer, Steps: []api.Step{c.step(catalogue.DeleteAgain, nil)},
			Summary: "No finalizer is left, yet the API server still stores the object",
		}})
	default:
		result = resultFrom(object, c.finalizerCauses(object.Finalizers))
		if result.Warning = c.atStake(); result.Warning != "" {
			result.Evidence = append(result.Evidence, result.Warning)
		}
	}
	return result
}

// finalizerCauses lists what holds each finalizer. A webhook that refuses every update holds them all.
func (c objectCase) finalizerCauses(finalizers []evidence.Finalizer) []Cause {
	var causes []Cause
	for _, finalizer := range finalizers {
		for _, cause := range c.heldBy(finalizer) {
			cause.Finalizer = finalizer.Name
			// Several finalizers of a volume wait for the same claim.
			if !slices.ContainsFunc(causes, func(other Cause) bool { return other.Summary == cause.Summary }) {
				causes = append(causes, cause)
			}
		}
	}
	slices.SortStableFunc(causes, func(a, b Cause) int { return cmp.Compare(a.rank(), b.rank()) })
	return c.behindAdmission(causes)
}

// rank puts what is stuck beneath first, since a controller may only be waiting for that, and what is under way last.
func (c Cause) rank() int {
	switch {
	case c.blocker() == api.BlockerNone:
		return 2
	case c.IsRoot():
		return 1
	}
	return 0
}

func (c objectCase) heldBy(finalizer evidence.Finalizer) []Cause {
	if finalizer.Name == metav1.FinalizerDeleteDependents || finalizer.Name == metav1.FinalizerOrphanDependents {
		return c.garbageCollection(finalizer)
	}
	if rules := c.rules(); rules != nil {
		if causes := rules.waitsOn(c, finalizer); len(causes) > 0 {
			return causes
		}
	}
	return c.heldByOwner(finalizer)
}

func (c objectCase) atStake() string {
	if rules := c.rules(); rules != nil {
		return rules.atStake(c)
	}
	if generic := cluster.As[cluster.Generic](c.object); generic != nil && generic.Spec.DeletionPolicy == "Delete" {
		return "The deletionPolicy of " + c.object.Reference() + " is Delete: its controller destroys what it stands for, " +
			"and removing the finalizer leaves that behind"
	}
	return ""
}

// followPodFinalizers adds to a pod's result what its finalizers wait for. Whether one may be removed stays the pod's
// own matter, since that takes a clean node.
func (q *Inquiry) followPodFinalizers(pod cluster.Object, r *Result) {
	if len(pod.Finalizers) == 0 {
		return
	}
	causes := q.objectCase(pod).finalizerCauses(pod.Finalizers)
	first := causes[0]
	if first.blocker() == api.BlockerNone {
		return
	}
	if !slices.ContainsFunc(causes, func(c Cause) bool { return c.Owner.State != OwnerUnknown }) {
		for _, cause := range causes {
			r.Causes[0].Edges = slices.Concat(r.Causes[0].Edges, values.Filter(cause.Edges, func(e api.Edge) bool { return len(e.Facts) > 0 }))
		}
		r.Causes[0].Owner = first.Owner
		return
	}
	if r.fromReport {
		// The agent's evidence and steps stay as it logged them. The owner's state leads the summary, and is in waitsOn.
		r.Causes, r.Summary = causes, first.Summary
		r.clean()
		return
	}
	found := resultFrom(pod, causes)
	r.Causes, r.Summary, r.Evidence = causes, first.Summary, slices.Concat(r.Evidence, found.Evidence)
	if first.Culprit.Kind != api.CulpritFinalizer {
		r.Culprit = first.Culprit
	}
	own := r.NextSteps
	if len(own) > 0 && catalogue.RestoresFinalizerOwner(own[0].ID) {
		own = own[1:]
	}
	r.NextSteps = slices.Concat(found.NextSteps, own)
}

// unreadable is the cause where the objects that are waited for could not be listed.
func (c objectCase) unreadable(summary string, kind cluster.Kind) Cause {
	return Cause{
		Reason: api.Undetermined, Summary: summary,
		Steps: []api.Step{c.step(catalogue.LookLive, api.StepParams{catalogue.Subject: cmp.Or(kind.Resource, "every kind")})},
	}
}

// step fills in a step about the object.
func (c objectCase) step(template catalogue.Template, params api.StepParams) api.Step {
	all := api.StepParams{catalogue.Namespace: c.object.Namespace, catalogue.Object: c.object.Reference()}
	maps.Copy(all, params)
	if c.object.Namespace == "" {
		template = template.ClusterScoped()
	}
	return template.Step(all)
}

// removal is a step that takes a finalizer off, where that may be offered at all.
func (c objectCase) removal(template catalogue.Template, finalizer evidence.Finalizer) []api.Step {
	namespace, _ := c.Object(cluster.Namespaces, "", c.object.Namespace)
	if isPod(c.object) || !hasFinalizer(c.object, finalizer.Name) || (namespace.Deleting() && !c.noPodRunsIn(namespace)) {
		return nil
	}
	patch := lifecycle.RemovalPatch(c.object.Finalizers, finalizer.Name)
	return []api.Step{c.step(template, api.StepParams{catalogue.FinalizerPatch: patch})}
}

func hasFinalizer(object cluster.Object, name string) bool {
	return slices.ContainsFunc(object.Finalizers, func(f evidence.Finalizer) bool { return f.Name == name })
}

func finalizerCulprit(f evidence.Finalizer) api.Culprit {
	return api.Culprit{Kind: api.CulpritFinalizer, Name: f.Name}
}

func objectCulprit(object cluster.Object) api.Culprit {
	if isPod(object) {
		return api.Culprit{Kind: api.CulpritPod, Name: object.Name}
	}
	return api.Culprit{Kind: api.CulpritObject, Name: object.Reference()}
}

// controllerOf words the owner that runs an object, such as "Job nightly", or is empty.
func controllerOf(object cluster.Object) string {
	if owner := metav1.GetControllerOf(&metav1.ObjectMeta{OwnerReferences: object.Owners}); owner != nil {
		workload := lifecycle.WorkloadOf(&metav1.ObjectMeta{OwnerReferences: object.Owners, Labels: object.Labels})
		return string(workload.Kind) + " " + workload.Name
	}
	return ""
}
