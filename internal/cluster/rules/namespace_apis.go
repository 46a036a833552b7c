package rules

import (
	"fmt"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/admission"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// apiService is the APIService that a group version must have, of which only the name may be known.
type apiService struct {
	cluster.APIService
	end api.End
	// backend is zero for an API that the API server serves itself.
	backend admission.Backend
}

func apiServiceOf(r cluster.Reader, gv schema.GroupVersion) apiService {
	name := gv.Version + "." + gv.Group
	found, _ := cluster.Get[cluster.APIService](r, cluster.APIServices, "", name)
	service := values.OrZero(found)
	return apiService{
		service, cluster.Object{Kind: cluster.APIServices, Name: name}.End(),
		admission.BackendOf(admissionv1.WebhookClientConfig{Service: service.Spec.Service}),
	}
}

// failedDiscovery reports the API groups that keep the controller from proving any namespace empty.
func (n terminatingNamespace) failedDiscovery() []cause.Cause {
	if !n.awaitsController() {
		return nil
	}
	const condition = corev1.NamespaceDeletionDiscoveryFailure
	failures := map[string][]api.Edge{}
	for _, group := range n.content.Failing {
		gv, _ := schema.ParseGroupVersion(group.Name) // discovery has formatted it
		failures[group.Name] = []api.Edge{cause.Seen(n.object.End(), apiServiceOf(n.r, gv).end, "Discovery returns "+text.Quote(group.Err.Error()))}
	}
	// An APIService can be Available while its discovery fails, so it counts only where discovery could not be asked.
	asked := n.content.Coverage.Complete()
	if !asked {
		services, _ := cluster.List[cluster.APIService](n.r, cluster.Query{Kind: cluster.APIServices})
		for _, service := range services {
			if version, group, _ := strings.Cut(service.Name, "."); meta.IsStatusConditionFalse(service.Status.Conditions, "Available") {
				failures[schema.GroupVersion{Group: group, Version: version}.String()] = nil
			}
		}
		for _, match := range failingGroup.FindAllStringSubmatch(conditionOf(n.Namespace, condition), -1) {
			gv := schema.GroupVersion{Group: match[1], Version: match[2]}
			failures[gv.String()] = []api.Edge{n.conditionEdge(condition, apiServiceOf(n.r, gv).end)}
		}
	}
	if len(failures) == 0 && !asked && conditionOf(n.Namespace, condition) != "" {
		return []cause.Cause{{
			Reason: api.APIServerDiscoveryFailed, Summary: "Discovery fails, and the namespace's condition names no group",
			Edges: []api.Edge{n.conditionEdge(condition, lifecycle.APIServer.End())}, Steps: []api.Step{n.step(catalogue.AskDiscovery)},
		}}
	}
	return values.Map(slices.Sorted(maps.Keys(failures)), func(name string) cause.Cause {
		gv, _ := schema.ParseGroupVersion(name)
		return n.apiFailure(apiServiceOf(n.r, gv), "API group "+name+" fails discovery", "", failures[name]...)
	})
}

// apiFailure follows a failing API to its APIService and backend.
func (n terminatingNamespace) apiFailure(service apiService, summary, failure string, edges ...api.Edge) cause.Cause {
	params := api.StepParams{catalogue.APIService: service.end.Name}
	c := cause.Cause{
		Reason: api.APIServerDiscoveryFailed, Culprit: api.Culprit{Kind: api.CulpritAPIService, Name: service.end.Name},
		Summary: summary, Edges: edges, Steps: []api.Step{n.step(catalogue.ShowAPIService, params)},
	}
	if !service.backend.IsService() {
		return c
	}
	state, backend := "APIService "+service.Name, service.backend.State(n.r)
	available := meta.FindStatusCondition(service.Status.Conditions, "Available")
	if available != nil && available.Status == metav1.ConditionTrue {
		state += " is Available, which does not prove that it serves"
	} else if available != nil {
		state += fmt.Sprintf(" is not Available (%s): %s", available.Reason, text.Quote(available.Message))
	}
	c.Summary += ": its APIService points at " + backend.Describe()
	c.Edges = append(c.Edges, cause.Seen(n.object.End(), service.end, state), backend.Edge(service.end))
	if c.Steps = []api.Step{backend.Step(n.r, values.OrZero(available).Message+" "+failure)}; !backend.IsUp() {
		c.Steps = append(c.Steps, n.step(catalogue.DeleteAPIService, params))
	}
	return c
}

// failedLists reports the resources that discovery offers and that cannot be listed.
func (n terminatingNamespace) failedLists() []cause.Cause {
	if !n.awaitsController() {
		return nil
	}
	var causes []cause.Cause
	for _, gap := range values.Filter(n.content.Gaps, func(g cluster.Gap) bool { return g.Outcome == cluster.Broken || g.Outcome == cluster.Failed }) {
		causes = append(causes, n.failedList(gap)...)
	}
	if len(causes) > 0 || n.content.answered {
		return causes
	}
	const condition = corev1.NamespaceDeletionContentFailure
	resources := sets.New[string]()
	for _, match := range failingConversion.FindAllStringSubmatch(conditionOf(n.Namespace, condition), -1) {
		definitions, _ := cluster.List[cluster.Definition](n.r, cluster.Query{Kind: cluster.Definitions})
		name := strings.ToLower(match[2] + "." + match[1])
		if found := values.Find(definitions, func(d *cluster.Definition) bool { return d.Spec.Group == match[1] && d.Spec.Names.Kind == match[2] }); found != nil {
			name = (*found).Name
		}
		resources.Insert(name)
	}
	return values.Map(sets.List(resources), func(name string) cause.Cause {
		return conversionFailure(n.r, n.object, name, conditionOf(n.Namespace, condition), n.conditionEdge(condition, definitionEnd(name)))
	})
}

// failedList gives no cause for an error, such as a timeout, that nothing else shows to be the cluster's fault.
func (n terminatingNamespace) failedList(gap cluster.Gap) []cause.Cause {
	name := gap.Query.Kind.GroupResource().String()
	failure := func(to api.End) api.Edge {
		return cause.Seen(n.object.End(), to, "Listing returns "+text.Quote(gap.Err.Error()))
	}
	conversion, service := conversionOf(n.r, name), apiServiceOf(n.r, gap.Query.Kind.GroupVersion())
	switch {
	case failingConversion.MatchString(gap.Err.Error()) || conversion.IsDown():
		return []cause.Cause{conversionFailure(n.r, n.object, name, gap.Err.Error(), failure(definitionEnd(name)))}
	case service.backend.IsService():
		return []cause.Cause{n.apiFailure(service, name+" cannot be listed", gap.Err.Error(), failure(service.end))}
	case gap.Outcome != cluster.Broken:
		return nil
	}
	c := cause.Cause{
		Reason: api.APIServerDiscoveryFailed, Summary: name + " cannot be listed", Key: cause.Key{Reason: api.APIServerDiscoveryFailed, Variant: name},
		Edges: []api.Edge{failure(lifecycle.APIServer.End())}, Steps: []api.Step{n.step(catalogue.FixListing, api.StepParams{catalogue.Resource: name})},
	}
	if apierrors.IsStoreReadError(gap.Err) {
		c.Steps = append(c.Steps, n.step(catalogue.DeleteUndecodable))
	}
	if end := definitionEnd(name); conversion.Backend != (admission.Backend{}) {
		c.Edges = append(c.Edges, cause.Seen(n.object.End(), end, "It has a conversion webhook, which may be the cause"), conversion.Edge(end))
	}
	return []cause.Cause{c}
}
