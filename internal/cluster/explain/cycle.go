package explain

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
)

// cycle stands for the first of some objects, where the last is found to wait for it. Each waits for the next.
func (q *Inquiry) cycle(objects []cluster.Object) Result {
	first := q.objectCase(objects[0])
	var names []string
	for _, object := range append(slices.Clone(objects[1:]), objects[0]) {
		names = append(names, object.Reference())
	}
	cause := Cause{
		Reason: api.DeletionCycle, Culprit: objectCulprit(first.object), Steps: []api.Step{first.step(catalogue.BreakCycle, nil)},
		Summary: fmt.Sprintf("A cycle, in which none can go first: %s waits for %s",
			first.object.Reference(), strings.Join(names, ", which waits for ")),
	}
	for i, owner := range objects {
		dependent := objects[(i+1)%len(objects)]
		blocking := slices.IndexFunc(dependent.Owners, func(o metav1.OwnerReference) bool { return o.UID == owner.UID && blocks(o) })
		if blocking >= 0 && hasFinalizer(owner, metav1.FinalizerDeleteDependents) {
			path := fmt.Sprint("/metadata/ownerReferences/", blocking)
			uid, _ := json.Marshal(owner.UID) // a string always encodes
			patch := fmt.Sprintf(`[{"op":"test","path":"%s/uid","value":%s},{"op":"replace","path":"%[1]s/blockOwnerDeletion","value":false}]`,
				path, uid)
			c := q.objectCase(dependent)
			cause.Steps = []api.Step{c.step(catalogue.ShowCycle, nil), c.step(catalogue.UnblockOwner, api.StepParams{catalogue.Patch: patch})}
			break
		}
	}
	result := resultFrom(first.object, []Cause{cause})
	result.link(first.object)
	return result
}
