package cluster

import api "github.com/pastgrace/pastgrace/api/v1alpha1"

// The names of what the plugin could not read, as scripts know them. Any other kind goes by its resource.
const (
	SourcePods        api.Source = "pods"
	SourceNodes       api.Source = "nodes"
	SourceLeases      api.Source = "leases"
	SourceEvents      api.Source = "events"
	SourceBudgets     api.Source = "poddisruptionbudgets"
	SourceNamespaces  api.Source = "namespaces"
	SourceDiscovery   api.Source = "discovery"
	SourceAPIServices api.Source = "apiservices"
	SourceDefinitions api.Source = "customresourcedefinitions"
	SourceWebhooks    api.Source = "admission webhooks"
	SourceEndpoints   api.Source = "endpoints"
	// SourceContent stands for everything in a namespace.
	SourceContent api.Source = "namespace content"
)

var sources = map[Kind]api.Source{
	Pods: SourcePods, Nodes: SourceNodes, Leases: SourceLeases, Events: SourceEvents, Budgets: SourceBudgets,
	Namespaces: SourceNamespaces, Discovery: SourceDiscovery, APIServices: SourceAPIServices, Definitions: SourceDefinitions,
	ValidatingWebhooks: SourceWebhooks, MutatingWebhooks: SourceWebhooks, Services: SourceEndpoints, EndpointSlices: SourceEndpoints,
}

// Source is the name under which an answer says that the kind could not be read.
func (k Kind) Source() api.Source {
	if source, named := sources[k]; named {
		return source
	}
	return api.Source(k.Resource)
}
