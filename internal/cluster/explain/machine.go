package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/values"
)

const (
	karpenterTermination = "karpenter.sh/termination"
	doNotDisrupt         = "karpenter.sh/do-not-disrupt"
	// hookSuffix ends the prefix of the annotations with which a controller pauses the deletion of a Cluster API Machine.
	hookSuffix = ".delete.hook.machine.cluster.x-k8s.io/"
)

// drainFinalizers belong to controllers that drain a node before they end its machine.
var drainFinalizers = []string{
	karpenterTermination, "machine.cluster.x-k8s.io", "machine.machine.openshift.io", "machine.sapcloud.io/machine-controller-manager",
}

// machineRules are for Nodes, and for the Machines and NodeClaims that stand for their hardware.
type machineRules struct{}

func (machineRules) covers(kind cluster.Kind) bool {
	return kind.Is(cluster.Nodes) || kind.Kind == "Machine" || kind.Kind == "NodeClaim"
}

func (machineRules) waitsOn(c objectCase, finalizer evidence.Finalizer) []Cause {
	if !slices.Contains(drainFinalizers, finalizer.Name) {
		return nil
	}
	byOwner := c.heldByOwner(finalizer)
	// With nobody to evict them, the pods are not at fault. A dump may only have left the controller out.
	if owner := byOwner[0].Owner; owner.down() || (owner.State == OwnerNotFound && !c.Dump) {
		return byOwner
	}
	causes := c.hooks()
	name := c.object.Name
	if machine := cluster.As[cluster.Generic](c.object); machine != nil {
		name = cmp.Or(machine.Status.NodeRef.Name, machine.Status.NodeName)
		if name == "" || !c.read(nodeQuery(name)) {
			return causes
		}
		if node, _ := c.Object(cluster.Nodes, "", name); node.Deleting() {
			return append(causes, waitFor(api.WaitingForDependents, "It waits for its node", c.follow(node)))
		}
	}
	causes = append(causes, c.undrained(name, finalizer)...)
	if len(causes) > 0 {
		for _, r := range c.remarks() {
			if r.waits() || r.fails() {
				causes[0].Edges = append(causes[0].Edges, c.remarkEdge(r, finalizerCulprit(finalizer).End(), true))
				break
			}
		}
	}
	return causes
}

func (c objectCase) hooks() []Cause {
	machine := values.OrZero(cluster.As[cluster.Generic](c.object))
	owners := map[string]string{}
	for key, owner := range machine.Annotations {
		if strings.Contains(key, hookSuffix) {
			owners[key] = owner
		}
	}
	for when, hooks := range machine.Spec.LifecycleHooks {
		for _, hook := range hooks {
			owners[words.Defuse(when+"/"+hook.Name)] = hook.Owner
		}
	}
	var causes []Cause
	for _, hook := range slices.Sorted(maps.Keys(owners)) {
		culprit, owner := api.Culprit{Kind: api.CulpritHook, Name: hook}, "its owner"
		if owners[hook] != "" {
			owner = words.Quote(owners[hook])
		}
		causes = append(causes, Cause{
			Reason: api.WaitingForDrain, Culprit: culprit, Owner: Owner{State: OwnerWaiting},
			Summary: fmt.Sprintf("The deletion is paused on purpose by hook %s, until %s takes it off", hook, owner),
			Edges:   []api.Edge{seen(c.object.End(), culprit.End())},
			Steps:   []api.Step{c.step(catalogue.FinishHook, api.StepParams{catalogue.Subject: owner})},
		})
	}
	return causes
}

// undrained lists what keeps pods or volumes on a node.
func (c objectCase) undrained(node string, finalizer evidence.Finalizer) []Cause {
	if !c.read(podsOn(node), cluster.Query{Kind: cluster.Budgets}, attachmentsQuery) {
		return notReadYet()
	}
	drainer := ClusterAPI
	if finalizer.Name == karpenterTermination {
		drainer = Karpenter
	}
	var leaving []cluster.Object
	var causes []Cause
	for _, object := range c.podsByNode()[node] {
		switch pod := cluster.As[corev1.Pod](object); {
		case !drainer.removes(pod):
		case object.Deleting():
			leaving = append(leaving, object)
		case pod.Annotations[doNotDisrupt] == "true" && drainer == Karpenter:
			causes = append(causes, Cause{
				Reason: api.WaitingForDrain, Culprit: objectCulprit(object), On: object, Owner: Owner{State: OwnerWaiting},
				Summary: fmt.Sprintf("Karpenter will not evict %s, which is annotated %s", object.Located(), doNotDisrupt),
				Edges:   []api.Edge{seen(c.object.End(), object.End())},
				Steps: []api.Step{
					c.objectCase(object).step(catalogue.AskPodOwner, api.StepParams{catalogue.Pod: pod.Name}),
					c.objectCase(object).step(catalogue.AllowDisruption, api.StepParams{catalogue.Subject: doNotDisrupt + "-"}),
				},
			})
		default:
			causes = append(causes, c.keptByBudget(object)...)
		}
	}
	if len(leaving) > 0 {
		causes = append(causes, waitFor(api.WaitingForDrain, "The drain waits for "+references(leaving), c.follow(leaving...)))
	}
	detaching := values.Filter(c.Objects(cluster.Attachments, ""), func(o cluster.Object) bool {
		return o.Deleting() && values.OrZero(cluster.As[storagev1.VolumeAttachment](o)).Spec.NodeName == node
	})
	if len(detaching) > 0 {
		causes = append(causes, waitFor(api.WaitingForDrain, "The node's volumes have to be detached first", c.follow(detaching...)))
	}
	return causes
}

func (c objectCase) keptByBudget(object cluster.Object) []Cause {
	pod := cluster.As[corev1.Pod](object)
	_, why, steps := c.budgets().refusal(pod)
	if why == "" {
		return nil
	}
	budget, _ := c.Object(cluster.Budgets, pod.Namespace, c.budgets().governing(pod)[0].Name)
	return []Cause{{
		Reason: api.WaitingForDrain, Culprit: objectCulprit(budget), On: budget, Owner: Owner{State: OwnerWaiting},
		Summary: "The drain cannot evict " + object.Reference() + ". " + why,
		Edges:   []api.Edge{seen(c.object.End(), object.End()), seen(object.End(), budget.End())}, Steps: steps,
	}}
}

func (q *Inquiry) indexPodsByNode() map[string][]cluster.Object {
	byNode := map[string][]cluster.Object{}
	for _, object := range q.Objects(cluster.Pods, "") {
		if pod := cluster.As[corev1.Pod](object); pod != nil {
			byNode[pod.Spec.NodeName] = append(byNode[pod.Spec.NodeName], object)
		}
	}
	return byNode
}

func (machineRules) atStake(c objectCase) string {
	machine := values.OrZero(cluster.As[cluster.Generic](c.object))
	id := cmp.Or(machine.Spec.ProviderID, machine.Status.ProviderID, values.OrZero(cluster.As[corev1.Node](c.object)).Spec.ProviderID)
	if id == "" {
		return ""
	}
	return "Removing the finalizer leaves machine " + words.Defuse(id) + " running if it still exists, with its pods and its bill"
}
