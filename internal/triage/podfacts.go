package triage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

const warningsShown = 2

// facts lists what the API shows of any terminating pod, whatever holds it.
func (c podCase) facts() []string {
	deletion := fmt.Sprintf("Phase %s and being deleted: the deadline is %s (%s)",
		cmp.Or(c.pod.Status.Phase, "unknown"), Timestamp(c.deadline()), c.Clock.Relative(c.deadline()))
	if grace := c.pod.DeletionGracePeriodSeconds; grace != nil {
		deletion += fmt.Sprintf(", with %ds of grace", *grace)
	}
	facts := []string{deletion}
	if states := c.containerStates(); len(states) > 0 {
		facts = append(facts, "Containers, as last reported: "+Some(states))
	}
	if len(c.pod.Finalizers) > 0 {
		facts = append(facts, "Finalizers: "+strings.Join(c.pod.Finalizers, ", "))
	}
	if disruption := podCondition(c.pod, corev1.DisruptionTarget); disruption.Status == corev1.ConditionTrue {
		facts = append(facts, "Marked for disruption: "+disruption.Reason)
	}
	if state := c.describeNode(); state != "" {
		facts = append(facts, state)
	}
	return facts
}

func (c podCase) containers() []corev1.ContainerStatus {
	status := c.pod.Status
	return slices.Concat(status.ContainerStatuses, status.InitContainerStatuses, status.EphemeralContainerStatuses)
}

func (c podCase) containerStates() []string {
	var states []string
	for _, container := range c.containers() {
		switch state := container.State; {
		case state.Running != nil:
			states = append(states, container.Name+" running")
		case state.Terminated != nil:
			states = append(states, fmt.Sprintf("%s exited with %d", container.Name, state.Terminated.ExitCode))
		case state.Waiting != nil:
			states = append(states, fmt.Sprintf("%s waiting (%s)", container.Name, state.Waiting.Reason))
		}
	}
	return states
}

// warnings quotes the latest Warning Events that are not an agent's.
func (c podCase) warnings() []string {
	var quoted []string
	for _, event := range c.events[c.pod.UID] {
		if event.Warning && !event.FromAgent && len(quoted) < warningsShown {
			quoted = append(quoted, fmt.Sprintf("Event %s, %s: %s", event.Reason, c.Clock.Relative(event.Last), quote(event.Message)))
		}
	}
	return quoted
}

// verdict says what a force delete would do, and why. The API never shows that
// a node is clean, so only a pod that never had one can be safe.
func (c podCase) verdict() (api.Verdict, string) {
	if c.pod.Spec.NodeName == "" {
		if len(c.pod.Finalizers) > 0 {
			return api.Ineffective, "the pod never had a node, and finalizers would keep the object"
		}
		return api.Safe, "the pod never had a node"
	}
	for _, container := range c.containers() {
		if container.State.Running != nil {
			return api.Unsafe, "container " + container.Name + " was last known as running, and nothing proves it dead"
		}
	}
	switch {
	case terminal(c.pod):
	case !c.acknowledged():
		return api.Unsafe, "nothing shows that the kubelet has seen the delete, so it may start the pod again"
	case c.silence() != "":
		return api.Unsafe, "the pod had not ended when its node fell silent"
	}
	return api.Unknown, "no container was last known as running, but the API does not show what is left on the node, such as a mounted volume"
}

// acknowledged reports whether the kubelet is known to have seen the delete.
func (c podCase) acknowledged() bool {
	if observed := c.pod.Status.ObservedGeneration; observed > 0 && observed >= c.pod.Generation {
		return true
	}
	requested := c.deadline().Add(-c.grace())
	return slices.ContainsFunc(c.events[c.pod.UID], func(e Event) bool {
		return e.Reason == KillingReason && !e.Last.Before(requested)
	})
}

// kubectlStatus follows kubectl, which stops saying Terminating once the phase is terminal.
func (c podCase) kubectlStatus() string {
	if !terminal(c.pod) {
		return "Terminating"
	}
	for _, container := range c.pod.Status.ContainerStatuses {
		if ended := container.State.Terminated; ended != nil && ended.Reason != "" {
			return ended.Reason
		}
	}
	return cmp.Or(c.pod.Status.Reason, string(c.pod.Status.Phase))
}

func terminal(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// podCondition returns the zero condition if the pod has none of that type.
func podCondition(pod *corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return corev1.PodCondition{}
}
