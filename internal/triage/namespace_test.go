package triage

import (
	"fmt"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
)

var (
	widgets = schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "widgets"}
	backend = types.NamespacedName{Namespace: "operators", Name: "backend"}
	service = &admissionv1.ServiceReference{Namespace: backend.Namespace, Name: backend.Name}
)

// terminating adds an empty namespace, read live and in full.
func terminating(s *scene) {
	s.Namespaces = []*corev1.Namespace{{
		ObjectMeta: metav1.ObjectMeta{Name: "ns", DeletionTimestamp: new(ago(time.Hour))},
		Spec:       corev1.NamespaceSpec{Finalizers: []corev1.FinalizerName{corev1.FinalizerKubernetes}},
	}}
	s.Contents["ns"], s.Discovery, s.AllWebhooks = &Content{Complete: true}, &Discovery{}, true
}

func dumped(s *scene) { s.Contents["ns"].Complete, s.Discovery, s.AllWebhooks = false, nil, false }

func object(o Object) change {
	return func(s *scene) { s.Contents["ns"].Objects = append(s.Contents["ns"].Objects, o) }
}

var undeletedWidget = object(Object{Resource: widgets, Kind: "Widget", Name: "w"})

func heldWidget(finalizer string, age time.Duration) change {
	return object(Object{Resource: widgets, Kind: "Widget", Name: "w", Deadline: now.Add(-age), Finalizers: []evidence.Finalizer{{Name: finalizer}}})
}

func complains(conditionType corev1.NamespaceConditionType, message string) change {
	return func(s *scene) {
		status := &s.Namespaces[0].Status
		status.Conditions = append(status.Conditions, corev1.NamespaceCondition{Type: conditionType, Status: corev1.ConditionTrue, Message: message})
	}
}

func ready(n int) change { return func(s *scene) { s.Endpoints[backend] = Endpoints{Ready: n} } }

func webhookOn(operation admissionv1.OperationType, edits ...func(*Webhook)) change {
	return func(s *scene) {
		webhook := Webhook{"validatingwebhookconfiguration/guards", admissionv1.ValidatingWebhook{
			Name: "guard", ClientConfig: admissionv1.WebhookClientConfig{Service: service},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{operation},
				Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"v2"}, Resources: []string{"widgets"}},
			}},
		}}
		for _, edit := range edits {
			edit(&webhook)
		}
		s.Webhooks = append(s.Webhooks, webhook)
	}
}

func aggregated(available metav1.ConditionStatus) change {
	return func(s *scene) {
		var api APIService
		api.Spec.Service, api.Status.Conditions = service, []metav1.Condition{{Type: "Available", Status: available}}
		s.APIServices["v1.example.com"] = api
	}
}

func converted(s *scene) {
	var definition Definition
	definition.Spec.Group, definition.Spec.Names.Kind = widgets.Group, "Widget"
	definition.Spec.Conversion.Webhook.ClientConfig.Service = service
	s.Definitions["widgets.example.com"] = definition
}

func listFails(message string, inconclusive bool) change {
	return func(s *scene) {
		s.Contents["ns"].Failures, s.Contents["ns"].Complete = []ListFailure{{widgets, message, inconclusive}}, !inconclusive
	}
}

func TestNamespaceFindings(t *testing.T) {
	const (
		conversionError = "conversion webhook for example.com/v1, Kind=Widget failed: EOF"
		undetermined    = "Undetermined Unknown "
	)
	var (
		held           = heldWidget("example.com/hold", time.Hour)
		discoveryFails = func(s *scene) { s.Discovery.Failures = map[schema.GroupVersion]string{widgets.GroupVersion(): "stale"} }
		heardDiscovery = complains(corev1.NamespaceDeletionDiscoveryFailure, "1 failing: unable to retrieve the complete list of server APIs: example.com/v1: stale GroupVersion discovery: example.com/v1")
		heardDenial    = complains(corev1.NamespaceDeletionContentFailure, `1 remaining: admission webhook "guard" denied the request: no`)
		heardPods      = complains(corev1.NamespaceContentRemaining, "Some resources are remaining: pods. has 2 resource instances")
		heardHold      = complains(corev1.NamespaceFinalizersRemaining, "Some content in the namespace has finalizers remaining: example.com/hold in 1 resource instances")
		elsewhere      = &metav1.LabelSelector{MatchLabels: map[string]string{"team": "other"}}
	)
	for name, test := range map[string]struct {
		changes []change
		want    string // reason, blocker and culprit
		words   []string
	}{
		"just deleted":  {[]change{discoveryFails, func(s *scene) { s.Namespaces[0].DeletionTimestamp = new(ago(time.Second)) }}, "Progressing None ", nil},
		"empty":         {nil, undetermined, []string{"is empty", "strand nothing"}},
		"content stays": {[]change{undeletedWidget}, undetermined, []string{"has not removed widgets.example.com (1)"}},
		"out of sight":  {[]change{dumped}, undetermined, []string{"!is empty", "!strand nothing"}},

		"stuck pod":             {[]change{pod("p"), silent}, "NamespaceWaitingForPods Kubelet node", nil},
		"pod of unknown cause":  {[]change{pod("p")}, "NamespaceWaitingForPods Unknown p", nil},
		"pod within grace":      {[]change{pod("p"), overdueBy(-time.Hour), held}, "WithinGracePeriod None ", nil},
		"pod and finalizer":     {[]change{pod("p"), silent, held}, "NamespaceWaitingForPods Kubelet node", []string{"example.com/hold", "!patch"}},
		"moving pod, discovery": {[]change{pod("p"), overdueBy(-time.Hour), discoveryFails}, "APIServerDiscoveryFailed APIServer v1.example.com", []string{"not stuck"}},

		"finalizer":               {[]change{held}, "APIServerFinalizerPending APIServer example.com/hold", []string{"widget.example.com/w", "controller for example.com", "patch"}},
		"finalizer, just deleted": {[]change{heldWidget("example.com/hold", time.Second)}, "Progressing None ", nil},
		"built-in finalizer":      {[]change{heldWidget("foregroundDeletion", time.Hour)}, "APIServerFinalizerPending APIServer foregroundDeletion", []string{"!patch"}},
		"root before consequence": {[]change{heldWidget("foregroundDeletion", time.Hour), held}, "APIServerFinalizerPending APIServer example.com/hold", nil},
		"update webhook is down":  {[]change{held, webhookOn(update), ready(0)}, "APIServerFinalizerPending APIServer guard", []string{"so that update fails"}},
		"update webhook is up":    {[]change{held, webhookOn(update), ready(1)}, "APIServerFinalizerPending APIServer example.com/hold", []string{"could refuse it"}},
		"its own finalizer": {[]change{discoveryFails, func(s *scene) {
			s.Namespaces[0].Spec.Finalizers, s.Namespaces[0].Finalizers = nil, []string{"example.com/tenant"}
		}}, "APIServerFinalizerPending APIServer example.com/tenant", []string{"!spec.finalizers", "!discovery"}},

		"discovery":                 {[]change{discoveryFails, aggregated(metav1.ConditionTrue)}, "APIServerDiscoveryFailed APIServer v1.example.com", []string{"operators/backend", "reads Available", "could not be listed"}},
		"aggregated list fails":     {[]change{listFails("503", true), aggregated(metav1.ConditionTrue)}, "APIServerDiscoveryFailed APIServer v1.example.com", nil},
		"conversion":                {[]change{listFails(conversionError, false), converted}, "APIServerDiscoveryFailed APIServer conversion of widgets.example.com", []string{"operators/backend"}},
		"conversion backend down":   {[]change{listFails("initializing", true), converted, ready(0)}, "APIServerDiscoveryFailed APIServer conversion of widgets.example.com", nil},
		"storage fails":             {[]change{listFails("cannot decrypt", false)}, "APIServerDiscoveryFailed APIServer ", []string{"cannot decrypt"}},
		"throttled":                 {[]change{listFails("too many requests", true)}, undetermined, nil},
		"throttled, with a webhook": {[]change{listFails("too many requests", true), converted, ready(1)}, undetermined, nil},

		"webhook denies":       {[]change{undeletedWidget, webhookOn(deletion), ready(1), heardDenial}, "APIServerRejectedDelete APIServer guard", []string{"guards"}},
		"webhook is down":      {[]change{undeletedWidget, webhookOn(deletion), ready(0)}, "APIServerRejectedDelete APIServer guard", []string{"no ready endpoints"}},
		"webhook only matches": {[]change{undeletedWidget, webhookOn(deletion), ready(1)}, undetermined, []string{"could refuse them"}},
		"backend unseen":       {[]change{undeletedWidget, webhookOn(deletion)}, undetermined, nil},
		"fails open":           {[]change{undeletedWidget, ready(0), webhookOn(deletion, func(w *Webhook) { w.FailurePolicy = new(admissionv1.Ignore) })}, undetermined, []string{"!guard"}},
		"has match conditions": {[]change{undeletedWidget, ready(0), webhookOn(deletion, func(w *Webhook) { w.MatchConditions = []admissionv1.MatchCondition{{}} })}, undetermined, []string{"not evaluated"}},
		"other namespaces":     {[]change{undeletedWidget, ready(0), webhookOn(deletion, func(w *Webhook) { w.NamespaceSelector = elsewhere })}, undetermined, nil},
		"other objects":        {[]change{undeletedWidget, ready(0), webhookOn(deletion, func(w *Webhook) { w.ObjectSelector = elsewhere })}, undetermined, nil},
		"other version":        {[]change{undeletedWidget, ready(0), webhookOn(deletion, func(w *Webhook) { w.MatchPolicy = new(admissionv1.Exact) })}, undetermined, nil},
		"other operation":      {[]change{undeletedWidget, ready(0), webhookOn(admissionv1.Create)}, undetermined, nil},

		"conditions are out of date": {[]change{heardDiscovery, heardDenial, heardPods, heardHold}, undetermined, nil},
		"webhook since removed":      {[]change{undeletedWidget, heardDenial}, undetermined, nil},
		"dump: discovery":            {[]change{dumped, heardDiscovery}, "APIServerDiscoveryFailed APIServer v1.example.com", nil},
		"dump: APIService is down":   {[]change{dumped, aggregated(metav1.ConditionFalse)}, "APIServerDiscoveryFailed APIServer v1.example.com", nil},
		"dump: denial":               {[]change{dumped, heardDenial}, "APIServerRejectedDelete APIServer guard", nil},
		"dump: pods":                 {[]change{dumped, heardPods}, "NamespaceWaitingForPods Unknown ", nil},
		"dump: finalizer":            {[]change{dumped, heardHold}, "APIServerFinalizerPending APIServer example.com/hold", nil},
		"dump: conversion": {[]change{dumped, converted, complains(corev1.NamespaceDeletionContentFailure, conversionError)},
			"APIServerDiscoveryFailed APIServer conversion of widgets.example.com", nil},

		"name with shell syntax": {[]change{object(Object{Resource: widgets, Kind: "Widget", Name: "$(id)\x1b", Deadline: now.Add(-time.Hour), Finalizers: []evidence.Finalizer{{Name: "f"}}})},
			"APIServerFinalizerPending APIServer f", []string{"describe 'widget.example.com/$(id)'", "!\x1b"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newScene(append([]change{terminating}, test.changes...)...).judge(t, Scope{View: NamespaceView}).Namespaces[0].Finding
			if got := fmt.Sprint(f.Reason, " ", f.Blocker, " ", f.Culprit.Name); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			checkWords(t, f, test.words)
		})
	}
}
