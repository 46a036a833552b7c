package cause

import (
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/text"
)

// OrphanedContainers explains containers whose pod's object is gone, and is nil if there are none. The kubelet's
// HandlePodCleanups kills such containers, but not while their worker is still in a stop with a longer grace period.
func OrphanedContainers(p Pod, own Cause) *Cause {
	live := p.LiveContainers()
	if !p.Runtime.FromAPI || len(live) == 0 {
		return nil
	}
	names := text.List(live, func(c evidence.Container) string { return c.Name })
	found := &Cause{
		Reason:     api.ContainersOutlivePod,
		Culprit:    api.Culprit{Kind: api.CulpritContainer, Name: names},
		Summary:    "The pod was removed from the API, but its containers are still running: " + names,
		Params:     p.containerParams(live[0]),
		Conclusive: true,
	}
	if p.NodeFault != nil {
		found.Summary += ". " + p.NodeFault.Summary
	} else if own.Conclusive {
		found.Summary += ". " + own.Summary
	}
	return found
}

// Leftovers explains whatever else a pod without an object has on the node, and is nil if nothing was seen. The
// kubelet continues the teardown after a force delete, so what blocked the pod now blocks their removal.
func Leftovers(p Pod, own Cause) *Cause {
	remains := p.Remains()
	if len(remains) == 0 {
		return nil
	}
	found := &Cause{Reason: api.ResourcesOutlivePod, Summary: "The pod was removed from the API, but the node still has " + strings.Join(remains, ", ")}
	if p.NodeFault.Blocks(p.Pod, own) {
		own = WithRootCause(p, p.NodeFault.Cause)
		own.Conclusive = true
	}
	if own.Conclusive && catalogue.Lookup(own.Reason).OnNode() {
		found.Summary += ". " + own.Summary
		found.HeldBy, found.Root, found.Conclusive = own.Reason, own.Root, true
		found.Culprit, found.WaitsOn, found.Facts, found.Params = own.Culprit, own.WaitsOn, own.Facts, own.Params
	} else if survivor := p.Survivor(); survivor != nil {
		found.Summary += ": " + survivor.WithOwner()
		found.Culprit, found.Conclusive = processCulprit(*survivor), true
	}
	found.Params = merged(found.Params, p.leftoverParams())
	return found
}

func (p Pod) leftoverParams() api.StepParams {
	params := api.StepParams{}
	if sandboxes := p.OpenSandboxes(); len(sandboxes) > 0 {
		params[catalogue.SandboxID] = sandboxes[0].ID.Short()
	}
	// While anything of the pod runs or writes, detaching a mount would only hide that.
	if p.Stage == api.StageVolumes && p.Survivor() == nil && len(p.Workload()) == 0 {
		if volume, _, _ := p.blockingVolume(); volume.Mount != nil {
			params[catalogue.LeftoverMount] = volume.Mount.Path
		}
	}
	return params
}
