package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// safety makes the checks that the API allows. It never shows that a node is clean, so only a pod that never had one can be safe.
func (p terminatingPod) safety() api.Safety {
	return values.Map(api.CheckNames(), func(name api.CheckName) api.Check {
		check := api.Check{Name: name, Result: api.NotSeen, Detail: "only the node shows this"}
		switch {
		case p.node.Name == "":
			check.Result, check.Detail = api.Clear, "the pod never had a node"
		case name == api.CheckProcesses:
			check.Result, check.Detail = p.checkProcesses()
		case name == api.CheckRestart:
			check.Result, check.Detail = p.checkRestart()
		}
		return check
	})
}

func (p terminatingPod) checkProcesses() (api.CheckResult, string) {
	if running := p.runningContainer(); running != nil {
		return api.Found, "container " + running.Name + " was last reported as running, and nothing proves that it has exited"
	}
	if !cluster.IsTerminal(p.Pod) && p.node.Unreachable() {
		return api.Found, "the pod had not finished when its node became unreachable"
	}
	return api.NotSeen, "no container was last reported as running, but the API does not show what is left on the node, such as a mounted volume"
}

func (p terminatingPod) checkRestart() (api.CheckResult, string) {
	switch {
	case p.mayRestart():
		return api.Found, "nothing shows that the kubelet has seen the delete, so it may start the pod again"
	case cluster.IsTerminal(p.Pod):
		return api.Clear, "the pod has finished"
	}
	return api.Clear, "the kubelet has seen the delete"
}

func (p terminatingPod) mayRestart() bool { return !cluster.IsTerminal(p.Pod) && !p.acknowledged() }

func (p terminatingPod) acknowledged() bool {
	deletion := lifecycle.Delete{Requested: cluster.DeleteRequested(p.Pod), Generation: p.Generation, ObservedGeneration: p.Status.ObservedGeneration}
	events, _ := cluster.EventsAbout(p.r, p.object, "reason="+lifecycle.KillingReason)
	for _, event := range events {
		if at := cluster.LastSeen(event); event.InvolvedObject.UID == p.UID && lifecycle.AnnouncesStop(event.Reason, event.Message) && !p.r.Clock().InFuture(at) {
			deletion.StopAnnounced = values.Latest(deletion.StopAnnounced, at)
		}
	}
	return deletion.Acknowledged()
}

func (p terminatingPod) containers() []corev1.ContainerStatus {
	return slices.Concat(p.Status.ContainerStatuses, p.Status.InitContainerStatuses, p.Status.EphemeralContainerStatuses)
}

func (p terminatingPod) runningContainer() *corev1.ContainerStatus {
	return values.Find(p.containers(), func(s corev1.ContainerStatus) bool { return s.State.Running != nil })
}

// facts lists what the API shows of any terminating pod, whatever blocks it.
func (p terminatingPod) facts() []string {
	deletion := fmt.Sprintf("Phase %s and being deleted: the deadline is %s (%s)",
		cmp.Or(p.Status.Phase, "unknown"), text.Timestamp(p.object.Deadline), p.r.Clock().Relative(p.object.Deadline))
	if grace := p.DeletionGracePeriodSeconds; grace != nil {
		deletion += fmt.Sprintf(", with a grace period of %ds", *grace)
	}
	facts := []string{deletion}
	var states []string
	for _, container := range p.containers() {
		switch state := container.State; {
		case state.Running != nil:
			states = append(states, container.Name+" running")
		case state.Terminated != nil:
			states = append(states, fmt.Sprintf("%s exited with %d", container.Name, state.Terminated.ExitCode))
		case state.Waiting != nil:
			states = append(states, fmt.Sprintf("%s waiting (%s)", container.Name, state.Waiting.Reason))
		}
	}
	if len(states) > 0 {
		facts = append(facts, "Containers, as last reported: "+text.Some(states))
	}
	if len(p.Finalizers) > 0 {
		facts = append(facts, "Finalizers: "+strings.Join(p.Finalizers, ", "))
	}
	if disruption := cluster.PodCondition(p.Pod, corev1.DisruptionTarget); disruption.Status == corev1.ConditionTrue {
		facts = append(facts, "Marked for disruption: "+disruption.Reason)
	}
	if state := p.node.Describe(); state != "" {
		facts = append(facts, state)
	}
	return facts
}

// kubectlStatus follows kubectl's printPod, which stops saying Terminating once the phase is terminal.
func (p terminatingPod) kubectlStatus() string {
	if !cluster.IsTerminal(p.Pod) {
		return "Terminating"
	}
	for _, container := range p.Status.ContainerStatuses {
		if reason := values.OrZero(container.State.Terminated).Reason; reason != "" {
			return reason
		}
	}
	return cmp.Or(p.Status.Reason, string(p.Status.Phase))
}

// warnings lists, newest first, the Warning Events since the delete that do not claim to be an agent's.
func (p terminatingPod) warnings() ([]*corev1.Event, cluster.Coverage) {
	events, coverage := cluster.EventsAbout(p.r, p.object, cluster.Warnings)
	return values.Filter(events, func(e *corev1.Event) bool {
		at := cluster.LastSeen(e)
		return e.ReportingController != api.EventController && lifecycle.SinceDelete(at, cluster.DeleteRequested(p.Pod)) && !p.r.Clock().InFuture(at)
	}), coverage
}

func (p terminatingPod) quoteWarnings() []string {
	const shown = 2
	events, _ := p.warnings()
	return values.Map(values.First(events, shown), func(e *corev1.Event) string {
		return fmt.Sprintf("%s, %s: %s", cluster.EventLabel(e), p.r.Clock().Relative(cluster.LastSeen(e)), text.Quote(innermost(e.Message)))
	})
}
