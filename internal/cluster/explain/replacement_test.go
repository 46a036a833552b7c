package explain

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
)

func controlledBy(kind, name string) change {
	return func(s *scene) {
		s.pod.OwnerReferences = []metav1.OwnerReference{{Kind: kind, Name: name, UID: types.UID(name), Controller: new(true)}}
	}
}

func ofDeployment(hash string) change {
	return func(s *scene) {
		controlledBy("ReplicaSet", "db-"+hash)(s)
		s.pod.Labels = map[string]string{"app": "db", appsv1.DefaultDeploymentUniqueLabelKey: hash}
	}
}

func usesClaim(s *scene) {
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}
	s.pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}}
}

func together(changes ...change) change {
	return func(s *scene) {
		for _, apply := range changes {
			apply(s)
		}
	}
}

func TestReplacements(t *testing.T) {
	db := metav1.ObjectMeta{Namespace: "ns", Name: "db"}
	created := func(age time.Duration) change { return func(s *scene) { s.pod.CreationTimestamp = ago(age) } }
	next := func(hash string, age time.Duration) change {
		return together(pod("next"), notDeleted, ofDeployment(hash), created(age), onNodeNamed("other"))
	}
	claim := func(mode corev1.PersistentVolumeAccessMode) change {
		return func(s *scene) {
			s.add(cluster.Claims, &corev1.PersistentVolumeClaim{
				ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "data"},
				Status:     corev1.PersistentVolumeClaimStatus{AccessModes: []corev1.PersistentVolumeAccessMode{mode}},
			})
		}
	}
	owner := func(kind cluster.Kind, object metav1.Object) change {
		return together(controlledBy(kind.Kind, "db"), func(s *scene) { s.add(kind, object) })
	}
	statefulSet := func(replicas int32) change {
		return owner(cluster.StatefulSets, &appsv1.StatefulSet{ObjectMeta: db, Spec: appsv1.StatefulSetSpec{Replicas: &replicas}})
	}
	recreate := together(owner(cluster.Deployments, &appsv1.Deployment{ObjectMeta: db, Spec: appsv1.DeploymentSpec{
		Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
	}}), ofDeployment("a"))
	old, pending := together(ofDeployment("a"), created(time.Hour)), phase(corev1.PodPending)
	for name, test := range map[string]struct {
		changes []change
		want    string
	}{
		"bare pod":                 {nil, ": "},
		"StatefulSet":              {[]change{statefulSet(2)}, "waiting: StatefulSet db cannot create the next db-1"},
		"StatefulSet, scaled down": {[]change{statefulSet(1)}, ": "},
		"StatefulSet, gone":        {[]change{controlledBy("StatefulSet", "db")}, ": "},
		"DaemonSet":                {[]change{owner(cluster.DaemonSets, &appsv1.DaemonSet{ObjectMeta: db})}, "waiting: DaemonSet db"},
		"Job":                      {[]change{owner(cluster.Jobs, &batchv1.Job{ObjectMeta: db})}, ": "},
		"Job that waits": {[]change{owner(cluster.Jobs, &batchv1.Job{ObjectMeta: db, Spec: batchv1.JobSpec{
			PodReplacementPolicy: new(batchv1.Failed),
		}})}, "waiting: Job db"},
		"Recreate":            {[]change{recreate}, "waiting: Deployment db"},
		"Recreate, pod ended": {[]change{recreate, completed}, ": "},

		"created after the delete": {[]change{old, next("a", 10*time.Minute)}, "running: A new pod next already runs on node other"},
		"a rollout's surge":        {[]change{old, next("b", 20*time.Minute)}, "running: A new pod next"},
		"an older sibling":         {[]change{old, next("a", 20*time.Minute)}, ": "},
		"on the same claim": {[]change{old, usesClaim, next("a", 0), usesClaim},
			"running: A new pod next already runs on node other, with the same claim"},
		"needs the claim": {[]change{old, usesClaim, claim(corev1.ReadWriteOnce), next("a", 0), usesClaim, pending},
			"waiting: Pod next is Pending, and needs this pod's ReadWriteOnce claim data"},
		"may share the claim": {[]change{old, usesClaim, claim(corev1.ReadWriteMany), next("a", 0), usesClaim, pending}, ": "},
	} {
		s := newScene(append([]change{pod("db-1")}, test.changes...)...)
		r := s.explain(t, cluster.Scope{View: cluster.PodView, Pod: "db-1"}).Pods[0].Replacement
		if got := string(r.State) + ": " + r.Summary; !strings.HasPrefix(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestANamesakeRunsBesideContainersThatOutliveTheirPod(t *testing.T) {
	ghost := agentFinding("db-0", api.ContainersOutlivePod, checks(api.CheckProcesses))
	s := newScene(reportOf("node", ghost), pod("db-0"), notDeleted, onNodeNamed("other"), func(s *scene) { s.pod.UID = "new" })
	if r := s.explain(t, cluster.Scope{}).Pods[0].Replacement; r.State != api.ReplacementRunning || r.Node != "other" {
		t.Errorf("got %+v", r)
	}
}
