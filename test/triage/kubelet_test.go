//go:build integration

package triage

import (
	"context"
	"encoding/json"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
)

// These write what a kubelet would. The nodes have no addresses, so nothing dials them.

func (c cluster) createNode(name string, ready corev1.ConditionStatus) {
	c.Helper()
	_, err := c.admin.CoreV1().Nodes().Create(c.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: ready, LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now()},
		}},
	}, metav1.CreateOptions{})
	check(c, err)
}

// createLiveNode renews the node's Lease, by a clock that is off by skew, until
// the test ends or stop is called.
func (c cluster) createLiveNode(name string, skew time.Duration) (stop func()) {
	c.Helper()
	c.createNode(name, corev1.ConditionTrue)
	leases := c.admin.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	now := func() *metav1.MicroTime { return new(metav1.NewMicroTime(time.Now().Add(skew))) }
	lease, err := leases.Create(c.Context(), &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &name, LeaseDurationSeconds: new(int32(40)), RenewTime: now()},
	}, metav1.CreateOptions{})
	check(c, err)
	ctx, stop := context.WithCancel(c.Context())
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		lease.Spec.RenewTime = now()
		if renewed, err := leases.Update(ctx, lease, metav1.UpdateOptions{}); err == nil {
			lease = renewed
		}
	}, 5*time.Second)
	return stop
}

func (c cluster) runPod(namespace, name, node string) *corev1.Pod {
	c.Helper()
	pods := c.admin.CoreV1().Pods(namespace)
	var pod *corev1.Pod
	eventually(c, patience, func() (err error) { // until the namespace has its ServiceAccount
		pod, err = pods.Create(c.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}},
			Spec: corev1.PodSpec{
				NodeName: node, TerminationGracePeriodSeconds: new(int64(1)),
				Containers: []corev1.Container{{Name: "app", Image: "example.com/app:1"}},
			},
		}, metav1.CreateOptions{})
		return err
	})
	pod.ResourceVersion = ""
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app",
		State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
	pod, err := pods.UpdateStatus(c.Context(), pod, metav1.UpdateOptions{})
	check(c, err)
	return pod
}

func (c cluster) setCondition(pod *corev1.Pod, condition corev1.PodCondition) {
	c.Helper()
	patch, err := json.Marshal(map[string]corev1.PodStatus{"status": {Conditions: []corev1.PodCondition{condition}}})
	check(c, err)
	_, err = c.admin.CoreV1().Pods(pod.Namespace).Patch(c.Context(), pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{},
		"status")
	check(c, err)
}

func (c cluster) deletePod(pod *corev1.Pod, grace int64) {
	c.Helper()
	check(c, c.admin.CoreV1().Pods(pod.Namespace).Delete(c.Context(), pod.Name, *metav1.NewDeleteOptions(grace)))
}
