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
	// Symptom replaces the summary beneath a root cause, where that would say that none was found.
	Symptom string
	Culprit api.Culprit
	Facts   []string
	// Root is the kind of cause that was found beneath the reason, if one was, and WaitsOn the way down to it.
	Root    catalogue.RootKind
	WaitsOn []api.Edge
	// HeldBy is the reason for which something has outlived its pod, if that is known.
	HeldBy api.Reason
	// Error is the whole of the error that the summary quotes from.
	Error string
	// Volume is the one that the pod waits for, if it waits for one.
	Volume teardown.Volume
	// Params fills in the reason's steps. A step whose value is left out does not apply.
	Params api.StepParams
	// Conclusive marks a sign of a fault of the pod's own. Without one, the same
	// state may only mean that the pod waits its turn on a slow node.
	Conclusive bool
	// SeenUnderLoad marks a sign that an overloaded node gives too: calls to runc and CNI then take long, or fail.
	SeenUnderLoad bool
	// ShimMayBeSilent marks a conclusive sign that a silent shim would give too, so that the shim is still worth asking.
	ShimMayBeSilent bool
}

// Fault is a cause that holds every pod on the node.
type Fault struct {
	Cause
	teardown.Onset
	// kubeletWorks marks a fault that may leave the kubelet doing its part on the node, which needs no API server.
	kubeletWorks bool
}

// Holds reports whether the fault, rather than its own cause, is what a pod waits for.
func (f *Fault) Holds(pod *teardown.Pod, own Cause) bool {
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

// Pod is what a rule may ask about.
type Pod struct {
	*teardown.Pod
	// NodeFault is nil if the node as a whole has none.
	NodeFault *Fault
	// Overloaded says that the runtime has lately timed out or queued for a CPU.
	Overloaded bool
}

// kubeletHealthy needs positive evidence: a process, and a heartbeat.
func (p Pod) kubeletHealthy() bool {
	return p.Daemons.Kubelet != nil && p.LeaseFresh() && p.NodeFault == nil
}

// overstays reports whether a call that should be over in moments has lasted long. The limit is less than
// --stuck-after because such a call begins only after the pod's clock has started.
func (p Pod) overstays(call evidence.Thread) bool {
	return !call.Started.IsZero() && p.Now.Sub(call.Started) >= p.StuckAfter*2/3
}
