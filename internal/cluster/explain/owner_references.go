package explain

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

// ownerLiveness says whether the object that an owner reference names keeps its dependent. A later value outweighs an earlier.
type ownerLiveness int

const (
	ownerAbsent ownerLiveness = iota
	ownerNotSeen
	ownerAlive
)

// otherOwners weighs a dependent's owners, apart from those that are leaving.
func (q *Inquiry) otherOwners(dependent cluster.Object, leaving func(types.UID) bool) ownerLiveness {
	liveness := ownerAbsent
	for _, reference := range dependent.Owners {
		if !leaving(reference.UID) {
			liveness = max(liveness, q.livenessOf(reference, dependent.Namespace))
		}
	}
	return liveness
}

// livenessOf mirrors the garbage collector's classifyReferences. An owner that is being deleted will not keep anything.
func (q *Inquiry) livenessOf(reference metav1.OwnerReference, namespace string) ownerLiveness {
	resource := values.Find(q.resources(), func(r cluster.Resource) bool { return r.Is(kindOf(reference)) })
	if resource == nil {
		return ownerNotSeen
	}
	if !resource.Namespaced {
		namespace = ""
	}
	owner, found := q.Object(resource.Kind, namespace, reference.Name)
	if query := (cluster.Query{Kind: resource.Kind, Namespace: namespace, Name: reference.Name}); !found {
		if q.read(query); q.Outcome(query) != cluster.Absent {
			return ownerNotSeen
		}
	}
	if owner.UID != reference.UID || (owner.Deleting() && !slices.Contains(FinalizerNames(owner), metav1.FinalizerOrphanDependents)) {
		return ownerAbsent
	}
	return ownerAlive
}
