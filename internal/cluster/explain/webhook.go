package explain

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
)

// webhook is a validating or a mutating admission webhook.
type webhook struct {
	// configuration is the object that holds it, as kubectl takes it.
	configuration string
	// The fields that the rules read are the same in both kinds.
	admissionv1.ValidatingWebhook
}

var webhookQueries = []cluster.Query{{Kind: cluster.ValidatingWebhooks}, {Kind: cluster.MutatingWebhooks}}

func (q *Inquiry) listWebhookNeeds() []cluster.Query {
	queries := slices.Clone(webhookQueries)
	for _, webhook := range q.webhooks() {
		queries = append(queries, q.backendNeeds(webhook.backend())...)
	}
	return queries
}

// webhooksListed reports whether a webhook that is not in sight does not exist.
func (q *Inquiry) webhooksListed() bool {
	return !slices.ContainsFunc(webhookQueries, func(query cluster.Query) bool { return q.Outcome(query) != cluster.Seen })
}

func (q *Inquiry) listWebhooks() []webhook {
	var webhooks []webhook
	for _, config := range cluster.List[admissionv1.ValidatingWebhookConfiguration](q.Snapshot, cluster.ValidatingWebhooks, "") {
		for _, w := range config.Webhooks {
			webhooks = append(webhooks, webhook{"validatingwebhookconfiguration/" + config.Name, w})
		}
	}
	for _, config := range cluster.List[admissionv1.MutatingWebhookConfiguration](q.Snapshot, cluster.MutatingWebhooks, "") {
		for _, w := range config.Webhooks {
			webhooks = append(webhooks, webhook{"mutatingwebhookconfiguration/" + config.Name, admissionv1.ValidatingWebhook{
				Name: w.Name, ClientConfig: w.ClientConfig, Rules: w.Rules,
				FailurePolicy: w.FailurePolicy, MatchPolicy: w.MatchPolicy, MatchConditions: w.MatchConditions,
				NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector,
			}})
		}
	}
	return webhooks
}

func (w webhook) culprit() api.Culprit { return api.Culprit{Kind: api.CulpritWebhook, Name: w.Name} }

func (w webhook) backend() backend { return newBackend(w.ClientConfig) }

func (w webhook) failsClosed() bool {
	return ptr.Deref(w.FailurePolicy, admissionv1.Fail) == admissionv1.Fail
}

// refusesAll reports whether every request that matches the webhook must fail. Match conditions are CEL, which is not
// evaluated here, so they leave a doubt.
func (q *Inquiry) refusesAll(w webhook) bool {
	return w.failsClosed() && len(w.MatchConditions) == 0 && q.down(w.backend())
}

// matches reports whether the rules and selectors cover an operation on an object. It mirrors ShouldCallHook in the API server.
// namespace is the object's, or the object itself if it is one, and zero for any other that is cluster-scoped.
func (w webhook) matches(operation admissionv1.OperationType, object, namespace cluster.Object) bool {
	scope := admissionv1.NamespacedScope
	if object.Namespace == "" {
		scope = admissionv1.ClusterScope
	}
	anyVersion := ptr.Deref(w.MatchPolicy, admissionv1.Equivalent) == admissionv1.Equivalent
	covers := func(rule admissionv1.RuleWithOperations) bool {
		return lists(rule.Operations, operation) &&
			lists(rule.APIGroups, object.Kind.Group) &&
			(anyVersion || lists(rule.APIVersions, object.Kind.Version)) &&
			slices.ContainsFunc(rule.Resources, func(pattern string) bool {
				resource := strings.TrimSuffix(pattern, "/*")
				return resource == "*" || resource == object.Kind.Resource
			}) &&
			lists([]admissionv1.ScopeType{ptr.Deref(rule.Scope, admissionv1.AllScopes)}, scope)
	}
	// No webhook is called for the configuration of webhooks.
	return slices.ContainsFunc(w.Rules, covers) && object.Kind.Group != admissionv1.GroupName &&
		(w.NamespaceSelector == nil || namespace.Name == "" || selectorMatches(w.NamespaceSelector, namespace.Labels)) &&
		(w.ObjectSelector == nil || selectorMatches(w.ObjectSelector, object.Labels))
}

func lists[S ~string](values []S, value S) bool {
	return slices.Contains(values, value) || slices.Contains(values, "*")
}

func selectorMatches(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(set)
}
