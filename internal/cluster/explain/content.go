package explain

import (
	"fmt"
	"slices"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/values"
)

var discoveryQuery = cluster.Query{Kind: cluster.Discovery}

// content is what a namespace holds.
type content struct {
	objects []cluster.Object
	// failed lists the queries that the API server failed to answer.
	failed []cluster.Query
	// unseen names what the reader could not list, through no proven fault of the cluster's.
	unseen []api.Unseen
	// answered is set when discovery, and every resource that it knows, gave the reader what it gives the controller.
	answered bool
	// groupFails is set when discovery of some group fails.
	groupFails bool
}

// whole reports whether the namespace is known to hold nothing but its objects.
func (c content) whole() bool { return c.answered && !c.groupFails && len(c.failed) == 0 }

// contentNeeds asks discovery, and then for the metadata of all that it knows. The namespace's conditions would be
// cheaper, but they can report success while pods remain.
func (q *Inquiry) contentNeeds(namespace string) []cluster.Query {
	if q.Dump {
		return []cluster.Query{discoveryQuery, {Kind: cluster.Pods.Metadata(), Namespace: namespace}}
	}
	return append([]cluster.Query{discoveryQuery}, q.listings(namespace)...)
}

func (q *Inquiry) listings(namespace string) []cluster.Query {
	var queries []cluster.Query
	for _, resource := range q.resources() {
		if resource.Namespaced && !q.Dump {
			queries = append(queries, q.listing(resource.Kind, namespace))
		}
	}
	return queries
}

// listing asks for a kind in a namespace. For many terminating namespaces one list serves them all, unless it fails.
func (q *Inquiry) listing(kind cluster.Kind, namespace string) cluster.Query {
	const worthOneList = 10
	all := cluster.Query{Kind: kind, Keep: cluster.InDeletedNamespaces}
	if outcome := q.Outcome(all); q.Scope.Namespace == "" && !q.Dump && q.deletedNamespaces()[namespace] &&
		len(q.deletedNamespaces()) > worthOneList && outcome != cluster.Forbidden && outcome != cluster.Broken {
		return all
	}
	return cluster.Query{Kind: kind, Namespace: namespace}
}

func (q *Inquiry) indexDeletedNamespaces() map[string]bool {
	names := map[string]bool{}
	for _, namespace := range values.Filter(q.Objects(cluster.Namespaces, ""), cluster.Object.Deleting) {
		names[namespace.Name] = true
	}
	return names
}

func (q *Inquiry) discoveryAsked() bool { return q.Outcome(discoveryQuery) == cluster.Seen }

func (q *Inquiry) contentOf(namespace string) content {
	c := content{objects: q.Content(namespace)}
	if !q.discoveryAsked() {
		// The controller removes Events early, so those in a dump that took a while prove nothing.
		c.objects = slices.DeleteFunc(c.objects, func(o cluster.Object) bool { return o.Kind.Is(cluster.Events) })
	}
	listings := q.listings(namespace)
	var forbidden []string
	for _, query := range listings {
		name := query.Kind.GroupResource().String()
		switch coverage := q.Coverage(query); coverage.Outcome {
		case cluster.Seen, cluster.NotServed:
			// The controller's listCollection also passes over a resource that is not served.
		case cluster.Forbidden:
			forbidden = append(forbidden, name)
		case cluster.Unlistable:
			c.unseen = append(c.unseen, api.Unseen{Source: api.Source(name), Why: coverage.Err.Error()})
		case cluster.Broken:
			c.failed = append(c.failed, query)
		case cluster.Failed:
			c.failed = append(c.failed, query)
			c.unseen = append(c.unseen, api.Unseen{Source: api.Source(name), Why: coverage.Err.Error()})
		default:
			c.unseen = append(c.unseen, api.Unseen{Source: api.Source(name), Why: "it was not read"})
		}
	}
	if len(forbidden) > 0 {
		c.unseen = append(c.unseen, api.Unseen{Source: cluster.SourceContent, Why: "you may not list " + strings.Join(forbidden, ", ")})
	}
	groupClosed := slices.ContainsFunc(q.groups(), func(g *cluster.APIGroup) bool { return g.Forbidden })
	c.groupFails = slices.ContainsFunc(q.groups(), func(g *cluster.APIGroup) bool { return g.Err != nil })
	c.answered = q.discoveryAsked() && len(listings) > 0 && len(c.unseen) == 0 && !groupClosed
	return c
}

// stranded says what the usual shortcut, clearing spec.finalizers, would cost.
func (c namespaceCase) stranded() string {
	if !c.awaitsController() {
		return ""
	}
	var left []string
	if len(c.content.objects) > 0 {
		left = append(left, inventory(c.content.objects))
	}
	if !c.content.whole() {
		left = append(left, "anything that could not be listed")
	}
	if len(left) == 0 {
		return "Clearing spec.finalizers would strand nothing in etcd: every resource was listed, and is empty"
	}
	warning := "Do not clear spec.finalizers: that would strand in etcd " + strings.Join(left, ", and ") +
		". Stranded objects are not cleaned up, and reappear in a new namespace of this name"
	if slices.ContainsFunc(c.content.objects, isPod) {
		warning += ". It stops no pod"
	}
	return warning
}

func isPod(object cluster.Object) bool { return object.Kind.Is(cluster.Pods) }

// inventory words objects as "pods (2), widgets.example.com (1)".
func inventory(objects []cluster.Object) string {
	var kinds []string
	for _, group := range groupBy(objects, func(o cluster.Object) string { return o.Kind.GroupResource().String() }) {
		kinds = append(kinds, fmt.Sprintf("%s (%d)", group[0].Kind.GroupResource(), len(group)))
	}
	return strings.Join(kinds, ", ")
}

// objectsNamed is how many objects a cause follows one by one.
const objectsNamed = 3

// references names the first few objects.
func references(objects []cluster.Object) string {
	var names []string
	for _, object := range objects {
		names = append(names, object.Reference())
	}
	return words.Some(names)
}
