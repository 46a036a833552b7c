package explain

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
)

func heldBy(namespace, finalizer string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: namespace, Name: "held", UID: "held", DeletionTimestamp: new(ago(time.Hour)), Finalizers: []string{finalizer},
	}
}

func (s *scene) proof(kind cluster.Kind, object metav1.Object) (proof *FinalizerProof) {
	s.add(kind, object)
	judge := func(snapshot *cluster.Snapshot) []cluster.Query {
		q := newInquiry(snapshot)
		proof = q.objectCase(cluster.NewObject(kind, object)).finalizerProof(object.GetFinalizers()[0])
		return q.wanted
	}
	judge(s.snapshot(cluster.Scope{}, judge))
	return proof
}

func TestReportsThatWereNotReadProveNothing(t *testing.T) {
	for outcome, doubted := range map[cluster.Outcome]bool{cluster.Seen: false, cluster.NotServed: false, cluster.Forbidden: true} {
		s := newScene(fails(cluster.Reports.Resource, outcome, "the answer"))
		s.add(cluster.Namespaces, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "ns", DeletionTimestamp: new(ago(time.Hour))}})
		proof := s.proof(cluster.Claims, &corev1.PersistentVolumeClaim{ObjectMeta: heldBy("ns", claimProtection)})
		if (proof.Protection.Result != api.Clear) != doubted || proof.PodsMayRun != doubted {
			t.Errorf("reports %v: got %+v", outcome, proof)
		}
	}
}

func TestInstancesThatAreNotServedMayStillBeStored(t *testing.T) {
	for outcome, doubted := range map[cluster.Outcome]bool{cluster.Seen: false, cluster.NotServed: true} {
		definition := &cluster.Definition{ObjectMeta: heldBy("", definitionCleanup)}
		definition.Spec.Names.Plural = "queues"
		proof := newScene(fails("queues", outcome, "the answer")).proof(cluster.Definitions, definition)
		if (proof.Protection.Result != api.Clear) != doubted {
			t.Errorf("instances %v: got %+v", outcome, proof)
		}
	}
}

func TestKubernetesOwnFinalizersAreProtections(t *testing.T) {
	classUser := func(s *scene) {
		s.add(cluster.Claims, &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{VolumeAttributesClassName: new("held")},
		})
	}
	member := together(pod("p"), notDeleted, func(s *scene) { s.pod.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{PodGroupName: new("held")} })
	for _, test := range []struct {
		finalizer string
		changes   []change
		want      api.CheckResult
	}{
		{"kubernetes.io/vac-protection", nil, api.Clear},
		{"kubernetes.io/vac-protection", []change{classUser}, api.Found},
		{"kubernetes.io/vac-protection", []change{fails("persistentvolumes", cluster.Unlistable, "404")}, ""},
		{"scheduling.k8s.io/podgroup-protection", nil, api.Clear},
		{"scheduling.k8s.io/podgroup-protection", []change{member}, api.Found},
		{"networking.k8s.io/service-cidr-finalizer", nil, ""},
		{"future.k8s.io/widget-protection", nil, ""},
	} {
		proof := newScene(test.changes...).proof(cluster.Kind{}.Generic(), &cluster.Generic{ObjectMeta: heldBy("ns", test.finalizer)})
		if proof.Protection == nil || proof.Protection.Result != test.want {
			t.Errorf("%s: want %q, got %+v", test.finalizer, test.want, proof.Protection)
		}
	}
}
