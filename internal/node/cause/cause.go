package cause

import (
	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
)

// Cause is a rule's answer.
type Cause struct {
	Reason  api.Reason
	Summary string
	// Symptom replaces the summary after a root cause, if the summary says that no cause was found.
	Symptom string
	Culprit api.Culprit
	Facts   []string
	// Root is the kind of root cause, if one was found. WaitsOn is the path from the pod to it.
	Root    catalogue.RootKind
	WaitsOn []api.Edge
	// HeldBy is the reason why a deleted pod's resources are still on the node, if that is known.
	HeldBy api.Reason
	// Error is the full text of the error that the summary quotes.
	Error string
	// Volume is the one that the pod waits for, if it waits for one.
	Volume teardown.Volume
	// Params fills in the reason's steps. A step whose value is left out does not apply.
	Params api.StepParams
	// Conclusive marks evidence of a fault in this pod. Without it, the pod may only be queued on a slow node.
	Conclusive bool
	// SeenUnderLoad marks evidence that overload also produces: calls to runc and CNI are then slow, or fail.
	SeenUnderLoad bool
	// ShimMayBeSilent marks conclusive evidence that an unresponsive shim also produces, so the shim should still be queried.
	ShimMayBeSilent bool
}

// Fault is a cause that blocks every pod on the node.
type Fault struct {
	Cause
	teardown.Onset
	// kubeletWorks marks a fault during which the kubelet may still tear pods down, since that needs no API server.
	kubeletWorks bool
}

// Blocks reports whether a pod is blocked by the node's fault rather than by its own cause.
func (f *Fault) Blocks(pod *teardown.Pod, own Cause) bool {
	switch {
	case f == nil:
		return false
	case pod.Stage == api.StageFinalizers:
		return f.Kind == evidence.FaultAPIServer && !own.Conclusive
	case f.Kind == evidence.FaultRuntime:
		return !own.Conclusive || pod.Stage.Before(api.StageDevices)
	case f.kubeletWorks:
		return !own.Conclusive
	}
	return true
}

// Pod is the input of a rule.
type Pod struct {
	*teardown.Pod
	// NodeFault is nil if the node as a whole has none.
	NodeFault *Fault
	// Overloaded says that the runtime has recently timed out or been short of CPU.
	Overloaded bool
	// Backlog counts the pods in the runtime's backlog, if this one waits in it.
	Backlog int
}

// kubeletHealthy needs positive evidence: a process, and a heartbeat.
func (p Pod) kubeletHealthy() bool {
	return p.Daemons.Kubelet != nil && p.LeaseFresh() && p.NodeFault == nil
}

// takesTooLong reports whether a call that should take milliseconds is still running. The limit is less than
// --stuck-after because such a call begins only after the pod's clock has started.
func (p Pod) takesTooLong(call evidence.Thread) bool {
	return !call.Started.IsZero() && p.Now.Sub(call.Started) >= p.StuckAfter*2/3
}
