package cluster

import (
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
)

// DefaultStuckAfter is how long past its deadline a deletion may take.
const DefaultStuckAfter = 30 * time.Second

// View is one of the plugin's questions.
type View int

// The views.
const (
	Overview View = iota
	PodView
	NamespaceView
	// AllView asks for the stuck objects of every kind, and ObjectView for one.
	AllView
	ObjectView
)

// Scope is what the user asked about. Empty fields select everything.
type Scope struct {
	View       View
	Namespace  string
	Pod        string
	Node       string
	Selector   labels.Selector
	StuckAfter time.Duration
	// Moving also asks for the deletions that are not stuck.
	Moving bool
	// Type and Name are ObjectView's object, as the user wrote them. A reader sets Kind with Resolve.
	Type, Name string
	Kind       Kind
}

// ErrNotFound says that the object that a scope names does not exist.
var ErrNotFound = errors.New("not found")

// AnyKind reports whether the scope goes beyond pods and namespaces.
func (s Scope) AnyKind() bool { return s.View == AllView || s.View == ObjectView }

// Subject is the query without which there is no answer.
func (s Scope) Subject() Query {
	switch {
	case s.View == NamespaceView, s.Kind.Is(Namespaces):
		return s.Namespaces()
	case s.View == AllView:
		return Query{Kind: Discovery}
	case s.View == ObjectView:
		return Query{Kind: s.Kind.Metadata(), Namespace: s.Namespace, Name: s.Name}
	}
	return s.Pods(s.Namespace)
}

// Pods asks for the scope's pods in a namespace. They are read whole: the API cannot select on deletionTimestamp, and a
// list of metadata would cost a request for each pod that it finds, at a later moment than the list.
func (s Scope) Pods(namespace string) Query {
	query := Query{Kind: Pods, Namespace: namespace}
	if s.Selector != nil {
		query.Labels = s.Selector.String()
	}
	switch {
	case s.Pod != "":
		query.Fields = fields.OneTermEqualSelector(metav1.ObjectNameField, s.Pod).String()
	case s.Node != "":
		// A drain may be waiting to evict those that are not being deleted.
		query.Fields = fields.OneTermEqualSelector("spec.nodeName", s.Node).String()
	default:
		query.Keep = BeingDeleted
	}
	return query
}

// Namespaces asks for the namespace that the scope names, or else for the terminating ones.
func (s Scope) Namespaces() Query {
	if s.Namespace != "" {
		return Query{Kind: Namespaces, Name: s.Namespace}
	}
	return Query{Kind: Namespaces, Fields: fields.OneTermEqualSelector("status.phase", string(corev1.NamespaceTerminating)).String()}
}

// Covers reports whether a pod is in scope.
func (s Scope) Covers(pod *corev1.Pod) bool {
	selected := s.Selector == nil || s.Selector.Matches(labels.Set(pod.Labels))
	return selected && s.CoversPlace(pod.Namespace, pod.Name, pod.Spec.NodeName)
}

// CoversPlace is Covers for a pod whose labels are not known.
func (s Scope) CoversPlace(namespace, pod, node string) bool {
	return s.Includes(namespace) && selects(s.Pod, pod) && selects(s.Node, node)
}

// Includes reports whether a namespace is the one asked about, or all are.
func (s Scope) Includes(namespace string) bool { return selects(s.Namespace, namespace) }

// CoversNamespaces reports whether namespaces are in scope. A filter on pods leaves them out, since it would hide some
// of what holds them.
func (s Scope) CoversNamespaces() bool {
	return s.View != PodView && !s.AnyKind() && s.Node == "" && s.Selector == nil
}

// ShowsMoving reports whether the answer lists the deletions that are not stuck.
func (s Scope) ShowsMoving() bool {
	return s.Moving || s.Node != "" || (s.View != Overview && s.View != AllView)
}

func selects(wanted, value string) bool { return wanted == "" || wanted == value }
