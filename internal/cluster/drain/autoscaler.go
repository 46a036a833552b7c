package drain

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

const (
	autoscalerTaint   = "ToBeDeletedByClusterAutoscaler"
	safeToEvict       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	safeLocalVolumes  = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	daemonSetPod      = "cluster-autoscaler.kubernetes.io/daemonset-pod"
)

// autoscaler mirrors the rules of the default flags, in their order.
// https://github.com/kubernetes/autoscaler/tree/cluster-autoscaler-1.36.1/cluster-autoscaler/simulator/drainability/rules
func autoscaler() drainer {
	return drainer{
		name:       Autoscaler,
		isDraining: func(node *corev1.Node) bool { return hasTaint(node, autoscalerTaint) },
		removes: func(d *Drain, pod Pod) bool {
			const margin = 30 * time.Second
			grace := time.Duration(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)) * time.Second
			longTerminating := pod.Object.Deleting() && d.r.Clock().Now.Sub(pod.Object.Deadline) > grace+margin
			return !longTerminating && !cluster.IsMirror(pod.Pod) && pod.Annotations[daemonSetPod] != "true" &&
				values.OrZero(pod.Object.Controller()).Kind != cluster.DaemonSets.Kind
		},
		refusals: (*Drain).refusedByAutoscaler,
		optOut: &optOut{
			title: "The cluster autoscaler", onNode: scaleDownDisabled, onPod: safeToEvict,
			protects: func(pod Pod, _ time.Time) bool {
				return pod.Annotations[safeToEvict] == "false" || pod.Annotations[safeToEvict] == "on-completion"
			},
		},
	}
}

// refusedByAutoscaler applies before it taints the node.
func (d *Drain) refusedByAutoscaler() []Obstacle {
	const systemPodsBlockFor = time.Hour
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
		young := pod.CreationTimestamp.IsZero() || d.r.Clock().Now.Sub(pod.CreationTimestamp.Time) <= systemPodsBlockFor
		switch controller := pod.Object.Controller(); {
		case d.UnderWay:
		case controller != nil && d.isGone(pod, *controller):
			obstacles = append(obstacles, pod.obstacle(DrainRefusesPod, "The cluster autoscaler keeps a node that has pods whose controller is gone",
				pod.step(catalogue.AskPodOwner)).as("orphaned"))
		case cluster.IsTerminal(pod.Pod), pod.Annotations[safeToEvict] == "true", pod.Annotations[safeToEvict] == "on-completion":
		case controller == nil:
			refuse("unmanaged", "pods that no controller manages")
		case !slices.Contains([]string{"ReplicationController", "Job", "ReplicaSet", "StatefulSet"}, controller.Kind):
			refuse(controller.Kind, "pods of a custom controller, such as a "+controller.Kind)
		case pod.Namespace == metav1.NamespaceSystem && len(d.budgetsSelecting(pod)) == 0:
			if young {
				refuse("system", "kube-system pods without a PodDisruptionBudget, until they are an hour old")
			}
		case slices.ContainsFunc(pod.Spec.Volumes, onDisk):
			refuse("localStorage", "pods with local storage")
		}
	}
	return obstacles
}

func (d *Drain) isGone(pod Pod, controller metav1.OwnerReference) bool {
	kinds := []cluster.Kind{cluster.ReplicaSets, cluster.Jobs.Metadata(), cluster.StatefulSets.Metadata()}
	kind := values.Find(kinds, cluster.KindOfOwner(controller).Is)
	if kind == nil {
		return false
	}
	_, coverage := d.r.Optional().Get(*kind, pod.Namespace, controller.Name)
	return coverage.Outcome == cluster.Absent
}
