package admission

import (
	"cmp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/values"
)

// matcher is the part that webhooks and policies share. It mirrors ShouldCallHook in
// https://github.com/kubernetes/apiserver/blob/v0.34.3/pkg/admission/plugin/webhook/generic/webhook.go
type matcher struct {
	rules                 []admissionv1.RuleWithOperations
	anyVersion            bool
	byNamespace, byObject labels.Selector
}

func newMatcher(rules []admissionv1.RuleWithOperations, policy *admissionv1.MatchPolicyType, byNamespace, byObject *metav1.LabelSelector) matcher {
	parse := func(selector *metav1.LabelSelector) labels.Selector {
		parsed, err := metav1.LabelSelectorAsSelector(cmp.Or(selector, &metav1.LabelSelector{}))
		if err != nil {
			return labels.Nothing()
		}
		return parsed
	}
	return matcher{rules, ptr.Deref(policy, admissionv1.Equivalent) == admissionv1.Equivalent, parse(byNamespace), parse(byObject)}
}

// target is all that the rules and the namespaceSelector depend on.
type target struct {
	Request
	kind cluster.Kind
	// namespace is the object's or, for a Namespace, its own name.
	namespace string
}

func targetOf(request Request, object cluster.Object) target {
	if object.Kind.Is(cluster.Namespaces) {
		return target{request, object.Kind.Metadata(), object.Name}
	}
	return target{request, object.Kind.Metadata(), object.Namespace}
}

func (t target) coveredBy(rule admissionv1.RuleWithOperations, anyVersion bool) bool {
	scope := admissionv1.NamespacedScope
	if t.namespace == "" || t.kind.Is(cluster.Namespaces) {
		scope = admissionv1.ClusterScope
	}
	named := slices.ContainsFunc(rule.Resources, func(pattern string) bool {
		resource, subresource, _ := strings.Cut(pattern, "/")
		return (resource == "*" || resource == t.kind.Resource) && (subresource == "*" || subresource == t.Subresource)
	})
	return named && includes(rule.Operations, t.Operation) && includes(rule.APIGroups, t.kind.Group) &&
		(anyVersion || includes(rule.APIVersions, t.kind.Version)) &&
		includes([]admissionv1.ScopeType{ptr.Deref(rule.Scope, admissionv1.AllScopes)}, scope)
}

func includes[S ~string](patterns []S, value S) bool {
	return slices.Contains(patterns, value) || slices.Contains(patterns, "*")
}

// matchesTarget is uncertain where the selector depends on labels of a namespace that could not be read.
func (m matcher) matchesTarget(r cluster.Reader, t target) (matches, certain bool) {
	// No admission is called for the configuration of admission.
	if t.kind.Group == admissionv1.GroupName ||
		!slices.ContainsFunc(m.rules, func(rule admissionv1.RuleWithOperations) bool { return t.coveredBy(rule, m.anyVersion) }) {
		return false, true
	}
	if t.namespace == "" {
		return true, true
	}
	known, certain := labels.Set{corev1.LabelMetadataName: t.namespace}, true
	requirements, _ := m.byNamespace.Requirements()
	if slices.ContainsFunc(requirements, func(req labels.Requirement) bool { return req.Key() != corev1.LabelMetadataName }) {
		namespace, _ := r.Get(cluster.Namespaces, "", t.namespace)
		known, certain = labels.Merge(namespace.Labels, known), namespace.Exists()
	}
	return m.byNamespace.Matches(known), certain
}

// matchesObject applies the objectSelector. An eviction is an object of its own, without the pod's labels.
func (m matcher) matchesObject(request Request, object cluster.Object) bool {
	if request == Evict {
		object.Labels = nil
	}
	return m.byObject.Matches(labels.Set(object.Labels))
}

// Match is a webhook that a request has to pass.
type Match struct {
	*Webhook
	State *BackendState
	// Certain is false if matchConditions, or labels that could not be read, may exempt the request.
	Certain bool
}

// MustRefuse reports whether the request is sure to fail.
func (m Match) MustRefuse() bool { return m.Certain && m.FailsClosed && m.State.IsDown() }

// IsSuspect reports whether the webhook may be failing. One with a ready backend is none.
func (m Match) IsSuspect() bool { return !m.State.IsUp() }

// Matching lists the webhooks that decide on a request for an object. One that is down and fails open decides nothing.
func Matching(r cluster.Reader, request Request, object cluster.Object) []Match {
	t := targetOf(request, object)
	matches := cluster.Memo(r, t, func() (matches []Match) {
		for _, w := range webhooks(r).all {
			if matched, certain := w.matchesTarget(r, t); matched && (w.FailsClosed || !w.Backend.State(r).IsDown()) {
				matches = append(matches, Match{w, w.Backend.State(r), certain && !w.Conditional})
			}
		}
		return matches
	})
	selected := func(m Match) bool { return m.matchesObject(request, object) }
	if !slices.ContainsFunc(matches, func(m Match) bool { return !selected(m) }) {
		return matches
	}
	return values.Filter(matches, selected)
}

// Policies names the ValidatingAdmissionPolicies whose constraints match a request. Their expressions and bindings are not evaluated.
func Policies(r cluster.Reader, request Request, object cluster.Object) []string {
	var names []string
	policies, _ := cluster.List[admissionv1.ValidatingAdmissionPolicy](r, cluster.Query{Kind: cluster.AdmissionPolicies})
	for _, policy := range policies {
		match := values.OrZero(policy.Spec.MatchConstraints)
		selects := func(named []admissionv1.NamedRuleWithOperations) bool {
			var rules []admissionv1.RuleWithOperations
			for _, rule := range named {
				if len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, object.Name) {
					rules = append(rules, rule.RuleWithOperations)
				}
			}
			m := newMatcher(rules, match.MatchPolicy, match.NamespaceSelector, match.ObjectSelector)
			matches, _ := m.matchesTarget(r, targetOf(request, object))
			return matches && m.matchesObject(request, object)
		}
		if selects(match.ResourceRules) && !selects(match.ExcludeResourceRules) {
			names = append(names, policy.Name)
		}
	}
	return names
}

// Edges lead from an object to the webhook and its backend. role says what the webhook has to do with the object.
func (m Match) Edges(from api.End, role string) []api.Edge {
	configuration := "Defined in " + m.Configuration + ", with failurePolicy Ignore"
	if m.FailsClosed {
		configuration = "Defined in " + m.Configuration + ", with failurePolicy Fail"
	}
	if m.Conditional {
		configuration += " and matchConditions that were not evaluated"
	}
	end := m.Culprit().End()
	return []api.Edge{cause.Seen(from, end, "Webhook "+m.Name+" "+role, configuration), m.State.Edge(end)}
}

// Steps get a request past the webhook. message is its error, if that is known.
func (m Match) Steps(r cluster.Reader, message string) []api.Step {
	return []api.Step{m.State.Step(r, message), catalogue.ExemptFromWebhook.Step(api.StepParams{catalogue.Configuration: m.Configuration})}
}
