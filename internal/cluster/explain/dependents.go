package explain

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/values"
)

func blocks(owner metav1.OwnerReference) bool { return ptr.Deref(owner.BlockOwnerDeletion, false) }

// indexDependents lists, by its UID, the objects that name each owner.
func (q *Inquiry) indexDependents() map[types.UID][]cluster.Object {
	byOwner := map[types.UID][]cluster.Object{}
	for _, object := range q.distinct(func(o cluster.Object) bool { return len(o.Owners) > 0 }) {
		for _, owner := range object.Owners {
			byOwner[owner.UID] = append(byOwner[owner.UID], object)
		}
	}
	return byOwner
}

// dependentNeeds lists every kind, since the API cannot select by owner. A cluster-scoped owner can have dependents anywhere.
func (c objectCase) dependentNeeds() []cluster.Query {
	switch {
	case c.Dump:
		return []cluster.Query{{Kind: cluster.Pods, Namespace: c.object.Namespace, Keep: cluster.OwnedByDeletions}}
	case !c.read(discoveryQuery):
		return []cluster.Query{discoveryQuery}
	case c.Scope.View == cluster.AllView:
		return c.sweep(c.Scope.Namespace, cluster.OwnedByDeletions)
	case c.object.Namespace != "":
		return c.listings(c.object.Namespace)
	}
	// The filter knows only the owners that have been read, and a dependent may be an owner in its turn.
	if deletions := c.sweep("", cluster.BeingDeleted); !c.read(deletions...) {
		return deletions
	}
	return c.sweep("", cluster.OwnedByDeletions)
}

// awaitedDependents lists those for which one of the garbage collector's finalizers waits.
func (c objectCase) awaitedDependents(finalizer string) []cluster.Object {
	holds := func(owner metav1.OwnerReference) bool {
		return owner.UID == c.object.UID && (finalizer == metav1.FinalizerOrphanDependents || blocks(owner))
	}
	return values.Filter(c.dependents()[c.object.UID], func(dependent cluster.Object) bool {
		return slices.ContainsFunc(dependent.Owners, holds) && (c.object.Namespace == "" || c.object.Namespace == dependent.Namespace)
	})
}

// garbageCollection mirrors processDeletingDependentsItem and orphanDependents in the garbage collector.
func (c objectCase) garbageCollection(finalizer evidence.Finalizer) []Cause {
	needs := c.dependentNeeds()
	if !c.read(needs...) {
		return notReadYet()
	}
	orphans := finalizer.Name == metav1.FinalizerOrphanDependents
	dependents := c.awaitedDependents(finalizer.Name)
	switch {
	case len(dependents) > 0 && orphans:
		return c.notOrphaned(finalizer, dependents)
	case len(dependents) > 0:
		return c.waitForDependents(finalizer, dependents)
	case !c.Dump && c.seenAll(needs...):
		return c.collectorStalls(finalizer, "no dependent is left")
	case c.Dump:
		return c.collectorStalls(finalizer, "the dump, which holds only the kinds that were saved, shows no dependent")
	}
	return c.collectorStalls(finalizer, "no dependent is among the kinds that could be listed")
}

// waitForDependents mirrors attemptToDeleteItem: a dependent with another living owner is kept, and only loses its reference.
// https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/controller/garbagecollector/garbagecollector.go
func (c objectCase) waitForDependents(finalizer evidence.Finalizer, dependents []cluster.Object) []Cause {
	byFate := map[ownerLiveness][]cluster.Object{}
	for _, dependent := range dependents {
		others := ownerAbsent
		if !dependent.Deleting() {
			others = c.otherOwners(dependent, func(uid types.UID) bool { return uid == c.object.UID })
		}
		byFate[others] = append(byFate[others], dependent)
	}
	causes := c.waitForDeletionOf(byFate[ownerAbsent], "Foreground deletion waits for", "The garbage collector")
	if kept := byFate[ownerAlive]; len(kept) > 0 {
		cause := c.notOrphaned(finalizer, kept)[0]
		cause.Summary += ". " + kept[0].Reference() + " has another owner, so Kubernetes keeps it and only removes this owner's reference"
		causes = append(causes, cause)
	}
	if unsure := byFate[ownerNotSeen]; len(unsure) > 0 {
		cause := c.notOrphaned(finalizer, unsure)[0]
		cause.Summary += ". " + unsure[0].Reference() + " names another owner, which could not be read"
		cause.Steps = append(slices.Clip(cause.Steps), c.objectCase(unsure[0]).step(catalogue.ShowOwners, nil))
		causes = append(causes, cause)
	}
	return causes
}

// waitForDeletionOf follows the objects that are being deleted, and asks why a controller has not deleted the others.
func (c objectCase) waitForDeletionOf(objects []cluster.Object, waits, deleter string) []Cause {
	var causes []Cause
	if deleting := values.Filter(objects, cluster.Object.Deleting); len(deleting) > 0 {
		causes = append(causes, waitFor(api.WaitingForDependents, waits+" "+references(deleting), c.follow(deleting...)))
	}
	left := values.Filter(objects, func(o cluster.Object) bool { return !o.Deleting() })
	if len(left) == 0 {
		return causes
	}
	first := c.objectCase(left[0])
	cause := Cause{
		Reason: api.WaitingForDependents, Culprit: objectCulprit(first.object), On: first.object,
		Summary: fmt.Sprintf("%s has not deleted %s", deleter, references(left)),
		Edges:   []api.Edge{seen(c.object.End(), first.object.End())},
		Steps:   []api.Step{first.step(catalogue.TryDelete, nil), first.step(catalogue.DeleteDependent, nil)},
	}
	first.blameWebhooks(&cause, deletion, left)
	return append(causes, cause)
}

func (c objectCase) notOrphaned(finalizer evidence.Finalizer, dependents []cluster.Object) []Cause {
	first := c.objectCase(dependents[0])
	cause := c.collectorStalls(finalizer, "the garbage collector has yet to take its owner reference off "+references(dependents))[0]
	cause.Edges = append(cause.Edges, seen(c.object.End(), first.object.End()))
	first.blameWebhooks(&cause, update, dependents)
	return []Cause{cause}
}

// collectorStalls also names an API that fails, since the garbage collector has to watch every kind.
func (c objectCase) collectorStalls(finalizer evidence.Finalizer, state string) []Cause {
	cause := c.managerStalls(finalizer, state)
	var failing []string
	for _, group := range c.groups() {
		if group.Err != nil && !group.Forbidden {
			failing = append(failing, group.Name)
		}
	}
	for _, query := range c.dependentNeeds() {
		if c.Outcome(query) == cluster.Broken {
			failing = append(failing, query.Kind.GroupResource().String())
		}
	}
	if len(failing) > 0 {
		fact := "The garbage collector watches every kind, and may be held up by what cannot be listed: " + words.Some(failing)
		cause.Edges = append(cause.Edges, seen(c.object.End(), controllerManager.End(), fact))
	}
	return []Cause{cause}
}

// foregroundOwner returns the object's owner if that is being deleted in the foreground.
func (c objectCase) foregroundOwner() (cluster.Object, bool) {
	for _, reference := range c.object.Owners {
		if owner, known := c.deletions()[reference.UID]; known && hasFinalizer(owner, metav1.FinalizerDeleteDependents) {
			return owner, true
		}
	}
	return cluster.Object{}, false
}
