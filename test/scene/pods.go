package scene

import (
	"cmp"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

// Pod adds a running pod, ten minutes past its deadline.
func Pod(name string) Change {
	return func(s *Scene) {
		s.Pod = &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "ns", Name: name, UID: types.UID("uid-" + name), Generation: 2,
				DeletionTimestamp: new(Ago(10 * time.Minute)), DeletionGracePeriodSeconds: new(int64(30)),
			},
			Spec: corev1.PodSpec{NodeName: "node"},
			Status: corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{
				{Name: "app", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
			}},
		}
		s.Add(cluster.Pods, s.Pod)
	}
}

// Serving adds a ready pod of a Deployment.
func Serving(name string) Change {
	return Together(Pod(name), NotDeleted, OfDeployment("a"), func(s *Scene) {
		s.Pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	})
}

// NotDeleted takes back the pod's delete.
func NotDeleted(s *Scene) { s.Pod.DeletionTimestamp = nil }

// OverdueBy moves the pod's deadline.
func OverdueBy(d time.Duration) Change {
	return func(s *Scene) { s.Pod.DeletionTimestamp = new(Ago(d)) }
}

// GraceZero is the pod after the kubelet's final delete, or a force delete.
func GraceZero(s *Scene) { s.Pod.DeletionGracePeriodSeconds = new(int64(0)) }

// Finalizer gives the pod one.
func Finalizer(s *Scene) { s.Pod.Finalizers = []string{"example.com/hold"} }

// Acknowledged shows that the kubelet has seen the delete.
func Acknowledged(s *Scene) { s.Pod.Status.ObservedGeneration = 2 }

// Exited ends the pod's container.
func Exited(s *Scene) {
	s.Pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed"}}
}

// Phase sets the pod's phase.
func Phase(p corev1.PodPhase) Change { return func(s *Scene) { s.Pod.Status.Phase = p } }

// Completed ends the container and the pod.
func Completed(s *Scene) {
	Exited(s)
	s.Pod.Status.Phase = corev1.PodSucceeded
}

// NotReady removes the pod's Ready condition.
func NotReady(s *Scene) { s.Pod.Status.Conditions = nil }

// ControlledBy gives the pod a controller.
func ControlledBy(kind, name string) Change {
	apiVersion := cmp.Or(map[string]string{"Job": "batch/v1", "Node": "v1"}[kind], "apps/v1")
	return func(s *Scene) {
		s.Pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, UID: types.UID(name), Controller: new(true)}}
	}
}

// OfDeployment makes the pod one of the Deployment db.
func OfDeployment(hash string) Change {
	return func(s *Scene) {
		ControlledBy("ReplicaSet", "db-"+hash)(s)
		s.Add(cluster.ReplicaSets, &metav1.ObjectMeta{Namespace: "ns", Name: "db-" + hash, UID: types.UID("db-" + hash)})
		s.Pod.Labels = map[string]string{"app": "db", appsv1.DefaultDeploymentUniqueLabelKey: hash}
	}
}

// UsesClaim mounts the PersistentVolumeClaim data.
func UsesClaim(s *Scene) {
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}
	s.Pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}}
}

// WithVolume adds a volume to the pod.
func WithVolume(source corev1.VolumeSource) Change {
	return func(s *Scene) {
		s.Pod.Spec.Volumes = append(s.Pod.Spec.Volumes, corev1.Volume{Name: "v", VolumeSource: source})
	}
}

// Budget adds a PodDisruptionBudget over the Deployment db.
func Budget(name string, healthy, desired, expected int32, edits ...func(*policyv1.PodDisruptionBudget)) Change {
	return func(s *Scene) {
		pdb := &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "db"}}},
			Status: policyv1.PodDisruptionBudgetStatus{
				CurrentHealthy: healthy, DesiredHealthy: desired, ExpectedPods: expected, DisruptionsAllowed: max(healthy-desired, 0),
			},
		}
		for _, edit := range edits {
			edit(pdb)
		}
		s.Add(cluster.Budgets, pdb)
	}
}

// Event adds a Warning about a pod.
func Event(pod, reason, note string, age time.Duration) Change {
	return func(s *Scene) {
		s.Event = &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Namespace: "ns", Name: fmt.Sprint("event-", len(s.objects))},
			InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: "ns", Name: pod, UID: types.UID("uid-" + pod)},
			Type:           corev1.EventTypeWarning, Reason: reason, Message: note, FirstTimestamp: Ago(age),
		}
		s.Add(cluster.Events, s.Event)
	}
}
