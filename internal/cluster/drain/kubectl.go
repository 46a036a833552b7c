package drain

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/values"
)

// kubectl mirrors https://github.com/kubernetes/kubectl/blob/v0.34.3/pkg/drain/filters.go
func kubectl() drainer {
	return drainer{
		name:       Kubectl,
		isDraining: func(node *corev1.Node) bool { return node.Spec.Unschedulable },
		removes:    func(pod Pod) bool { return !StaysOnNode(pod.Pod) },
		refusals:   (*Drain).refusedByKubectl,
	}
}

// StaysOnNode is true of static pods and of a DaemonSet's, which have no replacement on another node.
func StaysOnNode(pod *corev1.Pod) bool {
	return cluster.IsMirror(pod) || values.OrZero(metav1.GetControllerOfNoCopy(pod)).Kind == cluster.DaemonSets.Kind
}

// refusedByKubectl lists the pods of which one is enough to stop kubectl drain before it has evicted any.
func (d *Drain) refusedByKubectl() []Obstacle {
	var obstacles []Obstacle
	for _, pod := range values.Filter(d.pods, func(pod Pod) bool { return !cluster.IsTerminal(pod.Pod) && !cluster.IsMirror(pod.Pod) }) {
		refuse := func(variant, which string, fixes ...catalogue.Template) {
			o := pod.obstacle(DrainRefusesPod, "kubectl drain evicts nothing while the node has "+which, cause.Steps(pod.Object, fixes...)...)
			obstacles = append(obstacles, o.as(variant).riskIf(d.By != Kubectl))
		}
		controller := pod.Object.Controller()
		if StaysOnNode(pod.Pod) {
			switch _, daemonSet := d.r.Get(cluster.DaemonSets, pod.Namespace, controller.Name); {
			case daemonSet.Outcome == cluster.Absent && !d.Force:
				refuse("orphaned", "pods whose DaemonSet is gone", catalogue.MoveBarePods, catalogue.ForceBarePods)
			case daemonSet.Outcome != cluster.Absent && !d.IgnoreDaemonSets:
				refuse("daemon", "pods of a DaemonSet", catalogue.IgnoreDaemons)
			}
			continue
		}
		if !d.DeleteEmptyDirData && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil }) {
			refuse("emptyDir", "pods with an emptyDir volume", catalogue.CheckEmptyDirs, catalogue.DropEmptyDirs)
		}
		if controller == nil && !d.Force {
			refuse("unmanaged", "pods that no controller manages", catalogue.MoveBarePods, catalogue.ForceBarePods)
		}
	}
	return obstacles
}
