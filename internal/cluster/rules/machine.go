package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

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

// hookSuffix ends the prefix of the annotations with which a controller pauses the deletion of a Cluster API Machine.
const hookSuffix = ".delete.hook.machine.cluster.x-k8s.io/"

// drainedBy holds the finalizers of the controllers that drain a node before they terminate its machine.
var drainedBy = map[string]drain.Drainer{
	drain.KarpenterFinalizer:                         drain.Karpenter,
	"machine.cluster.x-k8s.io":                       drain.ClusterAPI,
	"machine.machine.openshift.io":                   drain.ClusterAPI,
	"machine.sapcloud.io/machine-controller-manager": drain.ClusterAPI,
}

// machineRules are for Nodes, and for the Machines and NodeClaims that stand for their hardware.
func machineRules() []kindRules {
	return values.Map([]cluster.Kind{cluster.Nodes, untyped(anyGroup, "Machine"), untyped(anyGroup, "NodeClaim")}, func(kind cluster.Kind) kindRules {
		return kindRules{kind: kind, waitsFor: machineWaitsFor, atStake: machineAtStake}
	})
}

// IsMachine reports whether a kind stands for a node's hardware.
func IsMachine(kind cluster.Kind) bool { return kind.Kind == "Machine" || kind.Kind == "NodeClaim" }

// NodeNameOf returns the name of a Machine's or a NodeClaim's node, which may be empty.
func NodeNameOf(machine cluster.Object) string {
	status := values.OrZero(cluster.As[cluster.Generic](machine)).Status
	return cmp.Or(status.NodeRef.Name, status.NodeName)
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
	causes, name := hooks(object), object.Name
	if IsMachine(object.Kind) {
		name = NodeNameOf(object)
		if node, coverage := r.Get(cluster.Nodes, "", name); node.Deleting() {
			return append(causes, cause.WaitFor(api.WaitingForDependents, "It waits for its node", node))
		} else if name == "" || coverage.Pending() {
			return causes
		}
	}
	causes = append(causes, undrained(r, object, drain.Of(r, name, drain.Options{By: by}))...)
	if said := values.Find(owner.Messages(r, object), func(m owner.Message) bool { return m.Waits || m.Fails }); said != nil && len(causes) > 0 {
		causes[0].Edges = append(causes[0].Edges, said.Edge(r.Clock(), object.End(), cause.Finalizer(finalizer.Name).End(), true))
	}
	return causes
}

func hooks(object cluster.Object) []cause.Cause {
	machine, owners := values.OrZero(cluster.As[cluster.Generic](object)), map[string]string{}
	for key, hookOwner := range machine.Annotations {
		if strings.Contains(key, hookSuffix) {
			owners[key] = hookOwner
		}
	}
	for when, hooks := range machine.Spec.LifecycleHooks {
		for _, hook := range hooks {
			owners[text.Defuse(when+"/"+hook.Name)] = hook.Owner
		}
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

// refusesEviction holds the obstacles that act before a pod is evicted. Any other shows in the evicted pod's own finding.
var refusesEviction = []drain.Reason{drain.DisruptionOptedOut, drain.BudgetsOverlap, drain.BudgetAllowsNone, drain.BudgetRunsOut, drain.WebhookDown}

// undrained lists what keeps pods or volumes on a node.
func undrained(r cluster.Reader, object cluster.Object, d *drain.Drain) []cause.Cause {
	var causes []cause.Cause
	for _, o := range d.Obstacles() {
		if o.Risk || len(o.Objects) == 0 || !slices.Contains(refusesEviction, o.Reason) {
			continue
		}
		pod := o.Objects[0]
		c := cause.BlockedBy(api.WaitingForDrain, pod, "The drain cannot evict "+cluster.Names(o.Objects)+". "+o.Summary, o.NextSteps...)
		c.Owner.State, c.Edges = cause.OwnerWaiting, []api.Edge{cause.Seen(object.End(), pod.End())}
		if o.Culprit.Name != "" {
			c.Culprit, c.Key = o.Culprit, o.Key()
		}
		for _, budget := range o.Budgets {
			c.Edges = append(c.Edges, cause.Seen(pod.End(), budget.End()))
		}
		causes = append(causes, c)
	}
	if evicted := d.Terminating(); len(evicted) > 0 {
		causes = append(causes, cause.WaitFor(api.WaitingForDrain, "The drain waits for "+cluster.Names(evicted), evicted...))
	}
	attachments, _ := r.List(cluster.Query{Kind: cluster.Attachments, By: attachmentsByNode, Key: d.Node.Name})
	if detaching := values.Filter(attachments, cluster.Object.Deleting); len(detaching) > 0 {
		causes = append(causes, cause.WaitFor(api.WaitingForDrain, "The node's volumes have to be detached first", detaching...))
	}
	return causes
}

func machineAtStake(_ cluster.Reader, object cluster.Object) string {
	machine := values.OrZero(cluster.As[cluster.Generic](object))
	id := cmp.Or(machine.Spec.ProviderID, machine.Status.ProviderID, values.OrZero(cluster.As[corev1.Node](object)).Spec.ProviderID)
	if id == "" {
		return ""
	}
	return "Removing the finalizer leaves machine " + text.Defuse(id) + " running if it still exists, with its pods and its cost"
}
