package triage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// failedDiscovery reports the API groups that keep the namespace controller
// from proving any namespace empty.
func (c namespaceCase) failedDiscovery() []Cause {
	if !c.awaitsController() {
		return nil
	}
	failures := c.discoveryFailures()
	var causes []Cause
	for _, gv := range slices.SortedFunc(maps.Keys(failures), func(a, b schema.GroupVersion) int { return cmp.Compare(a.String(), b.String()) }) {
		causes = append(causes, c.apiFailure(gv, "API group "+gv.String()+" fails discovery", failures[gv]))
	}
	if len(causes) == 0 && c.Discovery == nil && c.complaint(corev1.NamespaceDeletionDiscoveryFailure) != "" {
		return []Cause{{
			Reason: api.APIServerDiscoveryFailed, Summary: "Discovery fails, and the namespace's condition names no group",
			Chain: []Link{c.hearsayLink(corev1.NamespaceDeletionDiscoveryFailure)}, Steps: []api.Step{askDiscovery},
		}}
	}
	return causes
}

var askDiscovery = withKubectl("Ask discovery itself", "kubectl api-resources --namespaced")

// discoveryFailures gives each failing group with the facts that show it.
func (c namespaceCase) discoveryFailures() map[schema.GroupVersion][]Link {
	failures := map[schema.GroupVersion][]Link{}
	if c.Discovery != nil {
		for gv, message := range c.Discovery.Failures {
			failures[gv] = []Link{link("Discovery answers " + quote(message))}
		}
		return failures
	}
	for name, service := range c.APIServices {
		if version, group, _ := strings.Cut(name, "."); meta.IsStatusConditionFalse(service.Status.Conditions, "Available") {
			failures[schema.GroupVersion{Group: group, Version: version}] = nil
		}
	}
	for _, gv := range c.heardGroups() {
		failures[gv] = []Link{c.hearsayLink(corev1.NamespaceDeletionDiscoveryFailure)}
	}
	return failures
}

// apiFailure follows a failing API to its APIService and backend.
func (c namespaceCase) apiFailure(gv schema.GroupVersion, summary string, facts []Link) Cause {
	name := APIServiceName(gv)
	cause := Cause{Reason: api.APIServerDiscoveryFailed, Culprit: api.Culprit{Kind: api.CulpritAPIService, Name: name}, Summary: summary, Chain: facts}
	service := c.APIServices[name]
	backend := service.Backend()
	if !backend.IsService() {
		cause.Steps = []api.Step{withKubectl("See what serves the group", "kubectl get apiservice %s -o yaml", name)}
		return cause
	}
	cause.Summary += ": its APIService points at " + c.describeBackend(backend)
	cause.Chain = append(cause.Chain, link("APIService "+name+describeAvailability(service), c.backendLink(backend)))
	cause.Steps = []api.Step{
		restoreBackend(backend, c.namespace.Name),
		withKubectl("If the API was uninstalled for good, delete its APIService; the namespace then goes on without it", "kubectl delete apiservice %s", name),
	}
	return cause
}

func describeAvailability(service APIService) string {
	switch available := meta.FindStatusCondition(service.Status.Conditions, "Available"); {
	case available == nil:
		return ""
	case meta.IsStatusConditionTrue(service.Status.Conditions, "Available"):
		return " reads Available, which does not prove that it serves"
	default:
		return fmt.Sprintf(" is not Available (%s): %s", available.Reason, quote(available.Message))
	}
}

func (c namespaceCase) backendLink(b Backend) Link { return link("Backend: " + c.describeBackend(b)) }

// failedLists reports the resources that discovery knows and that cannot be listed.
func (c namespaceCase) failedLists() []Cause {
	if !c.awaitsController() {
		return nil
	}
	var causes []Cause
	for _, failure := range c.content.Failures {
		name, gv := failure.Resource.GroupResource().String(), failure.Resource.GroupVersion()
		fact := link("Listing answers " + quote(failure.Error))
		conversion := c.Definitions[name].Backend()
		switch {
		case heardConversion.MatchString(failure.Error) || c.down(conversion):
			causes = append(causes, c.conversionFailure(name, conversion, fact))
		case c.APIServices[APIServiceName(gv)].Backend().IsService():
			causes = append(causes, c.apiFailure(gv, name+" cannot be listed", []Link{fact}))
		case failure.Inconclusive:
			// The reader has noted it as unseen.
		default:
			cause := Cause{
				Reason: api.APIServerDiscoveryFailed, Summary: name + " cannot be listed", Chain: []Link{fact},
				Steps: []api.Step{withKubectl("Mend what the error names", "kubectl -n %s get %s", c.namespace.Name, name)},
			}
			if conversion != (Backend{}) {
				cause.Chain = append(cause.Chain, link("It has a conversion webhook, which may be the cause", c.backendLink(conversion)))
			}
			causes = append(causes, cause)
		}
	}
	if len(causes) > 0 || c.content.Complete {
		return causes
	}
	for _, kind := range c.heardConversions() {
		name, backend := strings.ToLower(kind.String()), Backend{}
		for definitionName, definition := range c.Definitions {
			if definition.Spec.Group == kind.Group && definition.Spec.Names.Kind == kind.Kind {
				name, backend = definitionName, definition.Backend()
			}
		}
		causes = append(causes, c.conversionFailure(name, backend, c.hearsayLink(corev1.NamespaceDeletionContentFailure)))
	}
	return causes
}

func (c namespaceCase) conversionFailure(resource string, backend Backend, fact Link) Cause {
	cause := Cause{
		Reason: api.APIServerDiscoveryFailed, Culprit: api.Culprit{Kind: api.CulpritWebhook, Name: "conversion of " + resource},
		Summary: resource + " cannot be listed: its conversion webhook fails", Chain: []Link{fact},
	}
	if backend == (Backend{}) {
		cause.Steps = []api.Step{withKubectl("Find the webhook's backend, and bring it back",
			"kubectl get crd -o custom-columns=NAME:.metadata.name,BACKEND:.spec.conversion.webhook.clientConfig.service")}
		return cause
	}
	cause.Summary += " at " + c.describeBackend(backend)
	cause.Chain = append(cause.Chain, link("CustomResourceDefinition "+resource+" converts by webhook", c.backendLink(backend)))
	cause.Steps = []api.Step{
		restoreBackend(backend, c.namespace.Name),
		withKubectl("If it was uninstalled for good, set spec.conversion to {strategy: None}; objects in every namespace are then served unconverted", "kubectl edit crd %s", resource),
	}
	return cause
}
