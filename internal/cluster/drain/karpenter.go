package drain

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

// KarpenterFinalizer keeps a Node or a NodeClaim until Karpenter has drained it.
const KarpenterFinalizer = "karpenter.sh/termination"

const (
	karpenterTaint = "karpenter.sh/disrupted"
	doNotDisrupt   = "karpenter.sh/do-not-disrupt"
)

func karpenter() drainer {
	return drainer{
		name: Karpenter,
		isDraining: func(node *corev1.Node) bool {
			deleted := node.DeletionTimestamp != nil && slices.Contains(node.Finalizers, KarpenterFinalizer)
			return deleted || hasTaint(node, karpenterTaint, "karpenter.sh/disruption")
		},
		// It evicts a DaemonSet's pod too, unless that would be created again at once.
		removes: func(pod Pod) bool {
			taint := &corev1.Taint{Key: karpenterTaint, Effect: corev1.TaintEffectNoSchedule}
			return !cluster.IsMirror(pod.Pod) && !cluster.IsTerminal(pod.Pod) &&
				!schedulingv1.TolerationsTolerateTaint(klog.Logger{}, pod.Spec.Tolerations, taint, true)
		},
		refusals: func(*Drain) []Obstacle { return nil },
		optOut:   &optOut{title: "Karpenter", onNode: doNotDisrupt, onPod: doNotDisrupt, podValue: "true", appliesWhileDraining: true},
	}
}
