package kube

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
)

// Pod is the subset of a pod that the agent keeps. Its environment, which can hold
// Secrets, is dropped as it arrives. Times are on the API server's clock.
type Pod struct {
	metav1.ObjectMeta
	// Condition is the agent's own, if the pod has it.
	Condition *corev1.PodCondition
	facts     evidence.Pod
}

// Terminating reports whether the pod is being deleted.
func (p *Pod) Terminating() bool { return p.DeletionTimestamp != nil }

// Facts is what the rules may know of the pod.
func (p *Pod) Facts() evidence.Pod { return p.facts }

func newPod(pod *corev1.Pod) *Pod {
	p := &Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion,
			DeletionTimestamp: pod.DeletionTimestamp, DeletionGracePeriodSeconds: pod.DeletionGracePeriodSeconds,
			Finalizers: pod.Finalizers,
		},
		facts: evidence.Pod{
			Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, Phase: pod.Status.Phase,
			Presence: evidence.Living, HostNetwork: pod.Spec.HostNetwork, HostPID: pod.Spec.HostPID, VolumeClaims: lifecycle.ClaimsOf(pod),
			Workload: lifecycle.WorkloadOf(&pod.ObjectMeta),
		},
	}
	if !p.Terminating() {
		// A pod that is deleted during a gap in the watch is never seen terminating, and what it leaves is searched for by these.
		p.facts.Hostname, p.facts.Created = hostname(pod), pod.CreationTimestamp.Time
		p.facts.RuntimeClass, p.facts.Started = ptr.Deref(pod.Spec.RuntimeClassName, ""), started(pod)
		addVolumes(&p.facts, pod)
		return p
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == api.ConditionType {
			p.Condition = &condition
		}
	}
	p.facts = terminatingPod(pod)
	return p
}

func terminatingPod(pod *corev1.Pod) evidence.Pod {
	facts := evidence.Pod{
		Namespace:          pod.Namespace,
		Name:               pod.Name,
		UID:                pod.UID,
		Presence:           evidence.Terminating,
		Phase:              pod.Status.Phase,
		StaticUID:          staticUID(pod),
		Workload:           lifecycle.WorkloadOf(&pod.ObjectMeta),
		VolumeClaims:       lifecycle.ClaimsOf(pod),
		Delete:             evidence.Delete{Deadline: pod.DeletionTimestamp.Time, GraceSeconds: ptr.Deref(pod.DeletionGracePeriodSeconds, 0)},
		SpecGraceSeconds:   ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0),
		Generation:         pod.Generation,
		ObservedGeneration: pod.Status.ObservedGeneration,
		Finalizers:         lifecycle.FinalizersOf(&pod.ObjectMeta),
		Started:            started(pod),
		HostNetwork:        pod.Spec.HostNetwork,
		HostPID:            pod.Spec.HostPID,
		HasClaims:          len(pod.Spec.ResourceClaims) > 0,
		RuntimeClass:       ptr.Deref(pod.Spec.RuntimeClassName, ""),
		Hostname:           hostname(pod),
		Created:            pod.CreationTimestamp.Time,
		Containers:         containers(pod),
	}
	addVolumes(&facts, pod)
	return facts
}

func started(pod *corev1.Pod) bool {
	return pod.Status.StartTime != nil || len(pod.Status.ContainerStatuses) > 0
}

// staticUID keeps only what is shaped like a UID, because it goes into a path.
func staticUID(pod *corev1.Pod) types.UID {
	uid := pod.Annotations[corev1.MirrorPodAnnotationKey]
	if strings.ContainsAny(uid, "/.") {
		return ""
	}
	return types.UID(uid)
}

// hostname mirrors the kubelet's GeneratePodHostNameAndDomain.
func hostname(pod *corev1.Pod) string {
	const longest = 63
	if pod.Spec.HostNetwork {
		return ""
	}
	name := cmp.Or(ptr.Deref(pod.Spec.HostnameOverride, ""), pod.Spec.Hostname, pod.Name)
	return strings.TrimRight(name[:min(len(name), longest)], "-.")
}

func containers(pod *corev1.Pod) []evidence.PodContainer {
	hooks := map[string]corev1.Lifecycle{}
	for _, spec := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		hooks[spec.Name] = ptr.Deref(spec.Lifecycle, corev1.Lifecycle{})
	}
	var all []evidence.PodContainer
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses, pod.Status.EphemeralContainerStatuses)
	for _, status := range statuses {
		_, id, _ := strings.Cut(status.ContainerID, "://")
		all = append(all, evidence.PodContainer{
			Name:      status.Name,
			ID:        evidence.ContainerID(id),
			Running:   status.State.Running != nil,
			Finished:  ptr.Deref(status.State.Terminated, corev1.ContainerStateTerminated{}).FinishedAt.Time,
			PostStart: hooks[status.Name].PostStart != nil,
			PreStop:   hooks[status.Name].PreStop != nil,
		})
		delete(hooks, status.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(hooks)) { // not reported on yet
		all = append(all, evidence.PodContainer{Name: name, PostStart: hooks[name].PostStart != nil})
	}
	return all
}

// evidence moves the pod's deadlines to the node's clock.
func (p *Pod) evidence(skew time.Duration) evidence.Pod {
	facts := p.facts
	for _, deadline := range []*time.Time{&facts.Delete.Deadline, &facts.FirstDelete.Deadline, &facts.Created} {
		if !deadline.IsZero() {
			*deadline = deadline.Add(-skew)
		}
	}
	return facts
}
