package explain

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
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
	// Data looks for a claim, or a volume's data, that would be deleted. DataLost words each.
	Data     api.Check
	DataLost []string
}

func (q *Inquiry) effectsOf(subject cluster.Object) Effects {
	c := q.cascadeOf(subject)
	effects := Effects{Deleted: c.deleted[1:], Unlisted: c.gaps()}
	effects.Pods, effects.PodSteps = c.checkPods()
	effects.Data, effects.DataLost = c.checkData()
	effects.Pods.Detail, effects.Data.Detail = text.Clean(effects.Pods.Detail), text.Clean(effects.Data.Detail)
	return effects
}

// otherPods returns the deleted pods besides the subject, read whole.
func (c *cascade) otherPods() []cluster.Object {
	var pods []cluster.Object
	for _, object := range values.Filter(c.deleted[1:], isPod) {
		if object.Whole == nil {
			c.list(cluster.Query{Kind: cluster.Pods, Namespace: object.Namespace})
		} else if cluster.As[corev1.Pod](object).Spec.NodeName != "" {
			pods = append(pods, object)
		}
	}
	return pods
}

func (c *cascade) checkPods() (api.Check, []api.Step) {
	var dangers []string
	var steps []api.Step
	for _, object := range c.otherPods() {
		if danger, first := c.dangerOf(c.podCase(object)); danger != "" {
			if dangers = append(dangers, object.Located()+" "+danger); steps == nil {
				steps = first
			}
		}
	}
	hasPods := func(o cluster.Object) bool { return o.Kind.Is(cluster.Nodes) || o.Kind.Is(cluster.Namespaces) }
	needsReports := slices.ContainsFunc(c.deleted, hasPods)
	if needsReports {
		dangers = append(dangers, c.outlivedDangers()...)
	}
	switch {
	case len(dangers) > 0:
		return api.Check{Result: api.Found, Detail: words.Some(dangers) + ". A replacement could run beside such a pod"}, steps
	case len(c.foreignNodes) > 0:
		return api.Check{Detail: "Node " + words.Some(c.foreignNodes) + " is not in this cluster, so its pods cannot be seen"}, nil
	case c.lacks(cluster.Pods):
		return api.Check{Detail: "The pods that would be deleted could not all be listed"}, nil
	case needsReports && !c.reportsWhole():
		return api.Check{Detail: "The agents' reports could not all be read, and may show a container that has outlived its pod"}, nil
	}
	return api.Check{Result: api.Clear, Detail: "No other pod would be removed while it may still run"}, nil
}

// dangerOf words why a pod's deletion is not safe, and is empty if it is. Garbage collection deletes a dependent with its
// grace period, which a working kubelet honours. Pod garbage collection force-deletes the pods of a Node that is gone.
func (c *cascade) dangerOf(p podCase) (string, []api.Step) {
	c.read(c.nodeNeeds(p.node.name)...)
	forced, onNode := c.removesNode(p.node.name), "node "+p.node.name
	var result Result
	if p.object.Deleting() {
		result = c.resultOf(p.object)
	}
	switch claims := lifecycle.ClaimsOf(p.pod); {
	case p.node.outOfService() && p.node.ready.Status != corev1.ConditionTrue:
		return "", nil // the taint is an administrator's word that the machine is fenced
	case p.object.Deleting() && p.nodeProof().holds() && result.Safety.Verdict(false) == api.Safe:
		return "", nil
	case len(claims) == 0 && (!drainEvicts(p.pod) || (terminal(p.pod) && result.ForceDelete != api.Unsafe)):
		return "", nil // it has no replacement on another node, or has ended, and leaves no volume
	case !p.node.seen():
		return "is on " + onNode + ", which could not be read", nil
	case p.node.mayBeSilent() && c.agentIsUp(p.node):
		return "is on " + onNode + ", whose kubelet is down", []api.Step{p.step(catalogue.CheckKubelet)}
	case p.node.mayBeSilent():
		return "may still run on unreachable " + onNode, []api.Step{p.step(catalogue.RestoreNode), p.step(catalogue.TaintOutOfService)}
	case forced:
		return "would be force-deleted from " + onNode, []api.Step{p.step(catalogue.DrainNode)}
	case p.object.Deleting() && c.Clock.Now.After(p.object.Deadline):
		return fmt.Sprintf("is stuck Terminating (force delete %s)", result.ForceDelete), []api.Step{p.step(catalogue.ExplainPod)}
	}
	return "", nil
}

// outlivedDangers names the pods, of the deleted Nodes and namespaces, whose object is gone and whose containers are not.
func (c *cascade) outlivedDangers() []string {
	var dangers []string
	for _, report := range cluster.List[cluster.Report](c.Snapshot, cluster.Reports, "") {
		for _, f := range report.Status.Findings {
			inNamespace := slices.ContainsFunc(c.deleted, func(o cluster.Object) bool { return o.Kind.Is(cluster.Namespaces) && o.Name == f.Namespace })
			affected := catalogue.Lookup(f.Reason).ObjectGone && !f.ForceDelete.Reassures() && (inNamespace || c.removesNode(report.Name))
			if affected && !c.node(report.Name).outOfService() {
				dangers = append(dangers, words.DefuseReport(fmt.Sprintf("pod/%s -n %s has outlived its object on node %s", f.Name, f.Namespace, report.Name)))
			}
		}
	}
	return dangers
}

// snapshotKinds hold a copy of a volume's data.
var snapshotKinds = []schema.GroupKind{
	{Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshot"}, {Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshotContent"},
}

func (c *cascade) checkData() (api.Check, []string) {
	var lost []string
	for i, object := range c.deleted {
		// Of the subject, only a claim takes data along. Any other object that is being deleted does not wait for this release.
		isSubject := i == 0
		switch {
		case object.Kind.Is(cluster.Claims) && (isSubject || !object.Deleting()):
			if fate, destroys := c.fateOfData(object); destroys || !isSubject {
				lost = append(lost, text.Clean(object.Located()+fate))
			}
		case isSubject, object.Deleting():
		case object.Kind.Is(cluster.Volumes), slices.Contains(snapshotKinds, object.Kind.GroupKind()):
			lost = append(lost, text.Clean(object.Located()))
		}
	}
	switch {
	case len(lost) > 0:
		return api.Check{Result: api.Found, Detail: "This would delete " + words.Some(lost)}, lost
	case c.lacks(cluster.Claims), c.lacks(cluster.Volumes):
		return api.Check{Detail: "PersistentVolumeClaims or PersistentVolumes could not be listed, so one may be deleted"}, nil
	}
	return api.Check{Result: api.Clear, Detail: "No claim or volume would be deleted"}, nil
}

// fateOfData words what becomes of a claim's volume, to follow the claim's name.
func (c *cascade) fateOfData(object cluster.Object) (fate string, destroys bool) {
	object, _ = c.whole(object)
	claim := cluster.As[corev1.PersistentVolumeClaim](object)
	if claim != nil && claim.Spec.VolumeName == "" {
		return ", which has no volume", false
	}
	name := values.OrZero(claim).Spec.VolumeName
	switch volume := c.volumeNamed(name); {
	case name != "" && c.Outcome(volumeQuery(name)) == cluster.Absent:
		return ", whose volume does not exist", false
	case volume == nil:
		return ", whose volume could not be read and may be deleted with it", true
	case volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain:
		return ", whose volume " + name + " is retained", false
	default:
		return fmt.Sprintf(" and the data of volume %s (reclaim policy %s)", name, volume.Spec.PersistentVolumeReclaimPolicy), true
	}
}
