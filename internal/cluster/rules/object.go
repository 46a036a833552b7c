package rules

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/cluster/owner"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Diagnose says what blocks an object that is being deleted. It reports false for one that has gone since it was listed.
func Diagnose(r cluster.Reader, object cluster.Object) (cluster.Object, cause.Diagnosis, bool) {
	type key struct{ cluster.Ref }
	object, coverage := ReadInFull(r, object)
	if coverage.Outcome == cluster.Absent {
		return object, cause.Diagnosis{}, false
	}
	return object, cluster.Memo(r, key{object.Ref()}, func() cause.Diagnosis {
		d := diagnose(r, object, coverage)
		d.Owners = ownersOf(r, object, d.Causes)
		return d
	}), true
}

func diagnose(r cluster.Reader, object cluster.Object, coverage cluster.Coverage) (d cause.Diagnosis) {
	row := rulesFor(r, object.Kind)
	switch {
	case row.diagnose != nil && object.Typed != nil:
		return row.diagnose(r, object)
	case !r.Clock().Overdue(object.Deadline):
		d.Causes = []cause.Cause{recentlyDeleted(r)}
	case coverage.Pending():
		// Dependents are known from the metadata, so a long chain is followed in one round.
		d.Causes = notReadYet()
		if object.HasFinalizer(metav1.FinalizerDeleteDependents) {
			d.Causes = append(d.Causes, garbageCollection(r, object, evidence.Finalizer{Name: metav1.FinalizerDeleteDependents})...)
		}
	case row.diagnose != nil:
		d.Causes = []cause.Cause{unreadable(object, "It is past its deadline, and only its metadata could be read", object.Kind)}
	case len(object.Finalizers) == 0:
		d.Causes = []cause.Cause{{
			Reason: api.APIServerDeleteIncomplete, Culprit: lifecycle.APIServer, Steps: cause.Steps(object, catalogue.DeleteAgain),
			Summary: "No finalizer is left, but the API server still stores the object",
		}}
	default:
		d.Causes, d.AtStake = finalizerCauses(r, object, object.Finalizers), atStake(r, object)
	}
	return d
}

func recentlyDeleted(r cluster.Reader) cause.Cause {
	return cause.Cause{Reason: api.Progressing, Summary: fmt.Sprintf("It was deleted less than %s ago", r.Clock().StuckAfter)}
}

// notReadYet is a rule's answer while a query of its own is pending. It is never shown.
func notReadYet() []cause.Cause { return []cause.Cause{{Reason: api.Undetermined}} }

// unreadable is the cause where the objects that are waited for could not be listed.
func unreadable(object cluster.Object, summary string, kind cluster.Kind) cause.Cause {
	return cause.Cause{
		Reason: api.Undetermined, Summary: summary, Key: cause.Key{Reason: api.Undetermined, Variant: kind.Resource},
		Steps: []api.Step{cause.Step(object, catalogue.AskWithRights, cause.Subject(kind.Resource))},
	}
}

// finalizerCauses lists what keeps each finalizer on the object. A webhook that refuses every update keeps them all.
func finalizerCauses(r cluster.Reader, object cluster.Object, finalizers []evidence.Finalizer) []cause.Cause {
	type identity struct {
		key     cause.Key
		waitsOn cluster.Ref
	}
	var causes []cause.Cause
	met := sets.New[identity]()
	for _, finalizer := range finalizers {
		for _, c := range waitsFor(r, object, finalizer) {
			// Several finalizers of a volume wait for the same claim.
			id := identity{key: c.Identity()}
			if len(c.WaitsOn) > 0 {
				id = identity{waitsOn: c.WaitsOn[0].Ref()}
			}
			if c.Finalizer = finalizer.Name; !met.Has(id) {
				met.Insert(id)
				causes = append(causes, c)
			}
		}
	}
	// Other deletions come first, since a controller may only be waiting for those.
	slices.SortStableFunc(causes, func(a, b cause.Cause) int { return cmp.Compare(min(len(b.WaitsOn), 1), min(len(a.WaitsOn), 1)) })
	return behindAdmission(r, object, causes)
}

func waitsFor(r cluster.Reader, object cluster.Object, finalizer evidence.Finalizer) []cause.Cause {
	if finalizer.Name == metav1.FinalizerDeleteDependents || finalizer.Name == metav1.FinalizerOrphanDependents {
		return garbageCollection(r, object, finalizer)
	}
	if rule := rulesFor(r, object.Kind).waitsFor; rule != nil {
		if causes := rule(r, object, finalizer); len(causes) > 0 {
			return causes
		}
	}
	if belongsToKubernetes(r, object, finalizer.Name) {
		return []cause.Cause{protected(r, object, finalizer)}
	}
	return waitsForOwner(r, object, finalizer)
}

func atStake(r cluster.Reader, object cluster.Object) string {
	if rule := rulesFor(r, object.Kind).atStake; rule != nil {
		return rule(r, object)
	}
	for _, finalizer := range object.Finalizers {
		if left := r.Profiles().Finalizer(finalizer.Name, object.Kind.GroupKind()).LeavesBehind; left != "" {
			return "Removing finalizer " + finalizer.Name + " leaves behind " + left
		}
	}
	if values.OrZero(cluster.As[cluster.Generic](object)).Spec.DeletionPolicy == "Delete" {
		return "The deletionPolicy of " + object.Reference() + " is Delete: its controller destroys the external resource, " +
			"and removing the finalizer leaves that behind"
	}
	return ""
}

// removal is a step that removes a finalizer, where that may be offered at all. A pod's own rule may still drop it.
func removal(r cluster.Reader, object cluster.Object, template catalogue.Template, finalizer evidence.Finalizer) []api.Step {
	if !object.HasFinalizer(finalizer.Name) {
		return nil
	}
	if namespace, _ := r.Get(cluster.Namespaces, "", object.Namespace); !object.IsPod() && namespace.Deleting() && !hasNoPods(r, namespace) {
		return nil
	}
	override := "--owner-may-be-alive"
	if template.ID == catalogue.RemoveObjectFinalizer.ID && !owner.Find(r, object, finalizer).Workload.Exists() {
		override = "--owner-is-gone"
	}
	return []api.Step{cause.Step(object, template, api.StepParams{
		catalogue.Finalizer: finalizer.Name, catalogue.Override: override, catalogue.FinalizerPatch: lifecycle.RemovalPatch(object.Finalizers, finalizer.Name),
	})}
}

// controllerStalled is the cause where one of kube-controller-manager's finalizers stays for no visible reason.
func controllerStalled(r cluster.Reader, object cluster.Object, finalizer evidence.Finalizer, state string) cause.Cause {
	held, remains := cause.Finalizer(finalizer.Name), fmt.Sprintf("Finalizer %s remains, and %s. ", finalizer.Name, state)
	c := cause.Cause{
		Reason: api.APIServerFinalizerPending, Culprit: held, Owner: cause.Owner{State: cause.OwnerBackingOff},
		Summary: remains + "kube-controller-manager should remove it, and is backing off or has missed the object",
		Edges:   []api.Edge{cause.Seen(object.End(), held.End())}, Steps: cause.Steps(object, catalogue.Retry, catalogue.ReadManagerLog),
	}
	switch leader, fact := owner.ControllerManagerState(r); leader {
	case cause.OwnerLeaderless:
		c.Culprit, c.Owner.State, c.Steps = owner.ControllerManager, leader, cause.Steps(object, catalogue.RestoreControllerManager)
		c.Summary, c.Edges = remains+fact, append(c.Edges, cause.Seen(held.End(), owner.ControllerManager.End()))
	case cause.OwnerRunning:
		c.Edges = append(c.Edges, cause.Seen(held.End(), owner.ControllerManager.End(), fact))
	}
	return c
}
