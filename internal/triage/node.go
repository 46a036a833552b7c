package triage

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// Ready returns the node's Ready condition, or the zero one.
func (n Node) Ready() corev1.NodeCondition {
	if n.Object != nil {
		for _, condition := range n.Object.Status.Conditions {
			if condition.Type == corev1.NodeReady {
				return condition
			}
		}
	}
	return corev1.NodeCondition{}
}

func (n Node) outOfService() bool {
	return n.Object != nil && slices.ContainsFunc(n.Object.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == corev1.TaintNodeOutOfService
	})
}

// silence words why the pod's kubelet is out of reach, and is empty if it is
// not. Ready=False is not silence: a kubelet wrote that. The Lease decides
// where it was seen, since Ready lags it and needs the controller manager.
func (c podCase) silence() string {
	name, ready := c.pod.Spec.NodeName, c.node.Ready()
	switch {
	case c.node.Gone:
		return "Node " + name + " no longer exists"
	case c.node.LeaseExpires.After(c.Clock.Now):
		return ""
	case ready.Status == corev1.ConditionUnknown:
		if since := cmp.Or(c.node.LeaseRenewed, ready.LastTransitionTime.Time); !since.IsZero() {
			return fmt.Sprintf("Node %s has been silent for %s", name, c.Clock.Age(since))
		}
		return "Node " + name + " is silent"
	case !c.node.LeaseExpires.IsZero():
		return fmt.Sprintf("Node %s has not renewed its Lease for %s", name, c.Clock.Age(c.node.LeaseRenewed))
	}
	return ""
}

func (c podCase) describeNode() string {
	ready := c.node.Ready()
	if c.node.Gone {
		return "There is no Node object named " + c.pod.Spec.NodeName
	}
	if ready.Status == "" {
		return ""
	}
	text := fmt.Sprintf("Node %s is Ready=%s", c.pod.Spec.NodeName, ready.Status)
	if !ready.LastTransitionTime.IsZero() {
		text += " since " + Timestamp(ready.LastTransitionTime.Time)
	}
	if !c.node.LeaseRenewed.IsZero() {
		text += "; its Lease was renewed " + c.Clock.Relative(c.node.LeaseRenewed)
	}
	if c.node.outOfService() {
		text += "; it is tainted out-of-service"
	}
	return text
}

func (c podCase) nodeSeen() bool { return c.node.Object != nil || c.node.Gone }

func (c podCase) nodeUnseen() []api.Unseen {
	if c.nodeSeen() {
		return nil
	}
	return c.unseen(SourceNodes)
}

// awaitsCollection reports whether pod garbage collection should remove the pod.
func (c podCase) awaitsCollection() bool {
	return c.node.Gone || c.node.outOfService() && c.node.Ready().Status != corev1.ConditionTrue
}

func (c podCase) kubeletUnreachable() *answer {
	silence := c.silence()
	if silence == "" {
		return nil
	}
	const fencing = "A force delete frees the pod's name and volumes at once but stops nothing, so until the machine is fenced " +
		"(powered off, or cut off from its storage and network) a replacement could run beside the original"
	node := c.pod.Spec.NodeName
	a := &answer{reason: api.KubeletUnreachable, culprit: api.Culprit{Kind: api.CulpritNode, Name: node}}
	if !c.acknowledged() && !terminal(c.pod) {
		a.stage = api.StageAcknowledge
	}
	if c.awaitsCollection() {
		if !c.node.Gone {
			silence += " and is tainted out-of-service"
		}
		a.summary = silence + ", so pod garbage collection should remove its pods, and has not. That does not prove that the machine is off. " + fencing
		a.steps = []api.Step{checkCollection}
	} else {
		a.summary = silence + ", and no agent speaks for it. The machine may be off, or cut off and still running its pods. " + fencing
		a.steps = []api.Step{
			onNode("If the machine is up, bring back its network and its kubelet; the pods then go by themselves", "systemctl status kubelet"),
			withKubectl("Otherwise fence it, and only then set the out-of-service taint: pod garbage collection removes its pods and their volumes are detached. "+
				"Remove the taint when the node is back", "kubectl taint node %s "+corev1.TaintNodeOutOfService+"=nodeshutdown:NoExecute", node),
		}
	}
	a.steps = append(a.steps, withKubectl("Or, once it is fenced, remove one pod. Without --force, kubectl turns --grace-period=0 into 1 second and still waits for the kubelet; "+
		"with --force, the API server drops the object without asking the node",
		"kubectl -n %s delete pod %s --grace-period=0 --force", c.pod.Namespace, c.pod.Name))
	return a
}

var checkCollection = withKubectl("Pod garbage collection runs in kube-controller-manager and takes about a minute. "+
	"Check that it has a leader, and read its log for refused deletes", "kubectl -n kube-system get lease kube-controller-manager -o yaml")
