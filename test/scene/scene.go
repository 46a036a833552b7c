// Package scene builds small clusters in memory, for the tests of rules. What only a real API server can show is in
// test/triage and test/plugin.
package scene

import (
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

// Now is the time at which every scene is evaluated.
var Now = time.Date(2026, 5, 4, 12, 0, 0, 0, time.UTC)

// Ago returns a time before Now.
func Ago(d time.Duration) metav1.Time { return metav1.NewTime(Now.Add(-d)) }

// Scene is a cluster under construction. It starts with one Ready node.
type Scene struct {
	// A Change applies to the latest of each.
	Node      *corev1.Node
	Pod       *corev1.Pod
	Event     *corev1.Event
	Namespace *corev1.Namespace
	Report    *cluster.Report

	objects []placed
	// failures overrides the coverage of the queries for a resource, by its plural.
	failures  map[string]cluster.Coverage
	dump      bool
	refreshes map[string]cluster.Refresh
}

type placed struct {
	kind   cluster.Kind
	object metav1.Object
}

// Change adds to a scene, or edits it.
type Change func(*Scene)

// New applies the changes in order.
func New(changes ...Change) *Scene {
	s := &Scene{failures: map[string]cluster.Coverage{}, refreshes: map[string]cluster.Refresh{}}
	s.Node = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}}
	s.Add(cluster.Nodes, s.Node)
	Together(NodeReady(corev1.ConditionTrue), Together(changes...))(s)
	return s
}

// Add adds an object, which later changes may still edit.
func (s *Scene) Add(kind cluster.Kind, object metav1.Object) {
	s.objects = append(s.objects, placed{kind, object})
}

// With is Add as a Change.
func With(kind cluster.Kind, object metav1.Object) Change {
	return func(s *Scene) { s.Add(kind, object) }
}

// Together makes one change of several.
func Together(changes ...Change) Change {
	return func(s *Scene) {
		for _, apply := range changes {
			apply(s)
		}
	}
}

// Fails makes every query for a resource fail.
func Fails(resource string, outcome cluster.Outcome, message string) Change {
	return func(s *Scene) { s.failures[resource] = cluster.Coverage{Outcome: outcome, Err: errors.New(message)} }
}

// Forbidden takes away the right to read a resource.
func Forbidden(resource string) Change {
	return Fails(resource, cluster.Forbidden, resource+" is forbidden")
}

// Dumped makes the scene a dump, in which a missing object proves nothing.
func Dumped(s *Scene) { s.dump = true }

// Refreshed has the node's agent asked for a refresh, which fails unless the error is nil.
func Refreshed(err error) Change {
	return func(s *Scene) { s.refreshes[s.Node.Name] = cluster.Refresh{Requested: true, Err: err} }
}

// Offered has discovery offer kinds, each in an API group version of its own or beside those already there.
func Offered(resources ...cluster.Resource) Change {
	return func(s *Scene) {
		for _, resource := range resources {
			resource.Kind = resource.Metadata()
			s.group(resource.GroupVersion().String()).Resources = append(s.group(resource.GroupVersion().String()).Resources, resource)
		}
	}
}

func (s *Scene) group(name string) *cluster.APIGroup {
	for _, p := range s.objects {
		if group, isGroup := p.object.(*cluster.APIGroup); isGroup && group.Name == name {
			return group
		}
	}
	group := &cluster.APIGroup{ObjectMeta: metav1.ObjectMeta{Name: name}}
	s.Add(cluster.Discovery, group)
	return group
}
