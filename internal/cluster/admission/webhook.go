// Package admission finds the webhooks and policies that a request passes, and the state of the backends that the API
// server calls.
package admission

import (
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/utils/ptr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Request is a write to an object.
type Request struct {
	Operation   admissionv1.OperationType
	Subresource string
}

// The requests that a deletion depends on. An eviction's own delete passes no admission; the kubelet's final one does.
var (
	Delete      = Request{Operation: admissionv1.Delete}
	Update      = Request{Operation: admissionv1.Update}
	Evict       = Request{admissionv1.Create, "eviction"}
	Finalize    = Request{admissionv1.Update, "finalize"}
	WriteStatus = Request{admissionv1.Update, "status"}
)

// Webhook is a validating or a mutating admission webhook.
type Webhook struct {
	Name string
	// Configuration is the object that defines it, as kubectl takes it.
	Configuration string
	Object        cluster.Object
	Backend       Backend
	FailsClosed   bool
	// Conditional is set if it has matchConditions, which are not evaluated here.
	Conditional bool
	matcher
}

// Culprit returns the webhook as a culprit.
func (w *Webhook) Culprit() api.Culprit { return api.Culprit{Kind: api.CulpritWebhook, Name: w.Name} }

type webhookList struct {
	all      []*Webhook
	coverage cluster.Coverage
}

// Webhooks lists the cluster's.
func Webhooks(r cluster.Reader) []*Webhook { return webhooks(r).all }

// DescribeRules names the requests that the webhook sees, as in "CREATE and UPDATE of pods".
func (w *Webhook) DescribeRules() string {
	described := text.Some(values.Map(w.rules, func(rule admissionv1.RuleWithOperations) string {
		operations := values.Map(rule.Operations, func(o admissionv1.OperationType) string { return strings.Replace(string(o), "*", "any write", 1) })
		return text.Defuse(strings.Join(operations, " and ") + " of " + strings.Replace(strings.Join(rule.Resources, " and "), "*", "any resource", 1))
	}))
	if !w.byNamespace.Empty() || !w.byObject.Empty() || w.Conditional {
		described += ", wherever its selectors and conditions match"
	}
	return described
}

func webhooks(r cluster.Reader) webhookList {
	type key struct{}
	return cluster.Memo(r, key{}, func() webhookList {
		validating, first := cluster.List[admissionv1.ValidatingWebhookConfiguration](r, cluster.Query{Kind: cluster.ValidatingWebhooks})
		mutating, second := cluster.List[admissionv1.MutatingWebhookConfiguration](r, cluster.Query{Kind: cluster.MutatingWebhooks})
		list := webhookList{coverage: cluster.Worst(first, second)}
		for _, config := range validating {
			for _, w := range config.Webhooks {
				list.all = append(list.all, newWebhook(cluster.NewObject(cluster.ValidatingWebhooks, config), w))
			}
		}
		for _, config := range mutating {
			for _, w := range config.Webhooks {
				list.all = append(list.all, newWebhook(cluster.NewObject(cluster.MutatingWebhooks, config), admissionv1.ValidatingWebhook{
					Name: w.Name, ClientConfig: w.ClientConfig, Rules: w.Rules, FailurePolicy: w.FailurePolicy, MatchPolicy: w.MatchPolicy,
					MatchConditions: w.MatchConditions, NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector,
				}))
			}
		}
		return list
	})
}

func newWebhook(configuration cluster.Object, w admissionv1.ValidatingWebhook) *Webhook {
	return &Webhook{
		Name: w.Name, Configuration: strings.ToLower(configuration.Kind.Kind) + "/" + configuration.Name, Object: configuration,
		Backend: BackendOf(w.ClientConfig), Conditional: len(w.MatchConditions) > 0,
		FailsClosed: ptr.Deref(w.FailurePolicy, admissionv1.Fail) == admissionv1.Fail,
		matcher:     newMatcher(w.Rules, w.MatchPolicy, w.NamespaceSelector, w.ObjectSelector),
	}
}

// Find returns the webhook of a name, or nil.
func Find(r cluster.Reader, name string) (*Webhook, cluster.Coverage) {
	list := webhooks(r)
	return values.OrZero(values.Find(list.all, func(w *Webhook) bool { return w.Name == name })), list.coverage
}

var noBackend = regexp.MustCompile(`no endpoints available|service "[^"]+" not found`)

// Refusers lists the webhooks and policies that an error names, less the webhooks that have since been removed or have
// a backend again.
func Refusers(r cluster.Reader, message string) []api.Culprit {
	return slices.DeleteFunc(lifecycle.Refusers(message), func(refuser api.Culprit) bool {
		if refuser.Kind != api.CulpritWebhook {
			return false
		}
		w, coverage := Find(r, refuser.Name)
		if w == nil {
			return coverage.Complete()
		}
		return noBackend.MatchString(message) && w.Backend.State(r).IsUp()
	})
}

// IsFixed reports whether an error is a refusal whose cause has gone. A webhook can be defined in a file on the API
// server, where no object shows it, so a recent denial always stands.
func IsFixed(r cluster.Reader, message string, recent bool) bool {
	return len(lifecycle.Refusers(message)) > 0 && len(Refusers(r, message)) == 0 && (!recent || !denied.MatchString(message))
}
