package explain

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
)

var (
	widgets = cluster.Kind{GroupVersionKind: schema.FromAPIVersionAndKind("example.com/v1", "Widget"), Resource: "widgets"}
	service = &admissionv1.ServiceReference{Namespace: "operators", Name: "backend"}
)

// terminating adds an empty namespace, and the API groups of pods and widgets.
func terminating(s *scene) {
	s.namespace = &corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{Name: "ns", DeletionTimestamp: new(ago(time.Hour))},
		Spec:       corev1.NamespaceSpec{Finalizers: []corev1.FinalizerName{corev1.FinalizerKubernetes}},
	}
	s.add(cluster.Namespaces, s.namespace)
	for _, kind := range []cluster.Kind{cluster.Pods.Metadata(), widgets} {
		s.add(cluster.Discovery, &cluster.APIGroup{ObjectMeta: metav1.ObjectMeta{Name: kind.GroupVersion().String()},
			Resources: []cluster.Resource{{Kind: kind, Namespaced: true}}})
	}
	s.add(cluster.Services, &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: service.Namespace, Name: service.Name}})
	fails("endpointslices", cluster.Failed, "timeout")(s)
}

func failingGroupOf(forbidden bool) change {
	return func(s *scene) {
		group := &cluster.APIGroup{ObjectMeta: metav1.ObjectMeta{Name: "example.com/v1"}, Err: errors.New("stale"), Forbidden: forbidden}
		s.add(cluster.Discovery, group)
	}
}

func undeletedWidget(s *scene) { s.add(widgets, &metav1.ObjectMeta{Namespace: "ns", Name: "w"}) }

func widget(name string, age time.Duration, finalizer string) change {
	return func(s *scene) {
		s.add(widgets, &metav1.ObjectMeta{
			Namespace: "ns", Name: name, UID: types.UID(finalizer), DeletionTimestamp: new(ago(age)), Finalizers: []string{finalizer},
		})
	}
}

func heldWidget(finalizer string, age time.Duration) change { return widget("w", age, finalizer) }

func complains(conditionType corev1.NamespaceConditionType, message string) change {
	return func(s *scene) {
		condition := corev1.NamespaceCondition{Type: conditionType, Status: corev1.ConditionTrue, Message: message}
		s.namespace.Status.Conditions = append(s.namespace.Status.Conditions, condition)
	}
}

func ready(n int) change {
	return func(s *scene) {
		delete(s.failures, "endpointslices")
		s.add(cluster.EndpointSlices, &discoveryv1.EndpointSlice{
			ObjectMeta: metav1.ObjectMeta{Namespace: service.Namespace, Labels: map[string]string{discoveryv1.LabelServiceName: service.Name}},
			Endpoints:  make([]discoveryv1.Endpoint, n),
		})
	}
}

func webhookOn(operation admissionv1.OperationType, edits ...func(*admissionv1.ValidatingWebhook)) change {
	return func(s *scene) {
		webhook := admissionv1.ValidatingWebhook{
			Name: "guard", ClientConfig: admissionv1.WebhookClientConfig{Service: service},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{operation},
				Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"v2"}, Resources: []string{"widgets"}},
			}},
		}
		for _, edit := range edits {
			edit(&webhook)
		}
		s.add(cluster.ValidatingWebhooks, &admissionv1.ValidatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{Name: "guards"}, Webhooks: []admissionv1.ValidatingWebhook{webhook},
		})
	}
}

func aggregated(available metav1.ConditionStatus) change {
	return func(s *scene) {
		object := &cluster.APIService{ObjectMeta: metav1.ObjectMeta{Name: "v1.example.com"}}
		object.Spec.Service, object.Status.Conditions = service, []metav1.Condition{{Type: "Available", Status: available}}
		s.add(cluster.APIServices, object)
	}
}

func converted(s *scene) {
	definition := &cluster.Definition{ObjectMeta: metav1.ObjectMeta{Name: "widgets.example.com"}}
	definition.Spec.Group, definition.Spec.Names.Kind = widgets.Group, widgets.Kind
	definition.Spec.Conversion.Webhook.ClientConfig.Service = service
	s.add(cluster.Definitions, definition)
}

func TestNamespaceFindings(t *testing.T) {
	const (
		conversionError = "conversion webhook for example.com/v1, Kind=Widget failed: EOF"
		byHold          = "APIServerFinalizerPending APIServer example.com/hold"
		undetermined    = "Undetermined Unknown "
	)
	var (
		held              = heldWidget("example.com/hold", time.Hour)
		discoveryFails    = failingGroupOf(false)
		reportedDiscovery = complains(corev1.NamespaceDeletionDiscoveryFailure,
			"1 failing: unable to retrieve the complete list of server APIs: example.com/v1: stale GroupVersion discovery: example.com/v1")
		reportedDenial = complains(corev1.NamespaceDeletionContentFailure,
			`1 remaining: admission webhook "guard" denied the request: no`)
		reportedPods = complains(corev1.NamespaceContentRemaining, "Some resources are remaining: pods. has 2 resource instances")
		reportedHold = complains(corev1.NamespaceFinalizersRemaining,
			"Some content in the namespace has finalizers remaining: example.com/hold in 1 resource instances")
		elsewhere = &metav1.LabelSelector{MatchLabels: map[string]string{"team": "other"}}

		failsOpen       = func(w *admissionv1.ValidatingWebhook) { w.FailurePolicy = new(admissionv1.Ignore) }
		conditional     = func(w *admissionv1.ValidatingWebhook) { w.MatchConditions = []admissionv1.MatchCondition{{}} }
		otherNamespaces = func(w *admissionv1.ValidatingWebhook) { w.NamespaceSelector = elsewhere }
		otherObjects    = func(w *admissionv1.ValidatingWebhook) { w.ObjectSelector = elsewhere }
		exactVersion    = func(w *admissionv1.ValidatingWebhook) { w.MatchPolicy = new(admissionv1.Exact) }
		justDeleted     = func(s *scene) { s.namespace.DeletionTimestamp = new(ago(time.Second)) }
	)
	for name, test := range map[string]struct {
		changes []change
		want    string // reason, blocker and culprit
		words   []string
	}{
		"just deleted":  {[]change{discoveryFails, justDeleted}, "Progressing None ", nil},
		"empty":         {nil, undetermined, []string{"is empty", "strand nothing"}},
		"content stays": {[]change{undeletedWidget}, undetermined, []string{"has not removed widgets.example.com (1)"}},
		"out of sight":  {[]change{dumped}, undetermined, []string{"!is empty", "!strand nothing"}},

		"stuck pod":            {[]change{pod("p"), silent}, "NamespaceWaitingForPods Kubelet node", nil},
		"pod of unknown cause": {[]change{pod("p")}, "NamespaceWaitingForPods Unknown p", nil},
		"pod within grace":     {[]change{pod("p"), overdueBy(-time.Hour), held}, "WithinGracePeriod None ", nil},
		"pod and finalizer": {[]change{pod("p"), silent, held},
			"NamespaceWaitingForPods Kubelet node", []string{"example.com/hold", "!patch"}},
		"moving pod, discovery": {[]change{pod("p"), overdueBy(-time.Hour), discoveryFails},
			"APIServerDiscoveryFailed APIServer v1.example.com", []string{"not stuck"}},

		"finalizer":               {[]change{held}, byHold, []string{"widget.example.com/w", "controller for example.com", "patch"}},
		"finalizer, just deleted": {[]change{heldWidget("example.com/hold", time.Second)}, "Progressing None ", nil},
		"built-in finalizer": {[]change{heldWidget("foregroundDeletion", time.Hour)},
			"APIServerFinalizerPending APIServer foregroundDeletion", []string{"!patch"}},
		"root before consequence": {[]change{heldWidget("foregroundDeletion", time.Hour), held}, byHold, nil},
		"update webhook is down": {[]change{held, webhookOn(update), ready(0)},
			"APIServerFinalizerPending APIServer guard", []string{"so that update fails"}},
		"update webhook is up": {[]change{held, webhookOn(update), ready(1)}, byHold, []string{"could refuse it"}},
		"its own finalizer": {[]change{discoveryFails, func(s *scene) {
			s.namespace.Spec.Finalizers, s.namespace.Finalizers = nil, []string{"example.com/tenant"}
		}}, "APIServerFinalizerPending APIServer example.com/tenant", []string{"!spec.finalizers", "!discovery"}},

		"discovery": {[]change{discoveryFails, aggregated(metav1.ConditionTrue)},
			"APIServerDiscoveryFailed APIServer v1.example.com", []string{"operators/backend", "reads Available", "could not be listed"}},
		"aggregated list fails": {[]change{fails("widgets", cluster.Failed, "503"), aggregated(metav1.ConditionTrue)},
			"APIServerDiscoveryFailed APIServer v1.example.com", nil},
		"conversion": {[]change{fails("widgets", cluster.Broken, conversionError), converted},
			"APIServerDiscoveryFailed APIServer conversion of widgets.example.com", []string{"operators/backend"}},
		"conversion backend down": {[]change{fails("widgets", cluster.Failed, "initializing"), converted, ready(0)},
			"APIServerDiscoveryFailed APIServer conversion of widgets.example.com", nil},
		"storage fails": {[]change{fails("widgets", cluster.Broken, "cannot decrypt")},
			"APIServerDiscoveryFailed APIServer ", []string{"cannot decrypt"}},
		"throttled": {[]change{fails("widgets", cluster.Failed, "too many requests")}, undetermined, nil},
		"throttled, with a webhook": {[]change{fails("widgets", cluster.Failed, "too many requests"), converted, ready(1)},
			undetermined, nil},

		"webhook denies": {[]change{undeletedWidget, webhookOn(deletion), ready(1), reportedDenial},
			"APIServerRejectedDelete APIServer guard", []string{"guards"}},
		"webhook is down": {[]change{undeletedWidget, webhookOn(deletion), ready(0)},
			"APIServerRejectedDelete APIServer guard", []string{"no ready endpoints"}},
		"webhook only matches": {[]change{undeletedWidget, webhookOn(deletion), ready(1)},
			undetermined, []string{"could refuse them"}},
		"backend unseen": {[]change{undeletedWidget, webhookOn(deletion), forbidden("services")}, undetermined, nil},
		"fails open": {[]change{undeletedWidget, ready(0), webhookOn(deletion, failsOpen)},
			undetermined, []string{"!guard"}},
		"has match conditions": {[]change{undeletedWidget, ready(0), webhookOn(deletion, conditional)},
			undetermined, []string{"not evaluated"}},
		"other namespaces": {[]change{undeletedWidget, ready(0), webhookOn(deletion, otherNamespaces)}, undetermined, nil},
		"other objects":    {[]change{undeletedWidget, ready(0), webhookOn(deletion, otherObjects)}, undetermined, nil},
		"other version":    {[]change{undeletedWidget, ready(0), webhookOn(deletion, exactVersion)}, undetermined, nil},
		"other operation":  {[]change{undeletedWidget, ready(0), webhookOn(admissionv1.Create)}, undetermined, nil},

		"conditions are out of date": {[]change{reportedDiscovery, reportedDenial, reportedPods, reportedHold},
			undetermined, nil},
		"just mended":           {[]change{reportedDiscovery}, undetermined, []string{"backing off", "!leader"}},
		"webhook since removed": {[]change{undeletedWidget, reportedDenial}, undetermined, []string{"backing off"}},
		"webhook is back": {[]change{undeletedWidget, webhookOn(deletion), ready(1),
			complains(corev1.NamespaceDeletionContentFailure, `failed calling webhook "guard": no endpoints available for service "backend"`)},
			undetermined, []string{"backing off", "!leader"}},
		"dump: discovery": {[]change{dumped, reportedDiscovery},
			"APIServerDiscoveryFailed APIServer v1.example.com", nil},
		"dump: APIService is down": {[]change{dumped, aggregated(metav1.ConditionFalse)},
			"APIServerDiscoveryFailed APIServer v1.example.com", nil},
		"dump: denial":    {[]change{dumped, reportedDenial}, "APIServerRejectedDelete APIServer guard", nil},
		"dump: pods":      {[]change{dumped, reportedPods}, "NamespaceWaitingForPods Unknown ", nil},
		"dump: finalizer": {[]change{dumped, reportedHold}, byHold, nil},
		"dump: conversion": {[]change{dumped, converted, complains(corev1.NamespaceDeletionContentFailure, conversionError)},
			"APIServerDiscoveryFailed APIServer conversion of widgets.example.com", nil},

		"group closed to the user": {[]change{failingGroupOf(true)},
			undetermined, []string{"could not be listed", "!is empty"}},
		"resource closed to the user": {[]change{forbidden("widgets")},
			undetermined, []string{"may not list widgets", "!is empty"}},
		"finalizer, pod not deleted": {[]change{held, pod("p"), notDeleted}, byHold, []string{"!patch"}},
		"finalizer, pods forbidden":  {[]change{held, forbidden("pods")}, byHold, []string{"!patch"}},
		"finalizer, containers left": {[]change{held, agentEvent("gone", api.ContainersOutlivePod, api.Unsafe, 0)}, byHold, []string{"!patch"}},
		"finalizer, pods not saved":  {[]change{held, dumped}, byHold, []string{"!patch"}},

		"name with shell syntax": {[]change{widget("$(id)\x1b", time.Hour, "f")},
			"APIServerFinalizerPending APIServer f", []string{"patch 'widget.example.com/$(id)'", "!\x1b"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(append([]change{terminating}, test.changes...)...)
			f := s.explain(t, cluster.Scope{View: cluster.NamespaceView}).Namespaces[0].Finding
			if got := fmt.Sprint(f.Reason, " ", f.Blocker, " ", f.Culprit.Name); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			checkWords(t, f, test.words)
		})
	}
}

func TestEdgesLeadToTheRoot(t *testing.T) {
	s := newScene(terminating, heldWidget("example.com/hold", time.Hour), webhookOn(update), ready(0))
	var got []string
	for _, edge := range s.explain(t, cluster.Scope{}).Namespaces[0].WaitsOn {
		got = append(got, fmt.Sprintf("%s %s > %s %s, %s", edge.From.Kind, edge.From.Name, edge.To.Kind, edge.To.Name, edge.Basis))
	}
	want := []string{
		"Namespace ns > Widget w, seen", "Widget w > finalizer example.com/hold, seen", "Widget w > webhook guard, seen",
		"webhook guard > Service backend, seen",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("edges (-want +got):\n%s", diff)
	}
}
