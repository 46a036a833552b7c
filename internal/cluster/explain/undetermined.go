package explain

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
)

// undetermined is the last rule. Quite different faults look alike from the API, so it accuses nobody and says where to
// look first.
func (c podCase) undetermined() Cause {
	summary, templates := c.lead()
	cause := Cause{Reason: api.Undetermined}
	if reported := c.reportedLead(); reported != nil {
		cause, summary = *reported, reported.Summary
	}
	if c.node.awaitsPodGC() {
		templates = slices.Insert(templates, 0, catalogue.CheckPodGC)
	}
	if c.node.name != "" {
		if !c.node.seen() {
			summary += ". The Node could not be read, so it may also be silent or gone"
			templates = slices.Insert(templates, 0, catalogue.CheckNodeReady)
		}
		templates = append(templates, c.askTheNode())
	}
	cause.Summary = summary
	for _, template := range templates {
		cause.Steps = append(cause.Steps, c.step(template))
	}
	return cause
}

// lead follows the kubelet's pod worker backwards: SyncTerminatedPod, SyncTerminatingPod, and a SyncPod that has not returned.
func (c podCase) lead() (string, []catalogue.Template) {
	thenLog := func(first catalogue.Template) []catalogue.Template {
		return []catalogue.Template{first, catalogue.ReadPodLog}
	}
	killFailed := c.killFailure()
	switch {
	case c.node.name == "":
		return "The pod has no node, so no kubelet will finish its deletion", []catalogue.Template{catalogue.DeleteUnscheduled}
	case c.node.ready.Status == corev1.ConditionFalse:
		return "Node " + c.node.name + " reports itself not Ready, which may or may not be what holds its pods: " +
			words.Quote(c.node.ready.Message), thenLog(catalogue.CheckRuntime)
	case terminal(c.pod):
		return "The pod has ended, and the kubelet's final delete has not landed. A volume or a cgroup may not be released, " +
			"or admission may refuse the delete", []catalogue.Template{catalogue.ReadPodLog, catalogue.ListMounts}
	case killFailed != nil:
		return "The kubelet has failed to stop the pod, and the API does not say behind whom: " +
			words.Quote(innermost(killFailed.Message)), thenLog(catalogue.SeeWhatRuns)
	case c.acknowledged():
		return "The kubelet has seen the delete, and the pod has not stopped. An earlier, longer grace period may still be running, " +
			"or a container, the network or a device may not let go", thenLog(catalogue.SeeWhatRuns)
	case c.pod.Status.Phase == corev1.PodPending:
		return "The pod is Pending and Terminating at once. Its start may still be under way: " +
			"the kubelet takes up a delete only when an image pull or a postStart hook has returned", thenLog(catalogue.FindStart)
	}
	return "The pod is past its deadline, and nothing in the API shows that the kubelet has taken up the delete",
		thenLog(catalogue.SeeWhatRuns)
}
