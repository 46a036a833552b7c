package cluster

import corev1 "k8s.io/api/core/v1"

// NodeReady returns a node's Ready condition. It is the zero one if the node has none, or is nil.
func NodeReady(node *corev1.Node) corev1.NodeCondition {
	if node != nil {
		for _, condition := range node.Status.Conditions {
			if condition.Type == corev1.NodeReady {
				return condition
			}
		}
	}
	return corev1.NodeCondition{}
}

// PodCondition returns the zero condition if the pod has none of that type.
func PodCondition(pod *corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return corev1.PodCondition{}
}
