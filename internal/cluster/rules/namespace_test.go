package rules_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/triage"
	. "github.com/pastgrace/pastgrace/test/scene"
)

func blockedWidget(finalizer string, age time.Duration) Change { return Widget("w", age, finalizer) }

func TestNamespaceFindings(t *testing.T) {
	const (
		conversionError = "conversion webhook for example.com/v1, Kind=Widget failed: EOF"
		byHold          = "APIServerFinalizerPending APIServer example.com/hold"
		undetermined    = "Undetermined Unknown "
	)
	var (
		held              = blockedWidget("example.com/hold", time.Hour)
		discoveryFails    = FailingGroup(false)
		reportedDiscovery = NamespaceCondition(corev1.NamespaceDeletionDiscoveryFailure,
			"1 failing: unable to retrieve the complete list of server APIs: example.com/v1: stale GroupVersion discovery: example.com/v1")
		reportedDenial = NamespaceCondition(corev1.NamespaceDeletionContentFailure,
			`1 remaining: admission webhook "guard" denied the request: no`)
		reportedPods = NamespaceCondition(corev1.NamespaceContentRemaining, "Some resources are remaining: pods. has 2 resource instances")
		reportedHold = NamespaceCondition(corev1.NamespaceFinalizersRemaining,
			"Some content in the namespace has finalizers remaining: example.com/hold in 1 resource instances")
		elsewhere = &metav1.LabelSelector{MatchLabels: map[string]string{"team": "other"}}

		failsOpen       = func(w *admissionv1.ValidatingWebhook) { w.FailurePolicy = new(admissionv1.Ignore) }
		conditional     = func(w *admissionv1.ValidatingWebhook) { w.MatchConditions = []admissionv1.MatchCondition{{}} }
		otherNamespaces = func(w *admissionv1.ValidatingWebhook) { w.NamespaceSelector = elsewhere }
		otherObjects    = func(w *admissionv1.ValidatingWebhook) { w.ObjectSelector = elsewhere }
		exactVersion    = func(w *admissionv1.ValidatingWebhook) { w.MatchPolicy = new(admissionv1.Exact) }
		justDeleted     = func(s *Scene) { s.Namespace.DeletionTimestamp = new(Ago(time.Second)) }
	)
	for name, test := range map[string]struct {
		changes []Change
		want    string // reason, blocker and culprit
		words   []string
	}{
		"just deleted":  {[]Change{discoveryFails, justDeleted}, "Progressing None ", nil},
		"empty":         {nil, undetermined, []string{"is empty", "strand nothing"}},
		"content stays": {[]Change{UndeletedWidget}, undetermined, []string{"has not removed widgets.example.com (1)"}},
		"out of sight":  {[]Change{Dumped}, undetermined, []string{"!is empty", "!strand nothing"}},

		"stuck pod":            {[]Change{Pod("p"), Unreachable}, "NamespaceWaitingForPods Kubelet node", nil},
		"pod of unknown cause": {[]Change{Pod("p")}, "NamespaceWaitingForPods Unknown p", nil},
		"pod within grace":     {[]Change{Pod("p"), OverdueBy(-time.Hour), held}, "WithinGracePeriod None ", nil},
		"pod and finalizer": {[]Change{Pod("p"), Unreachable, held},
			"NamespaceWaitingForPods Kubelet node", []string{"example.com/hold", "!pastgrace release"}},
		"moving pod, discovery": {[]Change{Pod("p"), OverdueBy(-time.Hour), discoveryFails},
			"APIServerDiscoveryFailed APIServer v1.example.com", []string{"not stuck"}},

		"finalizer":               {[]Change{held}, byHold, []string{"widget.example.com/w", "controller for example.com", "pastgrace release"}},
		"finalizer, just deleted": {[]Change{blockedWidget("example.com/hold", time.Second)}, "Progressing None ", nil},
		"built-in finalizer": {[]Change{blockedWidget("foregroundDeletion", time.Hour)},
			"APIServerFinalizerPending APIServer foregroundDeletion", []string{"!pastgrace release"}},
		"root before consequence": {[]Change{blockedWidget("foregroundDeletion", time.Hour), held}, byHold, nil},
		"update webhook is down": {[]Change{held, WebhookOn(admissionv1.Update), ReadyEndpoints(0)},
			"APIServerFinalizerPending APIServer guard", []string{"so that update fails"}},
		"update webhook is up": {[]Change{held, WebhookOn(admissionv1.Update), ReadyEndpoints(1)}, byHold, []string{"!Kind:webhook"}},
		"its own finalizer": {[]Change{discoveryFails, func(s *Scene) {
			s.Namespace.Spec.Finalizers, s.Namespace.Finalizers = nil, []string{"example.com/tenant"}
		}}, "APIServerFinalizerPending APIServer example.com/tenant", []string{"!spec.finalizers", "!discovery"}},

		"discovery": {[]Change{discoveryFails, Aggregated(metav1.ConditionTrue)},
			"APIServerDiscoveryFailed APIServer v1.example.com", []string{"operators/backend", "could not be listed"}},
		"aggregated list fails": {[]Change{Fails("widgets", cluster.Failed, "503"), Aggregated(metav1.ConditionTrue)},
			"APIServerDiscoveryFailed APIServer v1.example.com", nil},
		"conversion": {[]Change{Fails("widgets", cluster.Broken, conversionError), Converted},
			"APIServerDiscoveryFailed APIServer conversion of widgets.example.com", []string{"operators/backend"}},
		"conversion backend down": {[]Change{Fails("widgets", cluster.Failed, "initializing"), Converted, ReadyEndpoints(0)},
			"APIServerDiscoveryFailed APIServer conversion of widgets.example.com", nil},
		"storage fails": {[]Change{Fails("widgets", cluster.Broken, "cannot decrypt")},
			"APIServerDiscoveryFailed APIServer ", []string{"cannot decrypt"}},
		"throttled": {[]Change{Fails("widgets", cluster.Failed, "too many requests")}, undetermined, nil},
		"throttled, with a webhook": {[]Change{Fails("widgets", cluster.Failed, "too many requests"), Converted, ReadyEndpoints(1)},
			undetermined, nil},

		"webhook denies": {[]Change{UndeletedWidget, WebhookOn(admissionv1.Delete), ReadyEndpoints(1), reportedDenial},
			"APIServerRejectedDelete APIServer guard", []string{"guards"}},
		"webhook is down": {[]Change{UndeletedWidget, WebhookOn(admissionv1.Delete), ReadyEndpoints(0)},
			"APIServerRejectedDelete APIServer guard", []string{"no ready endpoints"}},
		"webhook only matches": {[]Change{UndeletedWidget, WebhookOn(admissionv1.Delete), ReadyEndpoints(1)},
			undetermined, []string{"!Kind:webhook"}},
		"backend unseen": {[]Change{UndeletedWidget, WebhookOn(admissionv1.Delete), Forbidden("services")}, undetermined, nil},
		"fails open": {[]Change{UndeletedWidget, ReadyEndpoints(0), WebhookOn(admissionv1.Delete, failsOpen)},
			undetermined, []string{"!guard"}},
		"has match conditions": {[]Change{UndeletedWidget, ReadyEndpoints(0), WebhookOn(admissionv1.Delete, conditional)},
			undetermined, []string{"not evaluated"}},
		"other namespaces": {[]Change{UndeletedWidget, ReadyEndpoints(0), WebhookOn(admissionv1.Delete, otherNamespaces)}, undetermined, nil},
		"other objects":    {[]Change{UndeletedWidget, ReadyEndpoints(0), WebhookOn(admissionv1.Delete, otherObjects)}, undetermined, nil},
		"other version":    {[]Change{UndeletedWidget, ReadyEndpoints(0), WebhookOn(admissionv1.Delete, exactVersion)}, undetermined, nil},
		"other operation":  {[]Change{UndeletedWidget, ReadyEndpoints(0), WebhookOn(admissionv1.Create)}, undetermined, nil},

		"conditions are out of date": {[]Change{reportedDiscovery, reportedDenial, reportedPods, reportedHold},
			undetermined, nil},
		"just fixed":            {[]Change{reportedDiscovery}, undetermined, []string{"backing off", "!leader"}},
		"webhook since removed": {[]Change{UndeletedWidget, reportedDenial}, undetermined, []string{"backing off"}},
		"webhook is back": {[]Change{UndeletedWidget, WebhookOn(admissionv1.Delete), ReadyEndpoints(1),
			NamespaceCondition(corev1.NamespaceDeletionContentFailure, `failed calling webhook "guard": no endpoints available for service "backend"`)},
			undetermined, []string{"backing off", "!leader"}},
		"dump: discovery": {[]Change{Dumped, reportedDiscovery},
			"APIServerDiscoveryFailed APIServer v1.example.com", nil},
		"dump: APIService is down": {[]Change{Dumped, Aggregated(metav1.ConditionFalse)},
			"APIServerDiscoveryFailed APIServer v1.example.com", nil},
		"dump: denial":    {[]Change{Dumped, reportedDenial}, "APIServerRejectedDelete APIServer guard", nil},
		"dump: pods":      {[]Change{Dumped, reportedPods}, "NamespaceWaitingForPods Unknown ", nil},
		"dump: finalizer": {[]Change{Dumped, reportedHold}, byHold, nil},
		"dump: conversion": {[]Change{Dumped, Converted, NamespaceCondition(corev1.NamespaceDeletionContentFailure, conversionError)},
			"APIServerDiscoveryFailed APIServer conversion of widgets.example.com", nil},

		"group closed to the user": {[]Change{FailingGroup(true)},
			undetermined, []string{"could not be listed", "!is empty"}},
		"resource closed to the user": {[]Change{Forbidden("widgets")},
			undetermined, []string{"may not list widgets", "!is empty"}},
		"finalizer, pod not deleted": {[]Change{held, Pod("p"), NotDeleted}, byHold, []string{"!pastgrace release"}},
		"finalizer, pods forbidden":  {[]Change{held, Forbidden("pods")}, byHold, []string{"!pastgrace release"}},
		"finalizer, containers left": {[]Change{held, AgentEvent("gone", api.ContainersOutlivePod, api.Unsafe, 0)}, byHold, []string{"!pastgrace release"}},
		"finalizer, pods not saved":  {[]Change{held, Dumped}, byHold, []string{"!pastgrace release"}},

		"name with shell syntax": {[]Change{Widget("$(id)\x1b", time.Hour, "f")},
			"APIServerFinalizerPending APIServer f", []string{"release 'widget.example.com/$(id)'"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := New(append([]Change{NamespaceDeleted}, test.changes...)...)
			f := s.Answer(t, triage.Scope{Subjects: triage.Namespaces}).Nodes[0].Finding
			if got := fmt.Sprint(f.Reason, " ", f.Blocker, " ", f.Culprit.Name); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			CheckContent(t, f, test.words)
		})
	}
}

func TestEdgesLeadToTheRoot(t *testing.T) {
	s := New(NamespaceDeleted, blockedWidget("example.com/hold", time.Hour), WebhookOn(admissionv1.Update), ReadyEndpoints(0))
	var got []string
	for _, edge := range s.Answer(t, triage.Scope{}).Nodes[0].WaitsOn {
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
