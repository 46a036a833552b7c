package cluster

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
)

// IsPod reports whether the object is a pod.
func (o Object) IsPod() bool { return o.Kind.Is(Pods) }

// IsTerminal reports whether a pod has succeeded or failed.
func IsTerminal(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// IsActive reports whether a pod is neither terminal nor being deleted.
func IsActive(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !IsTerminal(pod) }

// IsReady reports whether a pod's Ready condition is True.
func IsReady(pod *corev1.Pod) bool {
	return PodCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// IsMirror reports whether a pod stands for a static pod.
func IsMirror(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return mirror
}

// GraceIsZero is false where a dump left the field out, since that proves nothing.
func GraceIsZero(pod *corev1.Pod) bool { return ptr.Deref(pod.DeletionGracePeriodSeconds, -1) == 0 }

// DeleteRequested returns when the delete of a terminating pod was requested.
func DeleteRequested(pod *corev1.Pod) time.Time {
	return pod.DeletionTimestamp.Add(-time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second)
}

// toleratedByDaemons are the taints that AddOrUpdateDaemonPodTolerations lets every DaemonSet's pod tolerate.
var toleratedByDaemons = []string{
	corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable,
}

// DaemonRunsOn reports whether a DaemonSet wants a pod on a node, and returns the taint if one prevents that. It mirrors
// NodeShouldRunDaemonPod in https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/controller/daemon/daemon_controller.go
func DaemonRunsOn(set *appsv1.DaemonSet, node *corev1.Node) (bool, *corev1.Taint) {
	spec := set.Spec.Template.Spec
	if fits, _ := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: spec}).Match(node); !fits {
		return false, nil
	}
	taint, found := schedulingv1.FindMatchingUntoleratedTaint(klog.Logger{}, node.Spec.Taints, spec.Tolerations, func(t *corev1.Taint) bool {
		return t.Effect != corev1.TaintEffectPreferNoSchedule && !slices.Contains(toleratedByDaemons, t.Key)
	}, true)
	if found {
		return false, &taint
	}
	return true, nil
}
