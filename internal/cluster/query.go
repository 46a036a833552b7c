package cluster

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/pastgrace/pastgrace/internal/lifecycle"
)

// Query asks for one object by name, or for a list. An empty Namespace means all of them.
type Query struct {
	Kind            Kind
	Namespace, Name string
	// Labels and Fields are selectors, as the API takes them.
	Labels, Fields string
	// By selects the objects that have Key in an index or, with an empty Key, any key.
	By  *Index
	Key string
}

// Index gives objects keys by which a Query can select them.
type Index struct {
	// Name identifies it in a saved answer.
	Name string
	// Field is the field selector with which the API server applies the index, if it has one.
	Field string
	Keys  func(Object) []string
}

// The indexes that several packages use.
var (
	// Terminating selects the objects that are being deleted.
	Terminating = &Index{Name: "terminating", Keys: func(o Object) []string { return keyIf(o.Deleting(), "true") }}
	// Owned selects the objects that have an owner reference.
	Owned = &Index{Name: "owned", Keys: func(o Object) []string { return keyIf(len(o.Owners) > 0, "true") }}
	// OwnedExceptPods spares a Sweep the longest list.
	OwnedExceptPods = &Index{Name: "ownedExceptPods", Keys: Owned.Keys}
	// Finalized selects the objects that have a finalizer.
	Finalized = &Index{Name: "finalized", Keys: func(o Object) []string { return keyIf(len(o.Finalizers) > 0, "true") }}
	// ByName is for a list, where a get would need another verb or the namespace.
	ByName = &Index{Name: "name", Field: metav1.ObjectNameField, Keys: func(o Object) []string { return []string{o.Name} }}
	// PodsByNode is keyed by the node's name.
	PodsByNode = IndexOf("node", "spec.nodeName", func(pod *corev1.Pod) []string { return keyIf(pod.Spec.NodeName != "", pod.Spec.NodeName) })
	// PodsByClaim is keyed by the names of a pod's PersistentVolumeClaims.
	PodsByClaim = IndexOf("claim", "", lifecycle.ClaimsOf)
	// EventsByObject is keyed by the name of the involved object.
	EventsByObject = IndexOf("object", "involvedObject.name", func(e *corev1.Event) []string { return []string{e.InvolvedObject.Name} })
)

// IndexOf declares an index over a kind whose Go type is T.
func IndexOf[T any](name, field string, keys func(*T) []string) *Index {
	return &Index{Name: name, Field: field, Keys: func(o Object) []string {
		if typed := As[T](o); typed != nil {
			return keys(typed)
		}
		return nil
	}}
}

func keyIf(condition bool, key string) []string {
	if condition {
		return []string{key}
	}
	return nil
}

// PodsOn asks for a node's pods.
func PodsOn(node string) Query { return Query{Kind: Pods, By: PodsByNode, Key: node} }

// FieldSelector returns all that the API server can select by.
func (q Query) FieldSelector() string {
	if q.Key == "" || q.By.Field == "" {
		return q.Fields
	}
	return strings.TrimPrefix(q.Fields+","+fields.OneTermEqualSelector(q.By.Field, q.Key).String(), ",")
}

// Matcher returns the test that the objects of the answer pass. A selector that does not parse matches nothing.
func (q Query) Matcher() func(Object) bool {
	byLabels, labelsErr := labels.Parse(q.Labels)
	byFields, fieldsErr := fields.ParseSelector(q.Fields)
	return func(o Object) bool {
		switch {
		case labelsErr != nil, fieldsErr != nil, q.Namespace != "" && q.Namespace != o.Namespace, q.Name != "" && q.Name != o.Name:
			return false
		case q.By != nil && !slices.ContainsFunc(q.By.Keys(o), func(key string) bool { return q.Key == "" || q.Key == key }):
			return false
		}
		return byLabels.Matches(labels.Set(o.Labels)) && (byFields.Empty() || byFields.Matches(o.fields()))
	}
}

// fields returns the selectable fields that queries use, as the API server computes them.
func (o Object) fields() fields.Set {
	set := fields.Set{"metadata.namespace": o.Namespace}
	switch typed := o.Typed.(type) {
	case *corev1.Event:
		set["type"], set["reason"], set["reportingComponent"] = typed.Type, typed.Reason, typed.ReportingController
	case *corev1.Namespace:
		if o.Deleting() {
			set["status.phase"] = string(corev1.NamespaceTerminating)
		}
	}
	return set
}

// Supersets lists the queries whose answers include this one's, beginning with itself.
func (q Query) Supersets() []Query {
	queries := []Query{q}
	for _, widen := range []func(*Query){
		func(q *Query) { q.Name = "" }, func(q *Query) { q.Key = "" }, func(q *Query) { q.By, q.Key = nil, "" },
		func(q *Query) { q.Labels = "" }, func(q *Query) { q.Fields = "" }, func(q *Query) { q.Namespace, q.Name = "", "" },
	} {
		wider := q
		if widen(&wider); wider == q {
			continue
		}
		for _, query := range queries {
			widen(&query)
			queries = append(queries, query)
		}
	}
	return queries
}
