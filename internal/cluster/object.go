package cluster

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/text"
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
	// Typed is nil if only the metadata was read.
	Typed metav1.Object
	// Err says why an object that was asked for in full could not be decoded.
	Err error

	// content is what Content decodes, for a custom resource.
	content []byte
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
		object.Typed = from
	}
	return object
}

// As returns the typed object, or nil. T is its kind's Go type.
func As[T any](object Object) *T {
	whole, _ := any(object.Typed).(*T)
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

// supersedes compares two copies of one object. A delete is never taken back, so the copy that shows it is the later.
func (o Object) supersedes(other Object) bool {
	if whole := o.Typed != nil; whole != (other.Typed != nil) {
		return whole
	}
	return o.Deleting() && !other.Deleting()
}

// Ref identifies an object. It has no group, since two API groups may serve one object.
type Ref struct {
	Kind, Namespace, Name string
	UID                   types.UID
}

// Ref returns the object's identity.
func (o Object) Ref() Ref { return Ref{o.Kind.Kind, o.Namespace, o.Name, o.UID} }

// Exists is false for the zero Object, which stands for one that was not found.
func (o Object) Exists() bool { return o.Name != "" }

// Controller returns the reference to the object's controller, or nil.
func (o Object) Controller() *metav1.OwnerReference {
	return metav1.GetControllerOfNoCopy(&metav1.ObjectMeta{OwnerReferences: o.Owners})
}

// HasFinalizer looks at the metadata only.
func (o Object) HasFinalizer(name string) bool {
	return slices.ContainsFunc(o.Finalizers, func(f evidence.Finalizer) bool { return f.Name == name })
}

// AllFinalizers includes those in a namespace's spec.
func (o Object) AllFinalizers() []evidence.Finalizer {
	finalizers := slices.Clip(o.Finalizers)
	for _, name := range values.OrZero(As[corev1.Namespace](o)).Spec.Finalizers {
		finalizers = append(finalizers, evidence.Finalizer{Name: string(name)})
	}
	return finalizers
}

// AllAs returns those of the objects that were read in full. T is their kind's Go type.
func AllAs[T any](objects []Object) []*T {
	var all []*T
	for _, object := range objects {
		if typed := As[T](object); typed != nil {
			all = append(all, typed)
		}
	}
	return all
}

// Names lists the first few objects as kubectl takes them.
func Names(objects []Object) string { return text.Some(values.Map(objects, Object.Reference)) }
