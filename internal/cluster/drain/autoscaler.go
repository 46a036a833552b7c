package drain

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
)

const (
	autoscalerTaint   = "ToBeDeletedByClusterAutoscaler"
	safeToEvict       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	safeLocalVolumes  = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
)

func autoscaler() drainer {
	return drainer{
		name:       Autoscaler,
		isDraining: func(node *corev1.Node) bool { return hasTaint(node, autoscalerTaint) },
		removes:    kubectl().removes,
		refusals:   (*Drain).refusedByAutoscaler,
		optOut:     &optOut{title: "The cluster autoscaler", onNode: scaleDownDisabled, onPod: safeToEvict, podValue: "false"},
	}
}

// refusedByAutoscaler has the rules of its default flags. It applies them before it taints the node.
func (d *Drain) refusedByAutoscaler() []Obstacle {
	var obstacles []Obstacle
	for _, pod := range d.Leaving {
		refuse := func(variant, which string) {
			obstacles = append(obstacles, pod.obstacle(DrainRefusesPod, "By default, the cluster autoscaler keeps a node that has "+which,
				pod.step(catalogue.AskPodOwner), pod.step(catalogue.MarkSafeToEvict)).as(variant))
		}
		onDisk := func(v corev1.Volume) bool {
			local := v.HostPath != nil || (v.EmptyDir != nil && v.EmptyDir.Medium != corev1.StorageMediumMemory)
			return local && !slices.Contains(strings.Split(pod.Annotations[safeLocalVolumes], ","), v.Name)
		}
		switch {
		case d.UnderWay, cluster.IsTerminal(pod.Pod), pod.Annotations[safeToEvict] == "true":
		case pod.Object.Controller() == nil:
			refuse("unmanaged", "pods that no controller manages")
		case pod.Namespace == metav1.NamespaceSystem && len(d.budgetsSelecting(pod)) == 0:
			refuse("system", "kube-system pods without a PodDisruptionBudget")
		case slices.ContainsFunc(pod.Spec.Volumes, onDisk):
			refuse("localStorage", "pods with local storage")
		}
	}
	return obstacles
}
