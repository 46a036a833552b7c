package cluster

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Query asks for one object by its name, or else for a list.
type Query struct {
	Kind            Kind
	Namespace, Name string
	// Labels and Fields are selectors, as the API takes them.
	Labels, Fields string
	Keep           Filter
}

// Filter says which of a long list's objects are worth their memory, where the API has no selector for them.
type Filter int

// The filters.
const (
	Everything Filter = iota
	BeingDeleted
	// AboutPodsBeingDeleted keeps the Events of such pods as are already in the snapshot.
	AboutPodsBeingDeleted
	// WithClaims keeps the pods that use a PersistentVolumeClaim.
	WithClaims
	// AboutDeletions keeps the Events of any object in the snapshot that is being deleted.
	AboutDeletions
	// OwnedByDeletions keeps the dependents of such objects.
	OwnedByDeletions
	// InDeletedNamespaces keeps the content of such namespaces.
	InDeletedNamespaces
	// WithOwners keeps the objects that have an owner reference.
	WithOwners
)

// Keeps reports whether an object passes a query's filter.
func (s *Snapshot) Keeps(query Query, object Object) bool {
	switch query.Keep {
	case BeingDeleted:
		return object.Deleting()
	case AboutPodsBeingDeleted, AboutDeletions:
		about := values.OrZero(As[corev1.Event](object)).InvolvedObject
		pod, _ := s.Object(Pods, about.Namespace, about.Name)
		return pod.Deleting() || (query.Keep == AboutDeletions && s.deleting[about.UID])
	case WithClaims:
		pod := As[corev1.Pod](object)
		return pod != nil && len(lifecycle.ClaimsOf(pod)) > 0
	case OwnedByDeletions:
		return slices.ContainsFunc(object.Owners, func(owner metav1.OwnerReference) bool { return s.deleting[owner.UID] })
	case WithOwners:
		return len(object.Owners) > 0
	case InDeletedNamespaces:
		namespace, _ := s.Object(Namespaces, "", object.Namespace)
		return namespace.Deleting()
	}
	return true
}

// Coverage says whether a query was seen whole, and if not, why.
type Coverage struct {
	Outcome Outcome
	// Err is the cause of any outcome but Seen. A dump leaves it nil for what nobody would expect it to hold.
	Err error
	// Source names what is lacking, if that is not the kind's own Source.
	Source api.Source
	// At is when the objects were read, if that is known to differ from the snapshot's clock.
	At time.Time
}

// Outcome is how a query went. Only Seen and Absent prove that what is not in the store does not exist.
type Outcome int

// The outcomes.
const (
	NotAsked Outcome = iota
	Seen
	// Absent is the API server's own word that the named object does not exist.
	Absent
	Forbidden
	// NotServed is a resource that the API server does not have, and that discovery does not offer either.
	NotServed
	// Unlistable is a resource that answers 404 or 405 although discovery offers it, or could not be asked.
	Unlistable
	// Broken is the API server's own word that it failed, rather than that it is busy.
	Broken
	// Failed is any other error, such as a timeout, which alone proves no fault.
	Failed
	// NotSaved is what a dump lacks, or cannot show to be whole.
	NotSaved
)

// Failed reports whether a live cluster was asked, and did not answer.
func (o Outcome) Failed() bool {
	return o == Forbidden || o == Unlistable || o == Broken || o == Failed
}

// Cover records how a query went.
func (s *Snapshot) Cover(query Query, coverage Coverage) {
	if _, asked := s.coverage[query]; !asked {
		s.asked = append(s.asked, query)
	}
	s.coverage[query] = coverage
}

// Coverage returns how a query went.
func (s *Snapshot) Coverage(query Query) Coverage { return s.coverage[query] }

// Outcome returns the outcome of a query's coverage.
func (s *Snapshot) Outcome(query Query) Outcome { return s.coverage[query].Outcome }

// Asked lists the queries in the order in which they were needed.
func (s *Snapshot) Asked() []Query { return slices.Clone(s.asked) }

// Needs lists what is wanted of a cluster, given what has been read so far. It may repeat itself.
type Needs func(*Snapshot) []Query

// Fill has a reader answer one round of queries after another, until nothing new is asked.
func (s *Snapshot) Fill(needs Needs, answer func([]Query) error) error {
	for {
		var round []Query
		for _, query := range needs(s) {
			if _, asked := s.coverage[query]; !asked {
				s.Cover(query, Coverage{})
				round = append(round, query)
			}
		}
		if len(round) == 0 {
			return nil
		}
		if err := answer(round); err != nil {
			return err
		}
	}
}
