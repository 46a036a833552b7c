package explain

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedulingv1 "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Drainer is a program that drains nodes. Each has its own rules on which pods it will touch.
type Drainer string

// The drainers.
const (
	Kubectl    Drainer = "kubectl"
	Karpenter  Drainer = "karpenter"
	Autoscaler Drainer = "cluster-autoscaler"
	ClusterAPI Drainer = "cluster-api"
)

// Drainers lists them all.
func Drainers() []Drainer { return []Drainer{Kubectl, Karpenter, Autoscaler, ClusterAPI} }

const (
	karpenterTaint    = "karpenter.sh/disrupted"
	autoscalerTaint   = "ToBeDeletedByClusterAutoscaler"
	safeToEvict       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	safeLocalVolumes  = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
)

// drainerAt returns who is seen to be draining a node, if anyone. Cluster API only cordons, as a person does.
func drainerAt(node *corev1.Node) Drainer {
	tainted := func(keys ...string) bool {
		return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return slices.Contains(keys, taint.Key) })
	}
	switch {
	case tainted(karpenterTaint, "karpenter.sh/disruption"),
		node.DeletionTimestamp != nil && slices.Contains(node.Finalizers, karpenterTermination):
		return Karpenter
	case tainted(autoscalerTaint):
		return Autoscaler
	case node.Spec.Unschedulable && node.Annotations["cluster.x-k8s.io/machine"] != "":
		return ClusterAPI
	case node.Spec.Unschedulable:
		return Kubectl
	}
	return ""
}

// removes reports whether the drainer evicts a pod, and waits for it to go.
func (d Drainer) removes(pod *corev1.Pod) bool {
	switch d {
	case Karpenter:
		// It evicts a DaemonSet's pod too, unless that would come straight back.
		_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
		taint := &corev1.Taint{Key: karpenterTaint, Effect: corev1.TaintEffectNoSchedule}
		return !mirror && !terminal(pod) && !schedulingv1.TolerationsTolerateTaint(klog.Logger{}, pod.Spec.Tolerations, taint, true)
	case ClusterAPI:
		return drainEvicts(pod) && pod.Labels["cluster.x-k8s.io/drain"] != "skip"
	}
	return drainEvicts(pod)
}

func (c drainCase) refusedPods() []Obstacle {
	var obstacles []Obstacle
	for _, pod := range values.Filter(c.pods, func(pod *corev1.Pod) bool { return !terminal(pod) }) {
		if _, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; mirror {
			continue
		}
		switch {
		case c.By == Kubectl, c.By == ClusterAPI && c.underWay:
			obstacles = append(obstacles, c.refusedByKubectl(pod)...)
		case c.By == Autoscaler && !c.underWay && drainEvicts(pod):
			obstacles = append(obstacles, c.refusedByAutoscaler(pod)...)
		}
	}
	return obstacles
}

// refusedByKubectl mirrors the filters of kubectl drain. One such pod stops it before it has evicted any.
func (c drainCase) refusedByKubectl(pod *corev1.Pod) []Obstacle {
	refuse := func(which string, fixes ...catalogue.Template) []Obstacle {
		o := c.obstacle(pod, DrainRefusesPod, "kubectl drain evicts nothing while the node has "+which)
		for _, fix := range fixes {
			o.NextSteps = append(o.NextSteps, fix.Step(c.params(pod)))
		}
		return []Obstacle{o.riskIf(c.By != Kubectl)}
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner != nil && owner.Kind == "DaemonSet" {
		_, exists := c.Object(cluster.DaemonSets, pod.Namespace, owner.Name)
		switch orphaned := !exists && c.Outcome(daemonSetsQuery) == cluster.Seen; {
		case orphaned && !c.Force:
			return refuse("pods whose DaemonSet is gone", catalogue.MoveBarePods, catalogue.ForceBarePods)
		case !orphaned && !c.IgnoreDaemonSets:
			return refuse("pods of a DaemonSet", catalogue.IgnoreDaemons)
		}
		return nil
	}
	var obstacles []Obstacle
	if !c.DeleteEmptyDirData && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil }) {
		obstacles = refuse("pods with an emptyDir volume", catalogue.CheckEmptyDirs, catalogue.DropEmptyDirs)
	}
	if owner == nil && !c.Force {
		obstacles = append(obstacles, refuse("pods that no controller manages", catalogue.MoveBarePods, catalogue.ForceBarePods)...)
	}
	return obstacles
}

// refusedByAutoscaler has the rules of its default flags. It applies them before it taints the node.
func (c drainCase) refusedByAutoscaler(pod *corev1.Pod) []Obstacle {
	onDisk := func(v corev1.Volume) bool {
		local := v.HostPath != nil || (v.EmptyDir != nil && v.EmptyDir.Medium != corev1.StorageMediumMemory)
		return local && !slices.Contains(strings.Split(pod.Annotations[safeLocalVolumes], ","), v.Name)
	}
	var which string
	switch {
	case pod.Annotations[safeToEvict] == "true":
		return nil
	case metav1.GetControllerOfNoCopy(pod) == nil:
		which = "pods that no controller manages"
	case pod.Namespace == metav1.NamespaceSystem && len(c.budgetIndex.selecting(pod)) == 0:
		which = "pods of kube-system that have no disruption budget"
	case slices.ContainsFunc(pod.Spec.Volumes, onDisk):
		which = "pods with local storage"
	default:
		return nil
	}
	return []Obstacle{c.obstacle(pod, DrainRefusesPod, "By default, the cluster autoscaler keeps a node that has "+which,
		catalogue.AskPodOwner.Step(c.params(pod)), catalogue.MarkSafeToEvict.Step(c.params(pod)))}
}

// optOuts are the annotations by which a pod or a node asks a drainer to leave it alone.
var optOuts = []struct {
	by                Drainer
	name              string
	onPod, onNode     string
	podValue          string
	holdsOnceUnderWay bool
}{
	{Karpenter, "Karpenter", doNotDisrupt, doNotDisrupt, "true", true},
	{Autoscaler, "The cluster autoscaler", safeToEvict, scaleDownDisabled, "false", false},
}

// optedOut gives another drainer's opt-outs as risks: this one will evict a pod whose owner has asked for peace.
func (c drainCase) optedOut() []Obstacle {
	var obstacles []Obstacle
	for _, opt := range optOuts {
		if c.By == opt.by && !c.underWay && c.node.object.Annotations[opt.onNode] == "true" {
			obstacles = append(obstacles, c.obstacle(nil, DisruptionOptedOut,
				fmt.Sprintf("%s leaves alone a node annotated %s", opt.name, opt.onNode),
				catalogue.AskNodeOwner.Step(c.params(nil)), c.stepWith(catalogue.UnprotectNode, nil, catalogue.Annotation, opt.onNode+"-")))
		}
		holds := c.By == opt.by && (opt.holdsOnceUnderWay || !c.underWay)
		for _, pod := range c.leaving {
			if !alive(pod) || pod.Annotations[opt.onPod] != opt.podValue {
				continue
			}
			summary := fmt.Sprintf("%s does not evict a pod annotated %s=%s", opt.name, opt.onPod, opt.podValue)
			o := c.obstacle(pod, DisruptionOptedOut, summary,
				catalogue.AskPodOwner.Step(c.params(pod)), c.stepWith(catalogue.UnprotectPod, pod, catalogue.Annotation, opt.onPod+"-"))
			if !holds {
				o = c.obstacle(pod, DisruptionOptedOut, summary+", and this drain does").riskIf(true)
			}
			obstacles = append(obstacles, o)
		}
	}
	return obstacles
}
