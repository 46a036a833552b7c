package drain

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	schedulingv1 "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

// KarpenterFinalizer keeps a Node or a NodeClaim until Karpenter has drained it.
const KarpenterFinalizer = "karpenter.sh/termination"

const (
	karpenterTaint = "karpenter.sh/disrupted"
	doNotDisrupt   = "karpenter.sh/do-not-disrupt"
)

// karpenter mirrors IsWaitingEviction and IsDoNotDisruptActive in
// https://github.com/kubernetes-sigs/karpenter/blob/v1.14.1/pkg/utils/pod/scheduling.go
func karpenter() drainer {
	return drainer{
		name: Karpenter,
		isDraining: func(node *corev1.Node) bool {
			deleted := node.DeletionTimestamp != nil && slices.Contains(node.Finalizers, KarpenterFinalizer)
			return deleted || hasTaint(node, karpenterTaint, "karpenter.sh/disruption")
		},
		// It evicts a DaemonSet's pod too, unless that would be created again at once.
		removes: func(d *Drain, pod Pod) bool {
			taint := &corev1.Taint{Key: karpenterTaint, Effect: corev1.TaintEffectNoSchedule}
			stuck := pod.Object.Deleting() && d.r.Clock().Now.Sub(pod.Object.Deadline) > time.Minute
			return !stuck && !cluster.IsMirror(pod.Pod) && !cluster.IsTerminal(pod.Pod) &&
				!schedulingv1.TolerationsTolerateTaint(klog.Logger{}, pod.Spec.Tolerations, taint, true)
		},
		// https://github.com/kubernetes-sigs/karpenter/blob/v1.14.1/pkg/controllers/node/termination/terminator/terminator.go
		evictsLast: func(pod Pod) bool {
			return pod.Spec.PriorityClassName == "system-cluster-critical" || pod.Spec.PriorityClassName == "system-node-critical"
		},
		forcesAt: (*Drain).karpenterForcesAt,
		optOut: &optOut{
			title: "Karpenter", onNode: doNotDisrupt, onPod: doNotDisrupt, protects: isDoNotDisruptActive, appliesWhileDraining: true,
		},
	}
}

// isDoNotDisruptActive takes "true", or a duration that counts from the pod's start.
func isDoNotDisruptActive(pod Pod, now time.Time) bool {
	value := pod.Annotations[doNotDisrupt]
	period, err := time.ParseDuration(value)
	return value == "true" || (err == nil && period > 0 && (pod.Status.StartTime == nil || now.Sub(pod.Status.StartTime.Time) < period))
}

// karpenterForcesAt reads the end of the NodeClaim's terminationGracePeriod, as nodeTerminationTime does in
// https://github.com/kubernetes-sigs/karpenter/blob/v1.14.1/pkg/controllers/node/termination/controller.go
func (d *Drain) karpenterForcesAt() (at time.Time) {
	reference := values.Find(d.nodeObject().OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "NodeClaim" })
	if reference == nil || !d.UnderWay {
		return at
	}
	if resource, offered := cluster.Discover(d.r).Lookup(schema.GroupKind{Group: "karpenter.sh", Kind: reference.Kind}); offered {
		claim, _ := cluster.Get[cluster.Generic](d.r.Optional(), resource.Generic(), "", reference.Name)
		at, _ = time.Parse(time.RFC3339, values.OrZero(claim).Annotations["karpenter.sh/nodeclaim-termination-timestamp"])
	}
	return at
}
