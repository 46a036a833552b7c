package triage

import (
	"encoding/json"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/internal/diagnosis"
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
	Finalizers []Finalizer
}

// Finalizer is a finalizer and, where managedFields tell, who added it.
type Finalizer struct {
	Name    string
	Manager string
}

// NewObject keeps what triage reads of an object's metadata.
func NewObject(resource schema.GroupVersionResource, kind string, meta *metav1.ObjectMeta) Object {
	object := Object{Resource: resource, Kind: kind, Name: meta.Name, UID: meta.UID, Labels: meta.Labels, Finalizers: finalizersOf(meta)}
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

func finalizersOf(meta *metav1.ObjectMeta) []Finalizer {
	var finalizers []Finalizer
	for _, name := range meta.Finalizers {
		finalizers = append(finalizers, Finalizer{Name: name, Manager: managerOf(name, meta.ManagedFields)})
	}
	return finalizers
}

func managerOf(finalizer string, entries []metav1.ManagedFieldsEntry) string {
	for _, entry := range entries {
		var fields struct {
			Metadata struct {
				Finalizers map[string]struct{} `json:"f:finalizers"`
			} `json:"f:metadata"`
		}
		if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
			continue
		}
		if _, owns := fields.Metadata.Finalizers[`v:"`+finalizer+`"`]; owns {
			return entry.Manager
		}
	}
	return ""
}

func (f Finalizer) owner() string { return diagnosis.FinalizerOwner(f.Name, f.Manager) }
