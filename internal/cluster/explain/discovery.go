package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// apiServiceOf returns the APIService that a group version must have, of which only the name may be known.
func (q *Inquiry) apiServiceOf(gv schema.GroupVersion) cluster.APIService {
	name := gv.Version + "." + gv.Group
	service := values.OrZero(cluster.Get[cluster.APIService](q.Snapshot, cluster.APIServices, "", name))
	service.Name = name
	return service
}

func apiServiceEnd(service cluster.APIService) api.End {
	return cluster.Object{Kind: cluster.APIServices, Name: service.Name}.End()
}

// servedBy is zero for an API that the API server serves itself.
func servedBy(service cluster.APIService) backend {
	return newBackend(admissionv1.WebhookClientConfig{Service: service.Spec.Service})
}

// convertedBy is zero for a resource without a conversion webhook.
func (q *Inquiry) convertedBy(resource string) backend {
	definition := values.OrZero(cluster.Get[cluster.Definition](q.Snapshot, cluster.Definitions, "", resource))
	return newBackend(definition.Spec.Conversion.Webhook.ClientConfig)
}

// failingGroups gives discovery's error for each group that fails for everyone.
func (q *Inquiry) failingGroups() map[schema.GroupVersion]error {
	failing := map[schema.GroupVersion]error{}
	for _, group := range q.groups() {
		if gv, err := schema.ParseGroupVersion(group.Name); err == nil && group.Err != nil && !group.Forbidden {
			failing[gv] = group.Err
		}
	}
	return failing
}

// discoveryNeeds asks for the APIService and the definition of whatever fails.
func (q *Inquiry) discoveryNeeds(content content) []cluster.Query {
	var queries []cluster.Query
	groups := slices.Collect(maps.Keys(q.failingGroups()))
	for _, listing := range content.failed {
		groups = append(groups, listing.Kind.GroupVersion())
		queries = append(queries, cluster.Query{Kind: cluster.Definitions, Name: listing.Kind.GroupResource().String()})
	}
	for _, gv := range groups {
		queries = append(queries, cluster.Query{Kind: cluster.APIServices, Name: q.apiServiceOf(gv).Name})
	}
	return append(queries, q.apiBackendNeeds()...)
}

// listAPIBackendNeeds asks for the backends of the APIServices and definitions that are in sight.
func (q *Inquiry) listAPIBackendNeeds() []cluster.Query {
	var queries []cluster.Query
	for _, service := range cluster.List[cluster.APIService](q.Snapshot, cluster.APIServices, "") {
		queries = append(queries, q.backendNeeds(servedBy(*service))...)
	}
	for _, definition := range q.Objects(cluster.Definitions, "") {
		queries = append(queries, q.backendNeeds(q.convertedBy(definition.Name))...)
	}
	return queries
}

// failedDiscovery reports the API groups that keep deleteAllContent from proving any namespace empty.
func (c namespaceCase) failedDiscovery() []Cause {
	if !c.awaitsController() {
		return nil
	}
	failures := c.discoveryFailures()
	var causes []Cause
	byName := func(a, b schema.GroupVersion) int { return cmp.Compare(a.String(), b.String()) }
	for _, gv := range slices.SortedFunc(maps.Keys(failures), byName) {
		causes = append(causes, c.apiFailure(gv, "API group "+gv.String()+" fails discovery", failures[gv]...))
	}
	if len(causes) == 0 && !c.discoveryAsked() && c.condition(corev1.NamespaceDeletionDiscoveryFailure) != "" {
		return []Cause{{
			Reason: api.APIServerDiscoveryFailed, Summary: "Discovery fails, and the namespace's condition names no group",
			Edges: []api.Edge{c.conditionEdge(corev1.NamespaceDeletionDiscoveryFailure, lifecycle.APIServer.End())},
			Steps: []api.Step{c.step(catalogue.AskDiscovery, nil)},
		}}
	}
	return causes
}

// discoveryFailures gives each failing group with the edge that shows it. An APIService can read Available while its
// discovery fails, so that counts only where discovery could not be asked.
func (c namespaceCase) discoveryFailures() map[schema.GroupVersion][]api.Edge {
	failures := map[schema.GroupVersion][]api.Edge{}
	if c.discoveryAsked() {
		for gv, err := range c.failingGroups() {
			failures[gv] = []api.Edge{seen(c.object.End(), apiServiceEnd(c.apiServiceOf(gv)), "Discovery answers "+words.Quote(err.Error()))}
		}
		return failures
	}
	for _, service := range cluster.List[cluster.APIService](c.Snapshot, cluster.APIServices, "") {
		if version, group, _ := strings.Cut(service.Name, "."); meta.IsStatusConditionFalse(service.Status.Conditions, "Available") {
			failures[schema.GroupVersion{Group: group, Version: version}] = nil
		}
	}
	for _, gv := range c.reportedGroups() {
		failures[gv] = []api.Edge{c.conditionEdge(corev1.NamespaceDeletionDiscoveryFailure, apiServiceEnd(c.apiServiceOf(gv)))}
	}
	return failures
}

// apiFailure follows a failing API to its APIService and backend.
func (c namespaceCase) apiFailure(gv schema.GroupVersion, summary string, edges ...api.Edge) Cause {
	service := c.apiServiceOf(gv)
	params, backend, end := api.StepParams{catalogue.APIService: service.Name}, servedBy(service), apiServiceEnd(service)
	cause := Cause{
		Reason: api.APIServerDiscoveryFailed, Culprit: api.Culprit{Kind: api.CulpritAPIService, Name: service.Name},
		Summary: summary, Edges: edges, Steps: []api.Step{c.step(catalogue.ShowAPIService, params)},
	}
	if backend.isService() {
		cause.Summary += ": its APIService points at " + c.describeBackend(backend)
		state := "APIService " + service.Name + availability(service)
		cause.Edges = append(cause.Edges, seen(c.object.End(), end, state), c.backendEdge(end, backend))
		cause.Steps = []api.Step{c.objectCase(c.object).restoreBackend(backend), c.step(catalogue.DeleteAPIService, params)}
	}
	return cause
}

func availability(service cluster.APIService) string {
	switch available := meta.FindStatusCondition(service.Status.Conditions, "Available"); {
	case available == nil:
		return ""
	case meta.IsStatusConditionTrue(service.Status.Conditions, "Available"):
		return " reads Available, which does not prove that it serves"
	default:
		return fmt.Sprintf(" is not Available (%s): %s", available.Reason, words.Quote(available.Message))
	}
}

// failedLists reports the resources that discovery knows and that cannot be listed.
func (c namespaceCase) failedLists() []Cause {
	if !c.awaitsController() {
		return nil
	}
	var causes []Cause
	for _, listing := range c.content.failed {
		if cause := c.failedList(listing); cause != nil {
			causes = append(causes, *cause)
		}
	}
	if len(causes) > 0 || c.content.answered {
		return causes
	}
	for _, kind := range c.reportedConversions() {
		name := strings.ToLower(kind.String())
		for _, definition := range cluster.List[cluster.Definition](c.Snapshot, cluster.Definitions, "") {
			if definition.Spec.Group == kind.Group && definition.Spec.Names.Kind == kind.Kind {
				name = definition.Name
			}
		}
		edge := c.conditionEdge(corev1.NamespaceDeletionContentFailure, definitionEnd(name))
		causes = append(causes, c.objectCase(c.object).conversionFailure(name, edge))
	}
	return causes
}

func definitionEnd(resource string) api.End {
	return cluster.Object{Kind: cluster.Definitions, Name: resource}.End()
}

// failedList returns nil for an error, such as a timeout, that nothing else shows to be the cluster's fault.
func (c namespaceCase) failedList(listing cluster.Query) *Cause {
	name, gv, coverage := listing.Kind.GroupResource().String(), listing.Kind.GroupVersion(), c.Coverage(listing)
	failure := func(to api.End) api.Edge {
		return seen(c.object.End(), to, "Listing answers "+words.Quote(coverage.Err.Error()))
	}
	conversion, service := c.convertedBy(name), c.apiServiceOf(gv)
	switch {
	case failingConversion.MatchString(coverage.Err.Error()) || c.down(conversion):
		return new(c.objectCase(c.object).conversionFailure(name, failure(definitionEnd(name))))
	case servedBy(service).isService():
		return new(c.apiFailure(gv, name+" cannot be listed", failure(apiServiceEnd(service))))
	case coverage.Outcome != cluster.Broken:
		return nil
	}
	cause := &Cause{
		Reason: api.APIServerDiscoveryFailed, Summary: name + " cannot be listed", Edges: []api.Edge{failure(lifecycle.APIServer.End())},
		Steps: []api.Step{c.step(catalogue.MendListing, api.StepParams{catalogue.Resource: name})},
	}
	if end := definitionEnd(name); conversion != (backend{}) {
		cause.Edges = append(cause.Edges,
			seen(c.object.End(), end, "It has a conversion webhook, which may be the cause"), c.backendEdge(end, conversion))
	}
	return cause
}

func (c objectCase) conversionFailure(resource string, edges ...api.Edge) Cause {
	cause := Cause{
		Reason: api.APIServerDiscoveryFailed, Culprit: api.Culprit{Kind: api.CulpritWebhook, Name: "conversion of " + resource},
		Summary: resource + " cannot be listed: its conversion webhook fails",
		Edges:   edges, Steps: []api.Step{c.step(catalogue.FindConversion, nil)},
	}
	if conversion, end := c.convertedBy(resource), definitionEnd(resource); conversion != (backend{}) {
		cause.Summary += " at " + c.describeBackend(conversion)
		if c.object.Kind.Is(cluster.Definitions) {
			end = c.object.End()
		} else {
			cause.Edges = append(cause.Edges, seen(c.object.End(), end, "CustomResourceDefinition "+resource+" converts by webhook"))
		}
		cause.Edges = append(cause.Edges, c.backendEdge(end, conversion))
		cause.Steps = []api.Step{c.restoreBackend(conversion), c.step(catalogue.DropConversion, api.StepParams{catalogue.Resource: resource})}
	}
	return cause
}
