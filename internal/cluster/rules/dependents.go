package rules

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/admission"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/cluster/owner"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// This file mirrors https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/controller/garbagecollector/garbagecollector.go

// awaitedDependents lists those for which one of the garbage collector's finalizers waits.
func awaitedDependents(r cluster.Reader, object cluster.Object, finalizer string) ([]cluster.Object, *cluster.Sweep) {
	awaited := func(reference metav1.OwnerReference) bool {
		return reference.UID == object.UID && (finalizer == metav1.FinalizerOrphanDependents || ptr.Deref(reference.BlockOwnerDeletion, false))
	}
	dependents, sweep := cluster.Dependents(r, object)
	return values.Filter(dependents, func(dependent cluster.Object) bool { return slices.ContainsFunc(dependent.Owners, awaited) }), sweep
}

func garbageCollection(r cluster.Reader, object cluster.Object, finalizer evidence.Finalizer) []cause.Cause {
	state := "no dependent is among the kinds that could be listed"
	switch dependents, sweep := awaitedDependents(r, object, finalizer.Name); {
	case sweep.Pending:
		return notReadYet()
	case len(dependents) > 0 && finalizer.Name == metav1.FinalizerOrphanDependents:
		return []cause.Cause{notOrphaned(r, object, finalizer, dependents)}
	case len(dependents) > 0:
		return waitForDependents(r, object, finalizer, dependents)
	case sweep.Coverage.Saved():
		state = "the dump, which has only the kinds that were saved, shows no dependent"
	case len(sweep.Gaps) == 0 && sweep.Coverage.Complete():
		state = "no dependent is left"
	}
	return []cause.Cause{collectorStalled(r, object, finalizer, state)}
}

// waitForDependents follows attemptToDeleteItem: a dependent with another living owner is kept, and only loses its reference.
func waitForDependents(r cluster.Reader, object cluster.Object, finalizer evidence.Finalizer, dependents []cluster.Object) []cause.Cause {
	byOwners := map[Liveness][]cluster.Object{}
	for _, dependent := range dependents {
		others := OwnerAbsent
		if !dependent.Deleting() {
			others = OtherOwners(r, dependent, func(uid types.UID) bool { return uid == object.UID })
		}
		byOwners[others] = append(byOwners[others], dependent)
	}
	causes := waitForDeletionOf(r, object, byOwners[OwnerAbsent], "Foreground deletion waits for", "The garbage collector")
	if kept := byOwners[OwnerAlive]; len(kept) > 0 {
		c := notOrphaned(r, object, finalizer, kept)
		c.Summary += ". " + kept[0].Reference() + " has another owner, so Kubernetes keeps it and only removes this owner's reference"
		causes = append(causes, c)
	}
	if unsure := byOwners[OwnerNotSeen]; len(unsure) > 0 {
		c := notOrphaned(r, object, finalizer, unsure)
		c.Summary += ". " + unsure[0].Reference() + " names another owner, which could not be read"
		c.Steps, c.Key = append(c.Steps, cause.Step(unsure[0], catalogue.ShowOwners)), cause.Key{Reason: c.Reason, Object: unsure[0].Ref()}
		causes = append(causes, c)
	}
	return causes
}

// waitForDeletionOf waits for the objects that are being deleted, and asks why a controller has not deleted the others.
func waitForDeletionOf(r cluster.Reader, object cluster.Object, others []cluster.Object, waits, deleter string) []cause.Cause {
	var causes []cause.Cause
	if deleting := values.Filter(others, cluster.Object.Deleting); len(deleting) > 0 {
		causes = append(causes, cause.WaitFor(api.WaitingForDependents, waits+" "+cluster.Names(deleting), deleting...))
	}
	left := values.Filter(others, func(o cluster.Object) bool { return !o.Deleting() })
	if len(left) == 0 {
		return causes
	}
	c := cause.BlockedBy(api.WaitingForDependents, left[0], deleter+" has not deleted "+cluster.Names(left),
		cause.Steps(left[0], catalogue.TryDelete, catalogue.DeleteDependent)...)
	c.Edges = []api.Edge{cause.Seen(object.End(), left[0].End())}
	return append(causes, blameWebhooks(r, c, left[0].End(), admission.Delete, left))
}

func notOrphaned(r cluster.Reader, object cluster.Object, finalizer evidence.Finalizer, dependents []cluster.Object) cause.Cause {
	c := collectorStalled(r, object, finalizer, "the garbage collector has not yet removed its owner reference from "+cluster.Names(dependents))
	c.Edges = append(c.Edges, cause.Seen(object.End(), dependents[0].End()))
	return blameWebhooks(r, c, dependents[0].End(), admission.Update, dependents)
}

// collectorStalled also names an API that fails, since the garbage collector has to watch every kind.
func collectorStalled(r cluster.Reader, object cluster.Object, finalizer evidence.Finalizer, state string) cause.Cause {
	c := controllerStalled(r, object, finalizer, state)
	_, sweep := cluster.Dependents(r, object)
	failing := cluster.GroupNames(sweep.Failing)
	for _, gap := range sweep.Gaps {
		if gap.Outcome == cluster.Broken {
			failing = append(failing, gap.Query.Kind.GroupResource().String())
		}
	}
	if len(failing) > 0 {
		fact := "The garbage collector watches every kind, and may be blocked by what cannot be listed: " + text.Some(failing)
		c.Edges = append(c.Edges, cause.Seen(object.End(), owner.ControllerManager.End(), fact))
	}
	return c
}

// Liveness says whether an owner keeps its dependent. A later value outweighs an earlier one.
type Liveness int

// The values.
const (
	OwnerAbsent Liveness = iota
	OwnerNotSeen
	OwnerAlive
)

// OtherOwners weighs a dependent's owners, apart from those that are leaving. It follows classifyReferences.
func OtherOwners(r cluster.Reader, dependent cluster.Object, leaving func(types.UID) bool) Liveness {
	liveness := OwnerAbsent
	for _, reference := range values.Filter(dependent.Owners, func(o metav1.OwnerReference) bool { return !leaving(o.UID) }) {
		switch other, coverage := cluster.OwnerOf(r, dependent, reference); {
		case !other.Exists() && coverage.Outcome != cluster.Absent:
			liveness = max(liveness, OwnerNotSeen)
		case other.UID == reference.UID && (!other.Deleting() || other.HasFinalizer(metav1.FinalizerOrphanDependents)):
			return OwnerAlive
		}
	}
	return liveness
}

func dependentsRemain(r cluster.Reader, object cluster.Object, finalizer string) api.Check {
	dependents, sweep := awaitedDependents(r, object, finalizer)
	return remaining("Its dependents", dependents, sweep.Complete())
}
