package graph

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/values"
)

// breakCycle turns the branches that lead around a cycle into one root cause. members is a strongly connected component.
func breakCycle(members []*Node) {
	inCycle := func(n *Node) bool { return !n.complete }
	var cycle *cause.Cause
	for _, member := range members {
		for _, branch := range member.Branches {
			next := values.OrZero(values.Find(branch.Beneath, inCycle))
			if next == nil {
				continue
			}
			if cycle == nil {
				cycle = describeCycle(members)
			}
			finalizer, summary := branch.Finalizer, branch.Summary
			// With no WaitsOn, the other members take no part in the finding. They stay Beneath it, to be listed.
			branch.Cause = *cycle
			branch.Finalizer, branch.Edges = finalizer, []api.Edge{cause.Seen(member.Object.End(), next.Object.End(), summary)}
		}
	}
}

func describeCycle(members []*Node) *cause.Cause {
	objects := values.Map(members, func(n *Node) cluster.Object { return n.Object })
	slices.SortFunc(objects, func(a, b cluster.Object) int { return cmp.Compare(a.Located(), b.Located()) })
	c := cause.BlockedBy(api.DeletionCycle, objects[0],
		"These objects wait for each other in a cycle, so none can be deleted first: "+cluster.Names(objects), cause.Step(objects[0], catalogue.BreakCycle))
	foreground := sets.New[types.UID]()
	for _, object := range objects {
		if object.HasFinalizer(metav1.FinalizerDeleteDependents) {
			foreground.Insert(object.UID)
		}
	}
	for _, dependent := range objects {
		i := slices.IndexFunc(dependent.Owners, func(o metav1.OwnerReference) bool {
			return foreground.Has(o.UID) && ptr.Deref(o.BlockOwnerDeletion, false)
		})
		if i < 0 {
			continue
		}
		uid, _ := json.Marshal(dependent.Owners[i].UID) // a string always encodes
		patch := fmt.Sprintf(`[{"op":"test","path":"/metadata/ownerReferences/%d/uid","value":%s},`+
			`{"op":"replace","path":"/metadata/ownerReferences/%[1]d/blockOwnerDeletion","value":false}]`, i, uid)
		c.Steps = []api.Step{cause.Step(dependent, catalogue.ShowCycle), cause.Step(dependent, catalogue.UnblockOwner, api.StepParams{catalogue.Patch: patch})}
		break
	}
	return &c
}
