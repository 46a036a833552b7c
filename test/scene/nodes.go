package scene

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

// NodeReady sets the node's Ready condition.
func NodeReady(status corev1.ConditionStatus) Change {
	return func(s *Scene) {
		s.Node.Status.Conditions = []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: status, LastTransitionTime: Ago(time.Hour), Message: "the kubelet's words"},
		}
	}
}

// Unreachable makes the node's Ready condition Unknown.
var Unreachable = NodeReady(corev1.ConditionUnknown)

// NodeGone leaves the cluster with another node.
func NodeGone(s *Scene) { s.Node.Name = "another" }

// OutOfService taints the node.
func OutOfService(s *Scene) { s.Node.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeOutOfService}} }

// LeaseRenewed adds the kubelet's Lease.
func LeaseRenewed(age time.Duration) Change {
	return func(s *Scene) {
		s.Add(cluster.Leases, &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Namespace: corev1.NamespaceNodeLease, Name: s.Node.Name},
			Spec:       coordinationv1.LeaseSpec{RenewTime: new(metav1.NewMicroTime(Now.Add(-age)))},
		})
	}
}

// OnNode moves the pod to another Ready node or, for "", to none.
func OnNode(name string) Change {
	return func(s *Scene) {
		if s.Pod.Spec.NodeName = name; name != "" {
			s.Node = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
			s.Add(cluster.Nodes, s.Node)
			NodeReady(corev1.ConditionTrue)(s)
		}
	}
}
