package rules_test

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/triage"
	. "github.com/pastgrace/pastgrace/test/scene"
)

func TestReplacements(t *testing.T) {
	db := metav1.ObjectMeta{Namespace: "ns", Name: "db"}
	created := func(age time.Duration) Change { return func(s *Scene) { s.Pod.CreationTimestamp = Ago(age) } }
	next := func(hash string, age time.Duration) Change {
		return Together(Pod("next"), NotDeleted, OfDeployment(hash), created(age), OnNode("other"))
	}
	claim := func(mode corev1.PersistentVolumeAccessMode) Change {
		return func(s *Scene) {
			s.Add(cluster.Claims, &corev1.PersistentVolumeClaim{
				ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "data"},
				Status:     corev1.PersistentVolumeClaimStatus{AccessModes: []corev1.PersistentVolumeAccessMode{mode}},
			})
		}
	}
	owner := func(kind cluster.Kind, object metav1.Object) Change {
		return Together(ControlledBy(kind.Kind, "db"), func(s *Scene) { s.Add(kind, object) })
	}
	statefulSet := func(replicas int32) Change {
		return owner(cluster.StatefulSets, &appsv1.StatefulSet{ObjectMeta: db, Spec: appsv1.StatefulSetSpec{Replicas: &replicas}})
	}
	recreate := Together(owner(cluster.Deployments, &appsv1.Deployment{ObjectMeta: db, Spec: appsv1.DeploymentSpec{
		Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
	}}), OfDeployment("a"))
	old, pending := Together(OfDeployment("a"), created(time.Hour)), Phase(corev1.PodPending)
	for name, test := range map[string]struct {
		changes []Change
		want    string
	}{
		"bare pod":                 {nil, ": "},
		"StatefulSet":              {[]Change{statefulSet(2)}, "waiting: StatefulSet db cannot create the next db-1"},
		"StatefulSet, scaled down": {[]Change{statefulSet(1)}, ": "},
		"StatefulSet, gone":        {[]Change{ControlledBy("StatefulSet", "db")}, ": "},
		"DaemonSet":                {[]Change{owner(cluster.DaemonSets, &appsv1.DaemonSet{ObjectMeta: db})}, "waiting: DaemonSet db"},
		"Job":                      {[]Change{owner(cluster.Jobs, &batchv1.Job{ObjectMeta: db})}, ": "},
		"Job that waits": {[]Change{owner(cluster.Jobs, &batchv1.Job{ObjectMeta: db, Spec: batchv1.JobSpec{
			PodReplacementPolicy: new(batchv1.Failed),
		}})}, "waiting: Job db"},
		"Recreate":            {[]Change{recreate}, "waiting: Deployment db"},
		"Recreate, pod ended": {[]Change{recreate, Completed}, ": "},

		"created after the delete": {[]Change{old, next("a", 10*time.Minute)}, "running: A new pod next already runs on node other"},
		"a rollout's surge":        {[]Change{old, next("b", 20*time.Minute)}, "running: A new pod next"},
		"an older sibling":         {[]Change{old, next("a", 20*time.Minute)}, ": "},
		"on the same claim": {[]Change{old, UsesClaim, next("a", 0), UsesClaim},
			"running: A new pod next already runs on node other, with the same claim"},
		"needs the claim": {[]Change{old, UsesClaim, claim(corev1.ReadWriteOnce), next("a", 0), UsesClaim, pending},
			"waiting: Pod next is Pending, and needs this pod's ReadWriteOnce claim data"},
		"may share the claim": {[]Change{old, UsesClaim, claim(corev1.ReadWriteMany), next("a", 0), UsesClaim, pending}, ": "},
	} {
		s := New(append([]Change{Pod("db-1")}, test.changes...)...)
		r := s.Answer(t, triage.Scope{Subjects: triage.OneObject, Type: "pod", Name: "db-1"}).Nodes[0].Replacement
		if got := string(r.State) + ": " + r.Summary; !strings.HasPrefix(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestANamesakeRunsBesideContainersThatOutliveTheirPod(t *testing.T) {
	ghost := AgentFinding("db-0", api.ContainersOutlivePod, Checks(api.CheckProcesses))
	s := New(ReportOf("node", ghost), Pod("db-0"), NotDeleted, OnNode("other"), func(s *Scene) { s.Pod.UID = "new" })
	if r := s.Answer(t, triage.Scope{}).Nodes[0].Replacement; r.State != api.ReplacementRunning || r.Node != "other" {
		t.Errorf("got %+v", r)
	}
}
