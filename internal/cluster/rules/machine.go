package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/cluster/drain"
	"github.com/pastgrace/pastgrace/internal/cluster/owner"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// drainedBy holds the finalizers of the controllers that drain a node before they terminate its machine.
var drainedBy = map[string]drain.Drainer{
	drain.KarpenterFinalizer:                         drain.Karpenter,
	"machine.cluster.x-k8s.io":                       drain.ClusterAPI,
	"machine.machine.openshift.io":                   drain.MachineAPI,
	"machine.sapcloud.io/machine-controller-manager": drain.ClusterAPI,
}

// machineRules are for Nodes, and for the Machines and NodeClaims that stand for their hardware. They mirror reconcileDelete in
// https://github.com/kubernetes-sigs/cluster-api/blob/v1.14.0/core/reconcilers/machine/machine_controller.go
func machineRules() []kindRules {
	return values.Map([]cluster.Kind{cluster.Nodes, untyped(anyGroup, "Machine"), untyped(anyGroup, "NodeClaim")}, func(kind cluster.Kind) kindRules {
		row := kindRules{kind: kind, waitsFor: machineWaitsFor, atStake: machineAtStake}
		if kind.Is(cluster.Nodes) {
			row.awaits = nodeAwaits
		}
		return row
	})
}

// IsMachine reports whether a kind stands for a node's hardware.
func IsMachine(kind cluster.Kind) bool { return kind.Kind == "Machine" || kind.Kind == "NodeClaim" }

// NodeNameOf returns the name of a Machine's or a NodeClaim's node, which may be empty.
func NodeNameOf(machine cluster.Object) string {
	status := values.OrZero(cluster.As[cluster.Generic](machine)).Status
	return cmp.Or(status.NodeRef.Name, status.NodeName)
}

func providerID(object cluster.Object) string {
	machine := values.OrZero(cluster.As[cluster.Generic](object))
	return cmp.Or(machine.Spec.ProviderID, machine.Status.ProviderID, values.OrZero(cluster.As[corev1.Node](object)).Spec.ProviderID)
}

func machineWaitsFor(r cluster.Reader, object cluster.Object, finalizer evidence.Finalizer) []cause.Cause {
	by, drains := drainedBy[finalizer.Name]
	if !drains {
		return nil
	}
	// With nothing to evict them, the pods are not at fault. A dump may only have left the controller out.
	if found := owner.Find(r, object, finalizer); found.State.IsDown() || (found.State == cause.OwnerNotFound && found.Coverage.Complete()) {
		return nil
	}
	if !IsMachine(object.Kind) {
		return withMessage(r, object, undrained(r, object, drain.Of(r, object.Name, drain.Options{By: by})))
	}
	node, coverage := r.Get(cluster.Nodes, "", NodeNameOf(object))
	// A Machine's node is often in another cluster, where this one may have a node of the same name.
	isHere := node.Exists() && (providerID(node) == providerID(object) || providerID(node) == "" || providerID(object) == "")
	stage, status := drainStageOf(object)
	var causes []cause.Cause
	switch before := hooks(object, "pre-drain", "preDrain"); {
	case coverage.Pending():
		return notReadYet()
	case isHere && node.Deleting():
		return []cause.Cause{cause.WaitFor(api.WaitingForDependents, "It waits for its node", node)}
	case len(before) > 0:
		return before
	case isHere && stage != drained:
		causes = withMessage(r, object, undrained(r, object, drain.Of(r, node.Name, drain.Options{By: by})))
	}
	switch {
	case len(causes) > 0:
		return causes
	case stage == draining:
		return []cause.Cause{{
			Reason: api.WaitingForDrain, Culprit: api.Culprit{Kind: api.CulpritNode, Name: NodeNameOf(object)}, Owner: cause.Owner{State: cause.OwnerWaiting},
			Summary: "The drain of node " + NodeNameOf(object) + " has not finished. The Machine's status reports " + text.Quote(status),
			Steps:   []api.Step{catalogue.ExplainRemoteDrain.Step(api.StepParams{catalogue.Node: NodeNameOf(object)})},
		}}
	}
	return hooks(object, "pre-terminate", "preTerminate")
}

// drainStage is what a Machine says of its node's drain.
type drainStage int

const (
	notReported drainStage = iota
	draining
	// drained includes a drain that is skipped, or has timed out.
	drained
)

func drainStageOf(object cluster.Object) (_ drainStage, message string) {
	machine, stage := values.OrZero(cluster.As[cluster.Generic](object)), notReported
	for _, c := range machine.Status.Conditions {
		aboutDrain := slices.Contains([]string{"DrainingSucceeded", "VolumeDetachSucceeded", "Drained"}, c.Type)
		switch deleting := c.Type == "Deleting" && c.Status == metav1.ConditionTrue; {
		case deleting && (c.Reason == "DrainingNode" || c.Reason == "WaitingForVolumeDetach"), aboutDrain && c.Status == metav1.ConditionFalse:
			stage, message = draining, cmp.Or(c.Message, c.Reason)
		case deleting && c.Reason != "InternalError":
			return drained, ""
		case aboutDrain && stage == notReported:
			stage = drained
		}
	}
	for key := range machine.Annotations {
		if strings.HasSuffix(key, "/exclude-node-draining") && stage == notReported {
			stage = drained
		}
	}
	return stage, message
}

// withMessage quotes what the controller says that it waits for.
func withMessage(r cluster.Reader, object cluster.Object, causes []cause.Cause) []cause.Cause {
	if said := values.Find(owner.Messages(r, object), func(m owner.Message) bool { return m.Waits || m.Fails }); said != nil && len(causes) > 0 {
		causes[0].Edges = append(causes[0].Edges, said.Edge(r.Clock(), object.End(), api.Culprit{Kind: api.CulpritComponent, Name: "its controller"}.End(), true))
	}
	return causes
}

// hooks lists the lifecycle hooks of one phase, by Cluster API's name for it and by OpenShift's.
func hooks(object cluster.Object, annotation, field string) []cause.Cause {
	machine, owners := values.OrZero(cluster.As[cluster.Generic](object)), map[string]string{}
	for key, hookOwner := range machine.Annotations {
		if strings.HasPrefix(key, annotation+".delete.hook.machine.cluster.x-k8s.io") {
			owners[key] = hookOwner
		}
	}
	for _, hook := range machine.Spec.LifecycleHooks[field] {
		owners[text.Defuse(field+"/"+hook.Name)] = hook.Owner
	}
	return values.Map(slices.Sorted(maps.Keys(owners)), func(hook string) cause.Cause {
		culprit, hookOwner := api.Culprit{Kind: api.CulpritHook, Name: hook}, "its owner"
		if owners[hook] != "" {
			hookOwner = text.Quote(owners[hook])
		}
		return cause.Cause{
			Reason: api.WaitingForDrain, Culprit: culprit, Owner: cause.Owner{State: cause.OwnerWaiting},
			Summary: fmt.Sprintf("The deletion is paused on purpose by hook %s, until %s removes it", hook, hookOwner),
			Edges:   []api.Edge{cause.Seen(object.End(), culprit.End())}, Steps: []api.Step{cause.Step(object, catalogue.FinishHook, cause.Subject(hookOwner))},
		}
	})
}

// actsBeforeEviction holds the obstacles that keep a pod from being evicted. Any other shows in the evicted pod's own finding.
var actsBeforeEviction = []drain.Reason{
	drain.DisruptionOptedOut, drain.BudgetsOverlap, drain.BudgetAllowsNone, drain.BudgetRunsOut, drain.WebhookDown, drain.EvictionRefused,
	drain.DrainWaitsForNode,
}

// undrained lists what keeps pods or volumes on a node.
func undrained(r cluster.Reader, object cluster.Object, d *drain.Drain) []cause.Cause {
	var causes []cause.Cause
	for _, o := range values.Filter(d.Obstacles(), func(o drain.Obstacle) bool { return !o.Risk && slices.Contains(actsBeforeEviction, o.Reason) }) {
		c := cause.Cause{Reason: api.WaitingForDrain, Summary: o.Summary, Steps: o.NextSteps}
		if len(o.Objects) > 0 {
			c = cause.BlockedBy(api.WaitingForDrain, o.Objects[0], "The drain cannot evict "+cluster.Names(o.Objects)+". "+o.Summary, o.NextSteps...)
			c.Edges = []api.Edge{cause.Seen(object.End(), o.Objects[0].End())}
		} else if o.Reason != drain.DrainWaitsForNode {
			continue
		}
		if c.Owner.State = cause.OwnerWaiting; o.Culprit.Name != "" {
			c.Culprit, c.Key = o.Culprit, o.Key()
		}
		for _, budget := range o.Budgets {
			c.Edges = append(c.Edges, cause.Seen(o.Objects[0].End(), budget.End()))
		}
		causes = append(causes, c)
	}
	if evicted := d.Terminating(); len(evicted) > 0 {
		causes = append(causes, cause.WaitFor(api.WaitingForDrain, "The drain waits for "+cluster.Names(evicted), evicted...))
	}
	return append(causes, attachedVolumes(r, object, d)...)
}

// attachedVolumes follows awaitVolumeDetachment, which also counts the attachments that are not being deleted.
// https://github.com/kubernetes-sigs/karpenter/blob/v1.14.1/pkg/controllers/node/termination/controller.go
func attachedVolumes(r cluster.Reader, object cluster.Object, d *drain.Drain) []cause.Cause {
	if d.SkipsWaiting() {
		return nil
	}
	attachments, _ := r.List(cluster.Query{Kind: cluster.Attachments, By: attachmentsByNode, Key: d.Node.Name})
	attachments = values.Filter(attachments, func(attachment cluster.Object) bool {
		return !d.KeepsVolume(ptr.Deref(cluster.As[storagev1.VolumeAttachment](attachment).Spec.Source.PersistentVolumeName, ""))
	})
	var causes []cause.Cause
	if detaching := values.Filter(attachments, cluster.Object.Deleting); len(detaching) > 0 {
		causes = append(causes, cause.WaitFor(api.WaitingForDrain, "The node's volumes have to be detached first", detaching...))
	}
	// While pods are left, their volumes are only a consequence.
	if left := values.Filter(attachments, func(o cluster.Object) bool { return !o.Deleting() }); len(left) > 0 && len(d.Leaving) == 0 && d.By != drain.MachineAPI {
		c := cause.BlockedBy(api.WaitingForDrain, left[0], "The pods are gone, and the drain waits for "+cluster.Names(left)+
			". No detach has been requested, usually because the kubelet still has the volume mounted", cause.Steps(d.Node.AsObject(), catalogue.FindMount)...)
		c.Owner.State, c.Edges = cause.OwnerWaiting, append([]api.Edge{cause.Seen(object.End(), left[0].End())}, unreachableEdge(object, d.Node)...)
		causes = append(causes, c)
	}
	return causes
}

func machineAtStake(_ cluster.Reader, object cluster.Object) string {
	if providerID(object) == "" {
		return ""
	}
	return "Removing the finalizer leaves machine " + text.Defuse(providerID(object)) + " running if it still exists, with its pods and its cost"
}
