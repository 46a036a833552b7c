package drain

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/cluster/drain/filter"
)

// kubectl runs the filters of https://github.com/kubernetes/kubectl/blob/v0.37.2/pkg/drain/filters.go
func kubectl() drainer {
	return drainer{
		name: Kubectl,
		isDraining: func(node *corev1.Node) bool {
			return node.Spec.Unschedulable || slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
				return c.Type == corev1.NodeDrainInProgress && c.Status == corev1.ConditionTrue
			})
		},
		removes:  (*Drain).evictedByForce,
		refusals: (*Drain).refusedByKubectl,
	}
}

var everyFlag = filter.Flags{Force: true, DeleteEmptyDirData: true, IgnoreDaemonSets: true}

func (d *Drain) decide(pod Pod, flags filter.Flags) filter.Decision {
	return filter.Decide(pod.Pod, flags, func(name string) bool {
		_, coverage := d.r.Get(cluster.DaemonSets, pod.Namespace, name)
		return coverage.Outcome == cluster.Absent
	})
}

// evictedByForce reports whether kubectl evicts a pod if it is given every flag.
func (d *Drain) evictedByForce(pod Pod) bool { return d.decide(pod, everyFlag) == filter.Evict }

// StaysOnNode is true of static pods and of a DaemonSet's, which have no replacement on another node.
func StaysOnNode(pod *corev1.Pod) bool {
	controller := metav1.GetControllerOfNoCopy(pod)
	return cluster.IsMirror(pod) || (controller != nil && controller.Kind == cluster.DaemonSets.Kind && !isCustom(*controller))
}

// refusedByKubectl leaves out one flag at a time, to tell which each pod needs.
func (d *Drain) refusedByKubectl() []Obstacle {
	var obstacles []Obstacle
	for _, pod := range d.pods {
		refuse := func(flags filter.Flags, variant, which string, fixes ...catalogue.Template) {
			if d.decide(pod, flags) == filter.Refuse {
				o := pod.obstacle(DrainRefusesPod, "kubectl drain evicts nothing while the node has "+which, cause.Steps(pod.Object, fixes...)...)
				obstacles = append(obstacles, o.as(variant).riskIf(d.By != Kubectl))
			}
		}
		withEmptyDir, withForce, withDaemons := everyFlag, everyFlag, everyFlag
		withEmptyDir.DeleteEmptyDirData, withForce.Force, withDaemons.IgnoreDaemonSets = d.DeleteEmptyDirData, d.Force, d.IgnoreDaemonSets
		refuse(withDaemons, "daemon", "pods of a DaemonSet", catalogue.IgnoreDaemons)
		refuse(withEmptyDir, "emptyDir", "pods with an emptyDir volume", catalogue.CheckEmptyDirs, catalogue.DropEmptyDirs)
		if pod.Object.Controller() == nil {
			refuse(withForce, "unmanaged", "pods that no controller manages", catalogue.MoveBarePods, catalogue.ForceBarePods)
		} else {
			refuse(withForce, "orphaned", "pods whose DaemonSet is gone", catalogue.MoveBarePods, catalogue.ForceBarePods)
		}
	}
	return obstacles
}

// refusedIfKubectl is for a drainer that only cordons, as a person does. The cordon may be kubectl's after all.
func (d *Drain) refusedIfKubectl() []Obstacle {
	if !d.UnderWay {
		return nil
	}
	return d.refusedByKubectl()
}
