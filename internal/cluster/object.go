package cluster

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Object is an object of any kind.
type Object struct {
	Kind            Kind
	Namespace, Name string
	UID             types.UID
	// Version is the resourceVersion.
	Version string
	Labels  map[string]string
	Owners  []metav1.OwnerReference
	// Deadline is the deletionTimestamp: zero until a delete has been accepted.
	Deadline   time.Time
	Finalizers []evidence.Finalizer
	// Writes holds who has written the object since its delete, by its managed fields.
	Writes []Write
	// Whole is nil if only the metadata was read.
	Whole metav1.Object
	// Err says why an object that was asked for whole could not be decoded.
	Err error
}

// NewObject keeps an object's metadata and, if the kind has a Go type, the object itself.
func NewObject(kind Kind, from metav1.Object) Object {
	object := Object{
		Kind: kind, Namespace: from.GetNamespace(), Name: from.GetName(), UID: from.GetUID(), Labels: from.GetLabels(),
		Owners: from.GetOwnerReferences(), Version: from.GetResourceVersion(),
		Deadline:   values.OrZero(from.GetDeletionTimestamp()).UTC(),
		Finalizers: lifecycle.FinalizersOf(&metav1.ObjectMeta{Finalizers: from.GetFinalizers(), ManagedFields: from.GetManagedFields()}),
	}
	if object.Deleting() {
		object.Writes = writesSinceDelete(from)
	}
	if !kind.MetadataOnly() {
		object.Whole = from
	}
	return object
}

// As returns the whole object, or nil. T is its kind's Go type.
func As[T any](object Object) *T {
	whole, _ := any(object.Whole).(*T)
	return whole
}

// Deleting reports whether a delete of the object has been accepted.
func (o Object) Deleting() bool { return !o.Deadline.IsZero() }

// Reference names the object as kubectl takes it, such as deployment.apps/web.
func (o Object) Reference() string {
	return schema.GroupKind{Group: o.Kind.Group, Kind: strings.ToLower(o.Kind.Kind)}.String() + "/" + o.Name
}

// Located is Reference with the namespace, if there is one.
func (o Object) Located() string {
	if o.Namespace == "" {
		return o.Reference()
	}
	return o.Reference() + " -n " + o.Namespace
}

// End returns the object as the end of an edge.
func (o Object) End() api.End {
	return api.End{APIVersion: o.Kind.GroupVersion().String(), Kind: api.Kind(o.Kind.Kind), Namespace: o.Namespace, Name: o.Name, UID: o.UID}
}

// tellsMoreThan compares two copies of one object. A delete is never taken back, so the copy that shows it is the later.
func (o Object) tellsMoreThan(other Object) bool {
	if whole := o.Whole != nil; whole != (other.Whole != nil) {
		return whole
	}
	return o.Deleting() && !other.Deleting()
}
