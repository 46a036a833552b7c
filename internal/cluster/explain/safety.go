package explain

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// safety makes the checks that the API allows. It never shows that a node is clean, so only a pod that never had one
// can be safe.
func (c podCase) safety() api.Safety {
	var safety api.Safety
	for _, name := range api.CheckNames() {
		check := api.Check{Name: name, Result: api.NotSeen, Detail: "only the node shows this"}
		switch {
		case c.node.name == "":
			check.Result, check.Detail = api.Clear, "the pod never had a node"
		case name == api.CheckProcesses:
			check.Result, check.Detail = c.checkProcesses()
		case name == api.CheckRestart:
			check.Result, check.Detail = c.checkRestart()
		}
		safety = append(safety, check)
	}
	return safety
}

func (c podCase) checkProcesses() (api.CheckResult, string) {
	if running := values.Find(c.containers(), func(s corev1.ContainerStatus) bool { return s.State.Running != nil }); running != nil {
		return api.Found, "container " + running.Name + " was last known as running, and nothing proves it dead"
	}
	if !terminal(c.pod) && c.node.silence() != "" {
		return api.Found, "the pod had not ended when its node fell silent"
	}
	return api.NotSeen, "no container was last known as running, but the API does not show what is left on the node, such as a mounted volume"
}

func (c podCase) checkRestart() (api.CheckResult, string) {
	switch {
	case c.mayRestart():
		return api.Found, "nothing shows that the kubelet has seen the delete, so it may start the pod again"
	case terminal(c.pod):
		return api.Clear, "the pod has ended"
	}
	return api.Clear, "the kubelet has seen the delete"
}

func (c podCase) mayRestart() bool { return !terminal(c.pod) && !c.acknowledged() }

func (c podCase) acknowledged() bool {
	deletion := lifecycle.Delete{Requested: c.requested(), Generation: c.pod.Generation, ObservedGeneration: c.pod.Status.ObservedGeneration}
	for _, event := range c.podEvents() {
		if at := cluster.LastSeen(event); lifecycle.AnnouncesStop(event.Reason, event.Message) && !c.Clock.InFuture(at) {
			deletion.StopAnnounced = values.Latest(deletion.StopAnnounced, at)
		}
	}
	return deletion.Acknowledged()
}

func terminal(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// judge derives the verdict from checks.
func (r *Result) judge(safety api.Safety, hasFinalizers bool) {
	deciding, _ := safety.Deciding()
	r.Safety, r.ForceDelete, r.Because = safety, safety.Verdict(hasFinalizers), deciding.Detail
}

// grounds words the deciding check as evidence, if there is one.
func (r *Result) grounds() []string {
	if r.Because == "" {
		return nil
	}
	if r.ForceDelete == api.Ineffective {
		return []string{"Finalizers aside, " + r.Because}
	}
	return []string{fmt.Sprintf("Force delete is %s: %s", r.ForceDelete, r.Because)}
}
