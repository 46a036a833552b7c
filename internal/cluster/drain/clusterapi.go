package drain

import corev1 "k8s.io/api/core/v1"

func clusterAPI() drainer {
	return drainer{
		name: ClusterAPI,
		// It only cordons, as a person does.
		isDraining: func(node *corev1.Node) bool {
			return node.Spec.Unschedulable && node.Annotations["cluster.x-k8s.io/machine"] != ""
		},
		removes: func(pod Pod) bool { return !StaysOnNode(pod.Pod) && pod.Labels["cluster.x-k8s.io/drain"] != "skip" },
		// The cordon may be kubectl's after all, so what would stop that is a risk.
		refusals: func(d *Drain) []Obstacle {
			if !d.UnderWay {
				return nil
			}
			return d.refusedByKubectl()
		},
	}
}
