// Package cluster holds what was read of a cluster: one store of objects, and for each query whether it was seen whole.
// The packages live and dump fill a Snapshot, and the package explain says what to ask and what it means.
package cluster

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// Snapshot is what was read of a cluster, live or from a dump. It is not safe for concurrent use.
type Snapshot struct {
	Scope Scope
	Clock Clock
	// PodsByNode counts the pods in scope, of which most are not kept.
	PodsByNode map[string]int
	// Looks is empty unless agents were asked for a fresh look.
	Looks Looks
	// Gap says why some of the scope could not be listed. A snapshot with a gap can show that something is stuck, never
	// that nothing is.
	Gap error
	// Dump is set for what was saved earlier, which holds only some kinds and never proves a list whole.
	Dump bool
	// Unread names the files of a dump that were passed over. Unlike a gap, they leave an answer to give about the rest.
	Unread []api.Unseen

	objects  map[schema.GroupKind]map[string]namesakes
	deleting map[types.UID]bool
	coverage map[Query]Coverage
	asked    []Query
}

// namesakes holds one namespace's objects of a kind by name. A dump that was saved twice can give a name two UIDs.
type namesakes map[string][]Object

// NewSnapshot returns an empty snapshot, ready to be filled.
func NewSnapshot(scope Scope) *Snapshot {
	return &Snapshot{
		Scope: scope, PodsByNode: map[string]int{},
		objects: map[schema.GroupKind]map[string]namesakes{}, deleting: map[types.UID]bool{}, coverage: map[Query]Coverage{},
	}
}

// Put stores an object. Of two copies it keeps the one that tells more, or else the later.
func (s *Snapshot) Put(object Object) {
	if object.Deleting() {
		s.deleting[object.UID] = true
	}
	kind := object.Kind.GroupKind()
	if s.objects[kind] == nil {
		s.objects[kind] = map[string]namesakes{}
	}
	if s.objects[kind][object.Namespace] == nil {
		s.objects[kind][object.Namespace] = namesakes{}
	}
	byName := s.objects[kind][object.Namespace]
	copies := byName[object.Name]
	if i := slices.IndexFunc(copies, func(o Object) bool { return o.UID == object.UID }); i < 0 {
		byName[object.Name] = append(copies, object)
	} else if !copies[i].tellsMoreThan(object) {
		copies[i] = object
	}
}

// Object returns the object of that name that was stored last.
func (s *Snapshot) Object(kind Kind, namespace, name string) (Object, bool) {
	copies := s.objects[kind.GroupKind()][namespace][name]
	if len(copies) == 0 {
		return Object{}, false
	}
	return copies[len(copies)-1], true
}

// Objects lists a kind in order of name, in one namespace or, for "", in all. Only Coverage says whether that is all of them.
func (s *Snapshot) Objects(kind Kind, namespace string) []Object {
	byNamespace := s.objects[kind.GroupKind()]
	if namespace != "" {
		return byNamespace[namespace].sorted()
	}
	var objects []Object
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		objects = append(objects, byNamespace[namespace].sorted()...)
	}
	return objects
}

// Kinds lists those of which an object is stored, in order of group and name, without their Go types.
func (s *Snapshot) Kinds() []Kind {
	var kinds []Kind
	for _, byNamespace := range s.objects {
		kinds = append(kinds, anyOf(anyOf(byNamespace))[0].Kind.Metadata())
	}
	slices.SortFunc(kinds, func(a, b Kind) int { return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind)) })
	return kinds
}

func anyOf[V any](values map[string]V) (value V) {
	for _, value = range values {
		break
	}
	return value
}

// Holds reports whether any object of a kind is stored, in one namespace or, for "", in any.
func (s *Snapshot) Holds(kind Kind, namespace string) bool {
	byNamespace := s.objects[kind.GroupKind()]
	return len(byNamespace[namespace]) > 0 || (namespace == "" && len(byNamespace) > 0)
}

// Content lists a namespace's objects of every kind.
func (s *Snapshot) Content(namespace string) []Object {
	var objects []Object
	for _, byNamespace := range s.objects {
		objects = append(objects, byNamespace[namespace].sorted()...)
	}
	slices.SortStableFunc(objects, func(a, b Object) int {
		return cmp.Or(cmp.Compare(a.Kind.Group, b.Kind.Group), cmp.Compare(a.Kind.Kind, b.Kind.Kind))
	})
	return objects
}

func (n namesakes) sorted() []Object {
	var objects []Object
	for _, name := range slices.Sorted(maps.Keys(n)) {
		objects = append(objects, n[name]...)
	}
	return objects
}

// Get returns an object that was read whole, or nil. T is the kind's Go type.
func Get[T any](s *Snapshot, kind Kind, namespace, name string) *T {
	object, _ := s.Object(kind, namespace, name)
	return As[T](object)
}

// List is Objects for those that were read whole. T is the kind's Go type.
func List[T any](s *Snapshot, kind Kind, namespace string) []*T {
	var list []*T
	for _, object := range s.Objects(kind, namespace) {
		if whole := As[T](object); whole != nil {
			list = append(list, whole)
		}
	}
	return list
}

// CountPod counts a pod that is in scope.
func (s *Snapshot) CountPod(pod *corev1.Pod) { s.PodsByNode[pod.Spec.NodeName]++ }

// PodsSeen is the number of pods in scope.
func (s *Snapshot) PodsSeen() int {
	seen := 0
	for _, count := range s.PodsByNode {
		seen += count
	}
	return seen
}
