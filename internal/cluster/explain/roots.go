package explain

import (
	"cmp"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Root is a cause beneath which nothing else is stuck.
type Root struct {
	// Of is the object that has the cause.
	Of     *Result
	Cause  *Cause
	Repair Repair
}

// IsRoot reports whether the cause holds its object by itself, and not through others that are stuck.
func (c Cause) IsRoot() bool {
	return c.blocker() != api.BlockerNone && !slices.ContainsFunc(c.Beneath, Result.Blocked)
}

// Steps returns the steps that remove the root cause. A pod's are those of its finding, which weighs its safety.
func (r Root) Steps() []api.Step {
	if r.Of.Kind == api.KindPod {
		return r.Of.NextSteps
	}
	return r.Cause.Steps
}

// Repair is equal for the root causes that one repair would remove.
type Repair struct {
	Reason  api.Reason
	Culprit api.Culprit
	Node    string
	// Detail tells apart what the rest does not.
	Detail string
}

// RepairOf returns the repair for one of the result's own causes.
func (r *Result) RepairOf(cause Cause) Repair {
	switch {
	case cause.Repair != Repair{}:
		return cause.Repair
	case r.Kind == api.KindPod && cause.Finalizer == "":
		return r.podRepair()
	case cause.On.Name != "":
		return Repair{Reason: cause.Reason, Detail: cause.On.Located()}
	case cause.Culprit.Name == "":
		return Repair{Reason: cause.Reason, Detail: cause.Summary}
	}
	return Repair{Reason: cause.Reason, Culprit: cause.Culprit}
}

// partsOfAPod are the culprits of which each pod has its own, so that their names say nothing of a common cause.
var partsOfAPod = []api.CulpritKind{
	api.CulpritContainer, api.CulpritCgroup, api.CulpritHook, api.CulpritImage, api.CulpritVolume, api.CulpritPod, "",
}

func (r *Result) podRepair() Repair {
	repair := Repair{Reason: r.Reason, Culprit: api.Culprit{Kind: r.Culprit.Kind, Name: r.Culprit.Name}}
	if repair.Culprit.Kind == api.CulpritServer {
		// One server holds pods on any node, and in any stage.
		return Repair{Culprit: repair.Culprit}
	}
	switch catalogue.Lookup(r.Reason).Reach {
	case catalogue.WholeKubelet:
		// One dead kubelet, whether or not its agent has got round to every pod.
		return Repair{Node: r.Node}
	case catalogue.SameCulprit:
		return repair
	}
	if repair.Node = r.Node; slices.Contains(partsOfAPod, repair.Culprit.Kind) {
		// A condition names no culprit at all, but its step is about the root cause.
		repair.Culprit = api.Culprit{}
		if len(r.NextSteps) > 0 {
			repair.Detail = string(r.NextSteps[0].ID)
		}
	}
	return repair
}

// Reaches reports whether a repair is among those that the object waits for.
func (r *Result) Reaches(repair Repair) bool {
	return slices.ContainsFunc(r.Roots, func(root Root) bool { return root.Repair == repair })
}

// RootCause is one thing to repair, with the stuck objects behind it.
type RootCause struct {
	Root
	// Tops are those for which no other waits. Held counts them all.
	Tops []Result
	Held int
}

// RootCauses groups stuck objects by what holds them, the cause of most first. An object may stand under several.
func RootCauses(results []Result) []RootCause {
	results = stuckAmong(results)
	awaited := map[objectKey]bool{}
	for _, result := range results {
		for _, cause := range result.Causes {
			for _, beneath := range cause.Beneath {
				awaited[keyOf(beneath.Object)] = awaited[keyOf(beneath.Object)] || beneath.Reason != api.DeletionCycle
			}
		}
	}
	var causes []RootCause
	places := map[Repair]int{}
	for _, result := range results {
		for _, root := range result.Roots {
			if _, known := places[root.Repair]; !known {
				places[root.Repair], causes = len(causes), append(causes, RootCause{Root: root})
			}
			cause := &causes[places[root.Repair]]
			if cause.Held++; !awaited[keyOf(result.Object)] {
				cause.Tops = append(cause.Tops, result)
			}
		}
	}
	for i, cause := range causes {
		// The steps have to be about the first object that is shown.
		if len(cause.Tops) > 0 {
			causes[i].Root = *values.Find(cause.Tops[0].Roots, func(root Root) bool { return root.Repair == cause.Repair })
		} else {
			causes[i].Tops = []Result{*cause.Of}
		}
	}
	slices.SortStableFunc(causes, func(a, b RootCause) int { return cmp.Compare(b.Held, a.Held) })
	return causes
}
