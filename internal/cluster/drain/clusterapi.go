package drain

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/pastgrace/pastgrace/internal/catalogue"
)

const drainLabel = "cluster.x-k8s.io/drain"

// clusterAPI mirrors https://github.com/kubernetes-sigs/cluster-api/blob/v1.14.0/core/reconcilers/machine/drain/filters.go
func clusterAPI() drainer {
	return drainer{
		name: ClusterAPI,
		isDraining: func(node *corev1.Node) bool {
			return node.Spec.Unschedulable && node.Annotations["cluster.x-k8s.io/machine"] != ""
		},
		removes: func(d *Drain, pod Pod) bool {
			return d.evictedByForce(pod) && !strings.EqualFold(pod.Labels[drainLabel], "skip")
		},
		refusals:         func(d *Drain) []Obstacle { return append(d.awaitedByClusterAPI(), d.refusedIfKubectl()...) },
		skipsUnreachable: true,
	}
}

func (d *Drain) awaitedByClusterAPI() []Obstacle {
	var obstacles []Obstacle
	for _, pod := range d.needKubelet() {
		if value := pod.Labels[drainLabel]; strings.EqualFold(strings.Replace(value, "-", "", 1), "WaitCompleted") {
			obstacles = append(obstacles, pod.obstacle(DisruptionOptedOut,
				"Cluster API does not evict a pod labelled "+drainLabel+"="+value+", and waits until it ends", pod.step(catalogue.AskPodOwner)))
		}
	}
	return obstacles
}
