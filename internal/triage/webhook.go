package triage

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// Webhook is a validating or a mutating admission webhook.
type Webhook struct {
	// Configuration is the object that holds it, as kubectl takes it.
	Configuration string
	// The fields that triage reads are the same in both kinds.
	admissionv1.ValidatingWebhook
}

// ValidatingWebhooks lists a configuration's webhooks.
func ValidatingWebhooks(config *admissionv1.ValidatingWebhookConfiguration) []Webhook {
	var webhooks []Webhook
	for _, w := range config.Webhooks {
		webhooks = append(webhooks, Webhook{"validatingwebhookconfiguration/" + config.Name, w})
	}
	return webhooks
}

// MutatingWebhooks lists a configuration's webhooks.
func MutatingWebhooks(config *admissionv1.MutatingWebhookConfiguration) []Webhook {
	var webhooks []Webhook
	for _, w := range config.Webhooks {
		webhooks = append(webhooks, Webhook{"mutatingwebhookconfiguration/" + config.Name, admissionv1.ValidatingWebhook{
			Name: w.Name, ClientConfig: w.ClientConfig, Rules: w.Rules,
			FailurePolicy: w.FailurePolicy, MatchPolicy: w.MatchPolicy, MatchConditions: w.MatchConditions,
			NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector,
		}})
	}
	return webhooks
}

// Backend returns the server that the webhook calls.
func (w Webhook) Backend() Backend { return newBackend(w.ClientConfig) }

func (w Webhook) failsClosed() bool {
	return ptr.Deref(w.FailurePolicy, admissionv1.Fail) == admissionv1.Fail
}

// refusesAll reports whether every request that matches the webhook must fail.
// Match conditions are CEL, which is not evaluated here, so they leave a doubt.
func (s *Snapshot) refusesAll(w Webhook) bool {
	return w.failsClosed() && len(w.MatchConditions) == 0 && s.down(w.Backend())
}

// matches reports whether the rules and selectors cover an operation on an object.
func (w Webhook) matches(operation admissionv1.OperationType, object Object, namespace *corev1.Namespace) bool {
	anyVersion := ptr.Deref(w.MatchPolicy, admissionv1.Equivalent) == admissionv1.Equivalent
	covers := func(rule admissionv1.RuleWithOperations) bool {
		return lists(rule.Operations, operation) &&
			lists(rule.APIGroups, object.Resource.Group) &&
			(anyVersion || lists(rule.APIVersions, object.Resource.Version)) &&
			slices.ContainsFunc(rule.Resources, func(pattern string) bool {
				resource := strings.TrimSuffix(pattern, "/*")
				return resource == "*" || resource == object.Resource.Resource
			}) &&
			ptr.Deref(rule.Scope, admissionv1.AllScopes) != admissionv1.ClusterScope
	}
	return slices.ContainsFunc(w.Rules, covers) &&
		(w.NamespaceSelector == nil || selectorMatches(w.NamespaceSelector, namespace.Labels)) &&
		(w.ObjectSelector == nil || selectorMatches(w.ObjectSelector, object.Labels))
}

func lists[S ~string](values []S, value S) bool {
	return slices.Contains(values, value) || slices.Contains(values, "*")
}

func selectorMatches(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(set)
}
