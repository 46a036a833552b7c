// Package triage judges stuck pods and namespaces from outside their nodes. It
// does no I/O and reads no clock: the packages live and dump fill a Snapshot,
// Judge turns it into a Report, and the package render prints that.
package triage

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// Snapshot is what was read of a cluster, live or from a dump.
type Snapshot struct {
	Clock Clock

	// Pods holds those that Scope.Keeps, out of the PodsSeen in scope.
	Pods     []*corev1.Pod
	PodsSeen int
	Nodes    map[string]Node
	Events   []Event
	Budgets  []*policyv1.PodDisruptionBudget

	Namespaces []*corev1.Namespace
	// AllNamespaces is set when no terminating namespace is missing from Namespaces.
	AllNamespaces bool
	Contents      map[string]*Content
	// Discovery is nil unless discovery itself was asked.
	Discovery   *Discovery
	APIServices map[string]APIService
	Definitions map[string]Definition
	Webhooks    []Webhook
	// AllWebhooks is set when a webhook that is not in Webhooks does not exist.
	AllWebhooks bool
	Endpoints   map[types.NamespacedName]Endpoints

	Unseen []api.Unseen
	// Gap says why some of what was asked about could not be listed. A snapshot
	// with a gap can show that something is stuck, never that nothing is.
	Gap error
}

// NewSnapshot returns an empty snapshot, ready to be filled.
func NewSnapshot() *Snapshot {
	return &Snapshot{
		Nodes:       map[string]Node{},
		Contents:    map[string]*Content{},
		APIServices: map[string]APIService{},
		Definitions: map[string]Definition{},
		Endpoints:   map[types.NamespacedName]Endpoints{},
	}
}

// The sources that a snapshot can lack.
const (
	SourcePods        api.Source = "pods"
	SourceNodes       api.Source = "nodes"
	SourceLeases      api.Source = "leases"
	SourceEvents      api.Source = "events"
	SourceBudgets     api.Source = "poddisruptionbudgets"
	SourceNamespaces  api.Source = "namespaces"
	SourceContent     api.Source = "namespace content"
	SourceDiscovery   api.Source = "discovery"
	SourceAPIServices api.Source = "apiservices"
	SourceDefinitions api.Source = "customresourcedefinitions"
	SourceWebhooks    api.Source = "admission webhooks"
	SourceEndpoints   api.Source = "endpoints"
)

// CouldNotRead records the first reason for which a source is missing.
func (s *Snapshot) CouldNotRead(source api.Source, why string) {
	if len(s.unseen(source)) == 0 {
		s.Unseen = append(s.Unseen, api.Unseen{Source: source, Why: why})
	}
}

func (s *Snapshot) unseen(sources ...api.Source) []api.Unseen {
	return filter(s.Unseen, func(u api.Unseen) bool { return slices.Contains(sources, u.Source) })
}

// Clock is the moment at which a snapshot is judged.
type Clock struct {
	Now time.Time `json:"time"`
	// Basis words where the time comes from.
	Basis string `json:"basis"`
}

// Node is what is known of a node. The zero value is one that was not seen.
type Node struct {
	Object *corev1.Node
	// Gone is set only on proof that the Node object does not exist.
	Gone bool
	// LeaseRenewed and LeaseExpires are zero where the Lease was not seen.
	LeaseRenewed, LeaseExpires time.Time
}

// Content is what a namespace holds.
type Content struct {
	Objects  []Object
	Failures []ListFailure
	// Unseen names the resources that the reader was not allowed to list.
	Unseen []api.Unseen
	// Complete is set when every resource that discovery knows was asked.
	Complete bool
}

// ListFailure is a resource that the API server failed to list.
type ListFailure struct {
	Resource schema.GroupVersionResource
	Error    string
	// Inconclusive marks an error, such as a timeout, that alone proves no fault.
	Inconclusive bool
}

// Discovery is the outcome of asking the API server for its resources.
type Discovery struct {
	Failures map[schema.GroupVersion]string
}

// Endpoints is the state of a Service that the API server calls.
type Endpoints struct {
	NoService bool
	Ready     int
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
