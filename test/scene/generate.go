package scene

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
)

// Generate returns a cluster with a seeded mix of faults: on nodes, in agents' reports, and in operators and webhooks.
func Generate(seed uint64) *Scene {
	g := generator{rand.New(rand.NewPCG(seed, 24))}
	s := New(NamespaceDeleted, ReadyEndpoints(g.IntN(2)), everyKind, g.sometimes(2, func(s *Scene) { s.Namespace.DeletionTimestamp = nil }))
	g.operator(s)
	for n := range 1 + g.IntN(2) {
		g.node(s, fmt.Sprint("node-", n))
	}
	g.content(s)
	return s
}

var everyKind = Offered(
	cluster.Resource{Kind: cluster.Namespaces}, cluster.Resource{Kind: cluster.Nodes}, cluster.Resource{Kind: cluster.Volumes},
	cluster.Resource{Kind: cluster.Claims, Namespaced: true}, cluster.Resource{Kind: cluster.Deployments, Namespaced: true},
)

// operatorFinalizer is removed by the Deployment that generator.operator may add.
const operatorFinalizer = "backup.acme.io/snapshot"

type generator struct{ *rand.Rand }

func (g generator) oneOf(changes ...Change) Change { return changes[g.IntN(len(changes))] }

func (g generator) sometimes(oneIn int, changes ...Change) Change {
	if g.IntN(oneIn) > 0 {
		return Together()
	}
	return Together(changes...)
}

func (g generator) operator(s *Scene) {
	operator := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: Backend.Namespace, Name: "acme-backup-operator", UID: "operator"}}
	operator.Spec.Replicas, operator.Status.ReadyReplicas = new(g.Int32N(2)), g.Int32N(2)
	operator.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": "operator"}}
	g.sometimes(2, With(cluster.Deployments, operator))(s)
	everything := func(w *admissionv1.ValidatingWebhook) {
		w.Rules[0].APIVersions, w.Rules[0].Resources = []string{"*"}, []string{"*"}
	}
	g.sometimes(3, g.oneOf(WebhookOn(admissionv1.Update, everything), WebhookOn(admissionv1.Delete, everything)))(s)
}

func (g generator) node(s *Scene, name string) {
	s.Node = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}, Spec: corev1.NodeSpec{Unschedulable: g.IntN(2) == 0}}
	s.Add(cluster.Nodes, s.Node)
	g.oneOf(Together(NodeReady(corev1.ConditionTrue), LeaseRenewed(time.Second)), Together(NodeReady(corev1.ConditionTrue), LeaseRenewed(time.Second)),
		Together(NodeReady(corev1.ConditionFalse), LeaseRenewed(time.Second)), Together(Unreachable, LeaseRenewed(time.Hour)))(s)
	s.Report = &cluster.Report{}
	if g.IntN(3) > 0 {
		Together(ReportOf(name), g.sometimes(4, Written(time.Hour)), g.sometimes(2, Refreshed(nil)))(s)
	}
	for p := range 1 + g.IntN(3) {
		g.pod(s, fmt.Sprint(name, "-pod-", p))
	}
}

func (g generator) pod(s *Scene, name string) {
	Together(Pod(name), OfDeployment("a"), func(s *Scene) { s.Pod.Spec.NodeName = s.Node.Name }, g.sometimes(2, UsesClaim))(s)
	blocked := func(s *Scene) { s.Pod.Finalizers = []string{operatorFinalizer} }
	g.oneOf(Together(), Completed, Completed, NotDeleted, OverdueBy(-time.Minute), Together(Completed, GraceZero, blocked), Together(GraceZero, blocked))(s)
	if s.Pod.DeletionTimestamp == nil {
		return
	}
	reason := []api.Reason{api.KubeletVolumeTeardownBlocked, api.RuntimeProcessUnkillable, api.KubeletDown}[g.IntN(3)]
	if len(s.Pod.Finalizers) > 0 {
		reason = api.APIServerFinalizerPending
	}
	finding := AgentFinding(name, reason, []api.Safety{Checks(), Checks(), Checks(api.CheckVolumes), Checks(api.CheckWriters)}[g.IntN(4)])
	finding.Node, finding.ObservedAt = s.Node.Name, cmp.Or(s.Report.Status.ObservedAt, Now)
	g.oneOf(Together(), Condition(reason, finding.ForceDelete, Now.Sub(finding.ObservedAt)), func(s *Scene) {
		s.Report.Status.Findings = append(s.Report.Status.Findings, finding)
	})(s)
}

func (g generator) content(s *Scene) {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: deleted("data", "kubernetes.io/pvc-protection")}
	if g.IntN(2) == 0 {
		claim.DeletionTimestamp = nil
	}
	s.Add(cluster.Claims, claim)
	g.sometimes(3, Budget("budget", 1, 1, 1))(s)
	widgets := 1 + g.IntN(3)
	for w := range widgets {
		widget := &cluster.Generic{ObjectMeta: deleted(fmt.Sprint("w", w), []string{operatorFinalizer, metav1.FinalizerDeleteDependents}[g.IntN(2)])}
		// The owner may be any widget, so some of these are cycles.
		if g.IntN(3) > 0 {
			widget.OwnerReferences = ownedByWidget(fmt.Sprint("w", g.IntN(widgets)))
		}
		s.Add(Widgets, widget)
	}
	g.sometimes(2, func(*Scene) { claim.OwnerReferences = ownedByWidget("w0") })(s)
	g.sometimes(3, func(s *Scene) { s.Pod.OwnerReferences = ownedByWidget("w0") })(s)
}

func deleted(name string, finalizers ...string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name), DeletionTimestamp: new(Ago(time.Hour)), Finalizers: finalizers}
}

func ownedByWidget(name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{
		APIVersion: Widgets.GroupVersion().String(), Kind: Widgets.Kind, Name: name, UID: types.UID(name), BlockOwnerDeletion: new(true),
	}}
}
