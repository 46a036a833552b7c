package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
)

// facts lists what the API shows of any terminating pod, whatever holds it.
func (c podCase) facts() []string {
	deletion := fmt.Sprintf("Phase %s and being deleted: the deadline is %s (%s)",
		cmp.Or(c.pod.Status.Phase, "unknown"), words.Timestamp(c.object.Deadline), c.Clock.Relative(c.object.Deadline))
	if grace := c.pod.DeletionGracePeriodSeconds; grace != nil {
		deletion += fmt.Sprintf(", with %ds of grace", *grace)
	}
	facts := []string{deletion}
	if states := c.containerStates(); len(states) > 0 {
		facts = append(facts, "Containers, as last reported: "+words.Some(states))
	}
	if len(c.pod.Finalizers) > 0 {
		facts = append(facts, "Finalizers: "+strings.Join(c.pod.Finalizers, ", "))
	}
	if disruption := cluster.PodCondition(c.pod, corev1.DisruptionTarget); disruption.Status == corev1.ConditionTrue {
		facts = append(facts, "Marked for disruption: "+disruption.Reason)
	}
	if state := c.node.describe(); state != "" {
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

// kubectlStatus follows kubectl's printPod, which stops saying Terminating once the phase is terminal.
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
