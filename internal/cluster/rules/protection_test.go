package rules_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/release"
	"github.com/pastgrace/pastgrace/internal/triage"
	. "github.com/pastgrace/pastgrace/test/scene"
)

func blockedBy(namespace, finalizer string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: namespace, Name: "held", UID: "held", DeletionTimestamp: new(Ago(time.Hour)), Finalizers: []string{finalizer},
	}
}

func checksOf(t *testing.T, s *Scene, kind cluster.Kind, object metav1.Object) *release.FinalizerChecks {
	s.Add(kind, object)
	scope := triage.Scope{Kind: cluster.Resource{Kind: kind, Namespaced: object.GetNamespace() != ""}, Namespace: object.GetNamespace(), Name: object.GetName()}
	return Must(t, s, release.Question{Scope: scope, Finalizer: object.GetFinalizers()[0]}.Answer).Finalizer
}

func TestReportsThatWereNotReadProveNothing(t *testing.T) {
	for outcome, doubted := range map[cluster.Outcome]bool{cluster.Seen: false, cluster.NotServed: false, cluster.Forbidden: true} {
		s := New(Fails(cluster.Reports.Resource, outcome, "the answer"))
		s.Add(cluster.Namespaces, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "ns", DeletionTimestamp: new(Ago(time.Hour))}})
		checks := checksOf(t, s, cluster.Claims, &corev1.PersistentVolumeClaim{ObjectMeta: blockedBy("ns", "kubernetes.io/pvc-protection")})
		if (checks.Protection.Result != api.Clear) != doubted || (checks.NamespacePods.Result != api.Clear) != doubted {
			t.Errorf("reports %v: got %+v", outcome, checks)
		}
	}
}

func TestInstancesThatAreNotServedMayStillBeStored(t *testing.T) {
	for outcome, doubted := range map[cluster.Outcome]bool{cluster.Seen: false, cluster.NotServed: true} {
		definition := &cluster.Definition{ObjectMeta: blockedBy("", "customresourcecleanup.apiextensions.k8s.io")}
		definition.Spec.Names.Plural = "queues"
		checks := checksOf(t, New(Fails("queues", outcome, "the answer")), cluster.Definitions, definition)
		if (checks.Protection.Result != api.Clear) != doubted {
			t.Errorf("instances %v: got %+v", outcome, checks)
		}
	}
}

func TestKubernetesOwnFinalizersAreProtections(t *testing.T) {
	classUser := func(s *Scene) {
		s.Add(cluster.Claims, &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{VolumeAttributesClassName: new("held")},
		})
	}
	member := Together(Pod("p"), NotDeleted, func(s *Scene) { s.Pod.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{PodGroupName: new("held")} })
	kind := func(apiVersion, name, resource string) cluster.Kind {
		return cluster.Kind{GroupVersionKind: schema.FromAPIVersionAndKind(apiVersion, name), Resource: resource}
	}
	kinds := map[string]cluster.Kind{
		"kubernetes.io/vac-protection":             kind("storage.k8s.io/v1", "VolumeAttributesClass", "volumeattributesclasses"),
		"scheduling.k8s.io/podgroup-protection":    kind("scheduling.k8s.io/v1alpha2", "PodGroup", "podgroups"),
		"networking.k8s.io/service-cidr-finalizer": kind("networking.k8s.io/v1", "ServiceCIDR", "servicecidrs"),
		"future.k8s.io/widget-protection":          Widgets,
	}
	for _, test := range []struct {
		finalizer string
		changes   []Change
		want      api.CheckResult
	}{
		{"kubernetes.io/vac-protection", nil, api.Clear},
		{"kubernetes.io/vac-protection", []Change{classUser}, api.Found},
		{"kubernetes.io/vac-protection", []Change{Fails("persistentvolumes", cluster.Unlistable, "404")}, ""},
		{"scheduling.k8s.io/podgroup-protection", nil, api.Clear},
		{"scheduling.k8s.io/podgroup-protection", []Change{member}, api.Found},
		{"networking.k8s.io/service-cidr-finalizer", nil, ""},
		{"future.k8s.io/widget-protection", nil, ""},
	} {
		checks := checksOf(t, New(test.changes...), kinds[test.finalizer].Generic(), &cluster.Generic{ObjectMeta: blockedBy("ns", test.finalizer)})
		if checks.Protection == nil || checks.Protection.Result != test.want {
			t.Errorf("%s: want %q, got %+v", test.finalizer, test.want, checks.Protection)
		}
	}
}
