// Package diagnosis turns evidence about a node into findings about its terminating pods, by asking the packages
// cause, safety and timing in turn. It does no I/O and reads no clock, so saved evidence gives the same findings anywhere.
package diagnosis

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/node/cause"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/node/timing"
	"github.com/pastgrace/pastgrace/internal/text"
)

// Report is the diagnosis of one node.
type Report struct {
	// Findings has one entry for each pod that is being deleted, blocked or not.
	Findings []api.Finding
	// NodeProblem describes a fault of the whole node, whether or not a pod waits for it.
	NodeProblem string
	// NodeHazards holds the same fault with its fix, for a forecast.
	NodeHazards []api.Hazard
	// History goes into the next pass's evidence.
	History evidence.History
	// Due is the next time at which a clock runs out, or zero.
	Due time.Time
	// Overdue says, for each pod that may be stuck, what a thorough sample must hold.
	Overdue map[types.UID]Inquiry
	// Unsettled marks pods whose evidence is in flux: a daemon is restarting, or their cause has just gone.
	Unsettled map[types.UID]bool
	// Of the pods whose object is gone, Unclean lists those that have left something on the node, and Cleared those that
	// need no further scan. A pod that is in neither list still needs a thorough scan.
	Unclean, Cleared []types.UID
}

// Inquiry names the costliest questions, which few pods need asked.
type Inquiry struct {
	// Holders asks for a search of every process's open files.
	Holders bool
	// RuntimeLog asks for the runtime's lines of the journal, which are many.
	RuntimeLog bool
	// Shim asks for a call through the pod's shim, which may hang.
	Shim bool
}

// Diagnose explains each pod in the evidence.
func Diagnose(e evidence.Evidence) Report {
	report := Report{Overdue: map[types.UID]Inquiry{}, Unsettled: map[types.UID]bool{}}
	node := teardown.NewNode(e)
	pods, fault := node.Pods(), cause.FindFault(node)
	var onset *teardown.Onset
	if fault != nil {
		onset, report.NodeProblem = &fault.Onset, text.Clean(fault.Summary)
		hazard := newHazard(&teardown.Pod{Node: node}, fault.Cause, e.Node)
		hazard.Certain, hazard.Pods = true, nil
		report.NodeHazards = []api.Hazard{hazard}
	}
	clocks := timing.New(e, node, pods, onset)
	for _, view := range pods {
		pod := cause.Pod{Pod: view, NodeFault: fault, Overloaded: clocks.Overloaded(), Backlog: clocks.BacklogOf(view)}
		found, evaluation := evaluate(pod, clocks)
		report.add(pod, found, evaluation, e.Node)
	}
	report.History = clocks.History()
	slices.SortFunc(report.Findings, func(a, b api.Finding) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID))
	})
	return report
}

// evaluate returns what the pod waits for, and whether that makes it stuck. The cause is nil if there is nothing to say.
func evaluate(pod cause.Pod, clocks *timing.Clocks) (*cause.Cause, timing.Evaluation) {
	own := cause.Find(pod)
	if own.SeenUnderLoad && clocks.OverloadMayExplain(pod.Pod) {
		own.Conclusive = false
	}
	own = cause.WithRootCause(pod, own)
	switch pod.Object.Presence {
	case evidence.Gone:
		return evaluateGone(pod, own, clocks)
	case evidence.Unlisted:
		// It is not even known that the pod was deleted, so only a stop that has visibly begun and failed counts.
		if !own.Conclusive || !catalogue.Lookup(own.Reason).StopFailed {
			return nil, timing.Evaluation{Overdue: true}
		}
		own.Facts = append(own.Facts, "the API server could not be reached, so the pod may be restarting rather than being deleted")
		return &own, timing.Evaluation{Stuck: true, Overdue: true}
	}
	evaluation := clocks.Evaluate(pod.Pod, timing.Cause{Conclusive: own.Conclusive, BehindNodeFault: pod.NodeFault.Blocks(pod.Pod, own)})
	if evaluation.ByNodeFault {
		own = cause.WithRootCause(pod, pod.NodeFault.Cause)
		own.Facts = slices.Concat(own.Facts, pod.DaemonFacts())
	}
	return &own, evaluation
}

func evaluateGone(pod cause.Pod, own cause.Cause, clocks *timing.Clocks) (*cause.Cause, timing.Evaluation) {
	if orphaned := cause.OrphanedContainers(pod, own); orphaned != nil {
		return orphaned, clocks.EvaluateOrphan(pod.Pod)
	}
	// Another tool's containers are not the kubelet's to remove.
	if !pod.Runtime.FromAPI && len(pod.Runtime.Sandboxes) > 0 {
		return nil, timing.Evaluation{Cleared: true}
	}
	leftovers := cause.Leftovers(pod, own)
	if leftovers == nil {
		return nil, clocks.EvaluateAbsence(pod.Pod)
	}
	// While the runtime is down, the pod's processes may be running containers, so the last finding is kept.
	if !pod.Saw(api.SourceCRI) && len(pod.Cgroup.Groups) > 0 {
		return nil, timing.Evaluation{Overdue: true, Unsettled: true}
	}
	evaluation := clocks.EvaluateLeftovers(pod.Pod, timing.Cause{Conclusive: leftovers.Conclusive})
	if !evaluation.Stuck {
		return nil, evaluation
	}
	return leftovers, evaluation
}

func (r *Report) add(pod cause.Pod, found *cause.Cause, evaluation timing.Evaluation, node string) {
	uid := pod.Object.UID
	if evaluation.Overdue {
		r.Overdue[uid] = inquiry(pod.Pod, found)
	}
	if evaluation.Unsettled {
		r.Unsettled[uid] = true
	}
	if evaluation.Cleared {
		r.Cleared = append(r.Cleared, uid)
	} else if pod.Gone() && len(pod.Remains()) > 0 {
		r.Unclean = append(r.Unclean, uid)
	}
	due := evaluation.Since.Add(pod.StuckAfter)
	if soonest := r.Due.IsZero() || due.Before(r.Due); soonest && due.After(pod.Now) {
		r.Due = due
	}
	if found != nil {
		r.Findings = append(r.Findings, newFinding(pod, *found, evaluation, node))
	}
}

func inquiry(pod *teardown.Pod, found *cause.Cause) Inquiry {
	if !pod.Stage.Before(api.StageDevices) {
		return Inquiry{Holders: pod.Stage == api.StageVolumes}
	}
	sandboxDead := slices.ContainsFunc(pod.OpenSandboxes(), func(s evidence.Sandbox) bool { return pod.AwaitsTaskDelete(s.ID) })
	awaitsTaskDelete := slices.ContainsFunc(pod.RunningContainers(), pod.ProvenDead) || (pod.Stage == api.StageSandbox && sandboxDead)
	return Inquiry{
		Holders:    awaitsTaskDelete,
		RuntimeLog: awaitsTaskDelete,
		Shim:       found != nil && (!found.Conclusive || found.ShimMayBeSilent),
	}
}
