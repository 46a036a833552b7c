package release

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cascade"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/cluster/drain"
	"github.com/pastgrace/pastgrace/internal/cluster/graph"
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Effects is what a release sets off, beyond the one object.
type Effects struct {
	// Deleted lists what Kubernetes would then delete, and Unlisted the kinds in which there may be more.
	Deleted  []cluster.Object
	Unlisted []string
	// Pods looks for another pod that would be removed or replaced while it may still run, and PodSteps say what to do first.
	Pods     api.Check
	PodSteps []api.Step
	// Data looks for a claim, or a volume's data, that would be deleted. DataLost describes each.
	Data     api.Check
	DataLost []string
}

// aftermath is what Kubernetes deletes once a released object is gone.
type aftermath struct {
	*cascade.Cascade
	r cluster.Reader
}

func aftermathOf(r cluster.Reader, subject cluster.Object) aftermath {
	return aftermath{cascade.Of(r, cascade.Exhaustive, subject), r}
}

func (c aftermath) effects() Effects {
	e := Effects{Deleted: c.Deleted[1:], Unlisted: c.Unlisted()}
	e.Pods, e.PodSteps = c.checkPods()
	e.Data, e.DataLost = c.checkData()
	return e
}

func (c aftermath) checkPods() (api.Check, []api.Step) {
	var dangers []string
	var steps []api.Step
	for _, pod := range values.Filter(c.Pods(), func(pod cluster.Object) bool { return pod.UID != c.Deleted[0].UID }) {
		if danger, first := c.dangerOf(pod); danger != "" {
			if dangers = append(dangers, pod.Located()+" "+danger); steps == nil {
				steps = first
			}
		}
	}
	needsReports := len(c.Nodes)+len(c.Namespaces) > 0
	if needsReports {
		dangers = append(dangers, c.outlivedDangers()...)
	}
	switch {
	case len(dangers) > 0:
		return api.Check{Result: api.Found, Detail: text.Some(dangers) + ". A replacement could run beside such a pod"}, steps
	case len(c.ForeignNodes) > 0:
		return api.Check{Detail: "Node " + text.Some(c.ForeignNodes) + " is not in this cluster, so its pods cannot be seen"}, nil
	case c.Lacks(cluster.Pods):
		return api.Check{Detail: "The pods that would be deleted could not all be listed"}, nil
	case needsReports && !reports.AllRead(c.r, ""):
		return api.Check{Detail: "The agents' reports could not all be read, and may show a container that has outlived its pod"}, nil
	}
	return api.Check{Result: api.Clear, Detail: "No other pod would be removed while it may still run"}, nil
}

// dangerOf says why a pod's deletion is not safe, and is empty if it is. Garbage collection deletes a dependent with its
// grace period, which a working kubelet honours. Pod garbage collection force-deletes the pods of a Node that is gone.
func (c aftermath) dangerOf(object cluster.Object) (string, []api.Step) {
	pod := cluster.As[corev1.Pod](object)
	node := reports.NodeOf(c.r, pod.Spec.NodeName)
	var finding api.Finding
	var refreshed bool
	if object.Deleting() {
		checks := checkNode(c.r, pod)
		finding, refreshed = graph.Of(c.r).Follow(object)[0].Finding, checks.Reachable.Result == api.Clear && checks.Refreshed.Result == api.Clear
	}
	steps := func(templates ...catalogue.Template) []api.Step { return cause.Steps(node.AsObject(), templates...) }
	switch onNode := "node " + node.Name; {
	case node.OutOfService() && node.Ready.Status != corev1.ConditionTrue:
		return "", nil // the taint is an administrator's statement that the machine is fenced
	case refreshed && finding.Safety.Verdict(false) == api.Safe:
		return "", nil
	case len(lifecycle.ClaimsOf(pod)) == 0 && (drain.StaysOnNode(pod) || (cluster.IsTerminal(pod) && finding.ForceDelete != api.Unsafe)):
		return "", nil // it has no replacement on another node, or has finished, and leaves no volume
	case !node.Seen(), node.ReadFailed() && !node.MayBeUnreachable():
		return "is on " + onNode + ", which could not be read", nil
	case node.MayBeUnreachable() && node.AgentIsUp():
		return "is on " + onNode + ", whose kubelet is down", steps(catalogue.CheckKubelet)
	case node.MayBeUnreachable():
		return "may still run on unreachable " + onNode, steps(catalogue.RestoreNode, catalogue.TaintOutOfService)
	case c.Nodes.Has(node.Name):
		return "would be force-deleted from " + onNode, steps(catalogue.DrainNode)
	case object.Deleting() && c.r.Clock().Now.After(object.Deadline):
		return fmt.Sprintf("is stuck Terminating (force delete %s)", finding.ForceDelete), cause.Steps(object, catalogue.ExplainPod)
	}
	return "", nil
}

// outlivedDangers names the pods, of the deleted Nodes and namespaces, whose object is gone and whose containers are not.
// It takes a report of any age, since a node that has stopped reporting may still run them.
func (c aftermath) outlivedDangers() []string {
	var dangers []string
	all, _ := reports.List(c.r, "")
	for _, report := range all {
		for _, f := range report.Status.Findings {
			affected := catalogue.Lookup(f.Reason).ObjectGone && !f.ForceDelete.Reassures() && (c.Namespaces.Has(f.Namespace) || c.Nodes.Has(report.Name))
			if affected && !reports.NodeOf(c.r, report.Name).OutOfService() {
				dangers = append(dangers, text.DefuseReport(fmt.Sprintf("pod/%s -n %s has outlived its object on node %s", f.Name, f.Namespace, report.Name)))
			}
		}
	}
	return dangers
}

func (c aftermath) checkData() (api.Check, []string) {
	var lost []string
	for i, object := range c.Deleted {
		// As the subject, only a claim takes data along. Any other object that is being deleted does not wait for this release.
		isSubject, isClaim := i == 0, object.Kind.Is(cluster.Claims)
		if data, holds := cascade.DataOf(c.r, object); holds && ((isSubject && isClaim && data.Destroyed) || (!isSubject && !object.Deleting())) {
			lost = append(lost, data.Description)
		}
	}
	switch {
	case len(lost) > 0:
		return api.Check{Result: api.Found, Detail: "This would delete " + text.Some(lost)}, lost
	case c.Lacks(cluster.Claims), c.Lacks(cluster.Volumes):
		return api.Check{Detail: "PersistentVolumeClaims or PersistentVolumes could not be listed, so one may be deleted"}, nil
	}
	return api.Check{Result: api.Clear, Detail: "No claim or volume would be deleted"}, nil
}
