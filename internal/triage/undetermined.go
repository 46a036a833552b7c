package triage

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// undetermined is the last rule. Quite different faults look alike from the
// API, so it accuses nobody and says where to look first.
func (c podCase) undetermined() *answer {
	a := c.lead()
	a.reason = api.Undetermined
	if c.awaitsCollection() {
		a.steps = slices.Insert(a.steps, 0, checkCollection)
	}
	if c.pod.Spec.NodeName == "" {
		return a
	}
	if !c.nodeSeen() {
		a.summary += ". The Node could not be read, so it may also be silent or gone"
		a.steps = slices.Insert(a.steps, 0, withKubectl("See whether the node is Ready, or ask someone who may", "kubectl get node %s", c.pod.Spec.NodeName))
	}
	a.steps = append(a.steps, onNode("Only the node can name the cause: install the pastgrace agent, or run its check once", "pastgrace check"))
	return a
}

func (c podCase) lead() *answer {
	readLog := onNode("Read what the kubelet logged about the pod", "journalctl -u kubelet --since -15min --no-pager | grep -F -e %s -e %s", string(c.pod.UID), c.pod.Name)
	lead := func(summary string, steps ...api.Step) *answer { return &answer{summary: summary, steps: steps} }
	killFailed := slices.IndexFunc(c.events[c.pod.UID], func(e Event) bool { return e.Reason == "FailedKillPod" })

	switch ready := c.node.Ready(); {
	case c.pod.Spec.NodeName == "":
		return lead("The pod has no node, so no kubelet will finish its deletion",
			withKubectl("Delete it again", "kubectl -n %s delete pod %s", c.pod.Namespace, c.pod.Name))
	case ready.Status == corev1.ConditionFalse:
		return lead("Node "+c.pod.Spec.NodeName+" reports itself not Ready, which may or may not be what holds its pods: "+quote(ready.Message),
			onNode("Look at the container runtime first, since the kubelet stops working when it is away", "crictl --timeout 5s ps"), readLog)
	case terminal(c.pod):
		return lead("The pod has ended, and the kubelet's final delete has not landed. A volume or a cgroup may not be released, or admission may refuse the delete",
			readLog, onNode("List the pod's mounts without touching them", "grep -F %s /proc/1/mountinfo", string(c.pod.UID)))
	case killFailed >= 0:
		return lead("The kubelet has failed to stop the pod, and the API does not say behind whom: "+quote(c.events[c.pod.UID][killFailed].Message),
			c.lookAtNode("See which of its containers still run"), readLog)
	case c.acknowledged():
		return lead("The kubelet has seen the delete, and the pod has not stopped. An earlier, longer grace period may still be running, "+
			"or a container, the network or a device may not let go", c.lookAtNode("See which of its containers still run"), readLog)
	case c.pod.Status.Phase == corev1.PodPending:
		return lead("The pod is Pending and Terminating at once. Its start may still be under way: "+
			"the kubelet takes up a delete only when an image pull or a postStart hook has returned",
			c.lookAtNode("Look for a container that is still starting"), readLog)
	}
	return lead("The pod is past its deadline, and nothing in the API shows that the kubelet has taken up the delete",
		c.lookAtNode("See which of its containers still run"), readLog)
}
