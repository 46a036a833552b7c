package explain

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

var (
	admissionPolicies = cluster.KindOf[admissionv1.ValidatingAdmissionPolicy](
		"admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "validatingadmissionpolicies")
	policiesQuery = cluster.Query{Kind: admissionPolicies}
)

// podRequest is a request without which an evicted pod does not go.
type podRequest struct {
	operation   admissionv1.OperationType
	subresource string
	name        string
}

// An eviction's own delete passes no admission. The kubelet's does.
var (
	eviction    = podRequest{admissionv1.Create, "eviction", "the eviction"}
	statusWrite = podRequest{admissionv1.Update, "status", "the kubelet's status write"}
	finalDelete = podRequest{admissionv1.Delete, "", "the kubelet's final delete"}
)

// coveredBy mirrors the API server's rules.Matcher.
func (r podRequest) coveredBy(rule admissionv1.RuleWithOperations) bool {
	named := slices.ContainsFunc(rule.Resources, func(pattern string) bool {
		resource, subresource, _ := strings.Cut(pattern, "/")
		return (resource == "*" || resource == "pods") && (subresource == "*" || subresource == r.subresource)
	})
	return named && lists(rule.Operations, r.operation) && lists(rule.APIGroups, "") && lists(rule.APIVersions, "v1") &&
		ptr.Deref(rule.Scope, admissionv1.AllScopes) != admissionv1.ClusterScope
}

// selects applies a webhook's or a policy's selectors. An eviction is an object of its own, without the pod's labels.
func (q *Inquiry) selects(r podRequest, pod *corev1.Pod, byNamespace, byObject *metav1.LabelSelector) bool {
	namespace, _ := q.Object(cluster.Namespaces, "", pod.Namespace)
	object := pod.Labels
	if r == eviction {
		object = nil
	}
	// A dump may lack the Namespace, which always has this label.
	around := labels.Merge(namespace.Labels, labels.Set{corev1.LabelMetadataName: pod.Namespace})
	return (byNamespace == nil || selectorMatches(byNamespace, around)) && (byObject == nil || selectorMatches(byObject, object))
}

// intercepts returns the first request for a pod that goes to a webhook.
func (q *Inquiry) intercepts(w webhook, pod *corev1.Pod) *podRequest {
	requests := []podRequest{eviction, statusWrite, finalDelete}
	if terminal(pod) {
		requests = requests[:1]
	}
	return values.Find(requests, func(r podRequest) bool {
		return slices.ContainsFunc(w.Rules, r.coveredBy) && q.selects(r, pod, w.NamespaceSelector, w.ObjectSelector)
	})
}

func (c drainCase) toEvict() []*corev1.Pod {
	return values.Filter(c.leaving, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil })
}

func (c drainCase) admissionNeeds() []cluster.Query {
	var queries []cluster.Query
	for _, w := range c.webhooks() {
		if slices.ContainsFunc(c.toEvict(), func(pod *corev1.Pod) bool { return c.intercepts(w, pod) != nil }) {
			queries = append(queries, c.backendNeeds(w.backend())...)
		}
	}
	return queries
}

func (c drainCase) admission() []Obstacle {
	var obstacles []Obstacle
	for _, w := range c.webhooks() {
		for _, pod := range c.toEvict() {
			if request := c.intercepts(w, pod); request != nil {
				obstacles = append(obstacles, c.behindWebhook(w, *request, pod)...)
			}
		}
	}
	return append(obstacles, c.policies()...)
}

// behindWebhook passes over a healthy webhook on deletes or status writes: most only watch.
func (c drainCase) behindWebhook(w webhook, request podRequest, pod *corev1.Pod) []Obstacle {
	b := w.backend()
	params := api.StepParams{catalogue.Backend: b.String(), catalogue.BackendNamespace: b.service.Namespace}
	intro := fmt.Sprintf("Webhook %s must admit %s, and", w.Name, request.name)
	var o Obstacle
	switch {
	case w.failsClosed() && c.down(b):
		o = c.obstacle(pod, WebhookDown, intro+" calls "+c.describeBackend(b), catalogue.RestoreBackend.Step(params))
	case w.failsClosed() && c.servedOnlyByLeavingPods(b):
		o = c.obstacle(pod, WebhookOnlyOnNode, intro+" the drain evicts every pod behind its "+b.String(), catalogue.SpreadBackend.Step(params))
	case request == eviction && !c.down(b):
		o = c.obstacle(pod, AdmissionMayRefuse, intro+" only a trial would show whether it does").riskIf(true)
	default:
		return nil
	}
	if len(w.MatchConditions) > 0 {
		o.Summary, o.onlyRisk = o.Summary+", unless its matchConditions pass the request over", true
	}
	return []Obstacle{o.by(api.CulpritWebhook, w.Name)}
}

func (c drainCase) servedOnlyByLeavingPods(b backend) bool {
	ready, _ := c.readyEndpoints(b)
	leaving := 0
	for _, slice := range cluster.List[discoveryv1.EndpointSlice](c.Snapshot, cluster.EndpointSlices, b.service.Namespace) {
		for _, endpoint := range slice.Endpoints {
			serves := slice.Labels[discoveryv1.LabelServiceName] == b.service.Name && ptr.Deref(endpoint.Conditions.Ready, true)
			target := values.OrZero(endpoint.TargetRef)
			isTarget := func(pod *corev1.Pod) bool { return pod.Namespace == target.Namespace && pod.Name == target.Name }
			if serves && slices.ContainsFunc(c.leaving, isTarget) {
				leaving++
			}
		}
	}
	return ready > 0 && leaving == ready
}

// policies gives risks only, since a policy's CEL and its bindings are not evaluated.
func (c drainCase) policies() []Obstacle {
	var obstacles []Obstacle
	for _, policy := range cluster.List[admissionv1.ValidatingAdmissionPolicy](c.Snapshot, admissionPolicies, "") {
		match := values.OrZero(policy.Spec.MatchConstraints)
		for _, pod := range c.toEvict() {
			request := values.Find([]podRequest{eviction, finalDelete}, func(r podRequest) bool {
				covers := func(rule admissionv1.NamedRuleWithOperations) bool { return r.coveredBy(rule.RuleWithOperations) }
				return slices.ContainsFunc(match.ResourceRules, covers) && c.selects(r, pod, match.NamespaceSelector, match.ObjectSelector)
			})
			if request != nil {
				summary := fmt.Sprintf("ValidatingAdmissionPolicy %s has a say in %s, and its rules were not evaluated", policy.Name, request.name)
				o := c.obstacle(pod, AdmissionMayRefuse, summary, c.stepWith(catalogue.ReadPolicy, pod, catalogue.Policy, policy.Name))
				obstacles = append(obstacles, o.by(api.CulpritPolicy, policy.Name).riskIf(true))
			}
		}
	}
	return obstacles
}
