// Package cause holds what rules produce: causes, with the edges and steps that explain them.
package cause

import (
	"cmp"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
)

// Cause is one thing that keeps an object from being deleted.
type Cause struct {
	Reason  api.Reason
	Stage   api.Stage
	Culprit api.Culprit
	Summary string
	// Key is set where the reason and the culprit do not tell which causes are the same.
	Key Key
	// WaitsOn holds the terminating objects that must be deleted first. The cause blocks only if one of them is stuck.
	WaitsOn []cluster.Object
	// Basis is how it is known that the object waits for those, if that was not seen.
	Basis api.Basis
	// Fallback marks a cause that counts only if no other blocks the object.
	Fallback bool
	// Finalizer is the one that the cause keeps on the object, and Owner its controller where that matters.
	Finalizer string
	Owner     Owner
	// Edges lead from the object down to the root, depth first.
	Edges []api.Edge
	Steps []api.Step
}

// Key is equal for the causes that one fix would remove.
type Key struct {
	Reason  api.Reason
	Culprit api.Culprit
	Node    string
	// Object is the API object to act on.
	Object cluster.Ref
	// Variant is an identifier, such as a step's ID or a condition's reason.
	Variant string
}

// Identity returns the cause's Key or, if it has none, the default.
func (c Cause) Identity() Key {
	key := Key{Reason: c.Reason, Culprit: c.Culprit}
	if c.Culprit.Name == "" && len(c.Steps) > 0 {
		key.Variant = string(c.Steps[0].ID)
	}
	return cmp.Or(c.Key, key)
}

// Diagnosis is what a rule says about one object. The graph completes the Finding from the Causes.
type Diagnosis struct {
	api.Finding
	// Causes holds at least one, the most important first.
	Causes []Cause
	// Status is what kubectl prints for a pod, which need not be Terminating.
	Status string
	// Because is the detail of the check that decides a pod's verdict.
	Because string
	// LastKnown describes the diagnosis of an agent that has stopped reporting.
	LastKnown string
	// AtStake says what removing the finalizers would lose or leave behind.
	AtStake string
}

// Owner is the controller that should remove a finalizer.
type Owner struct {
	State OwnerState
	// Workload is zero unless one was found.
	Workload cluster.Object
	// Basis says how the owner is known, and Grounds gives the evidence.
	Basis   api.Basis
	Grounds string
}

// OwnerState is empty for a cause that does not concern a finalizer's owner.
type OwnerState string

// The states.
const (
	// OwnerUnknown means that the workloads could not be listed, or that the finalizer gives nothing to look for.
	OwnerUnknown OwnerState = "unknown"
	// OwnerNotFound means that no workload matches. It may still run under another name, or outside the cluster.
	OwnerNotFound OwnerState = "not found"
	// OwnerExternal may run in the control plane or at a cloud provider.
	OwnerExternal OwnerState = "external"
	// OwnerForbidden runs, and may not update the object.
	OwnerForbidden OwnerState = "without permission"
	// OwnerActive was not found either, but has shown a sign of life since the delete.
	OwnerActive       OwnerState = "active"
	OwnerScaledToZero OwnerState = "scaled to zero"
	OwnerCrashLooping OwnerState = "crash-looping"
	OwnerNotReady     OwnerState = "not ready"
	OwnerLeaderless   OwnerState = "without a leader"
	// OwnerBackingOff means that what blocked it has been fixed, or that it has only just restarted.
	OwnerBackingOff OwnerState = "backing off"
	// OwnerWaiting keeps its finalizer on purpose, and OwnerFailing reports an error.
	OwnerWaiting OwnerState = "waiting on purpose"
	OwnerFailing OwnerState = "failing"
	// OwnerRunning looks healthy, and reports nothing.
	OwnerRunning OwnerState = "running"
)

// IsDown reports whether the owner cannot do any work.
func (s OwnerState) IsDown() bool {
	return s == OwnerScaledToZero || s == OwnerCrashLooping || s == OwnerNotReady || s == OwnerLeaderless || s == OwnerForbidden
}

// ExplainsNothing reports whether the state gives no reason for the finalizer to stay.
func (s OwnerState) ExplainsNothing() bool {
	return s == OwnerRunning || s == OwnerActive || s == OwnerUnknown || s == OwnerBackingOff || s == OwnerExternal
}

// Public returns the owner as a finding has it.
func (o Owner) Public(finalizer string) api.FinalizerOwner {
	state := map[OwnerState]api.OwnerState{
		OwnerNotFound: api.OwnerNotFound, OwnerExternal: api.OwnerExternal, OwnerWaiting: api.OwnerWaiting, OwnerFailing: api.OwnerFailing,
		OwnerActive: api.OwnerRunning, OwnerBackingOff: api.OwnerRunning, OwnerRunning: api.OwnerRunning,
	}[o.State]
	if o.State.IsDown() {
		state = api.OwnerDown
	}
	public := api.FinalizerOwner{Finalizer: finalizer, State: cmp.Or(state, api.OwnerUnknown), Basis: o.Basis, Grounds: o.Grounds}
	if o.Workload.Exists() {
		public.Workload = o.Workload.End()
	}
	return public
}
