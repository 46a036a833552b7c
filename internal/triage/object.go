package triage

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
)

// Object is the metadata of anything in a namespace.
type Object struct {
	Resource schema.GroupVersionResource
	Kind     string
	Name     string
	UID      types.UID
	Labels   map[string]string
	// Deadline is the deletionTimestamp: zero until a delete has been accepted.
	Deadline   time.Time
	Finalizers []evidence.Finalizer
}

// NewObject keeps what triage reads of an object's metadata.
func NewObject(resource schema.GroupVersionResource, kind string, meta *metav1.ObjectMeta) Object {
	object := Object{Resource: resource, Kind: kind, Name: meta.Name, UID: meta.UID, Labels: meta.Labels, Finalizers: lifecycle.FinalizersOf(meta)}
	if meta.DeletionTimestamp != nil {
		object.Deadline = meta.DeletionTimestamp.Time
	}
	return object
}

func (o Object) deleting() bool { return !o.Deadline.IsZero() }

func (o Object) isPod() bool { return o.Resource.Group == "" && o.Kind == "Pod" }

// reference names the object as kubectl takes it, such as deployment.apps/web.
func (o Object) reference() string {
	return schema.GroupKind{Group: o.Resource.Group, Kind: strings.ToLower(o.Kind)}.String() + "/" + o.Name
}
