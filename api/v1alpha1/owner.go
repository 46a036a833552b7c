package v1alpha1

// FinalizerOwner is the controller that should remove a finalizer.
type FinalizerOwner struct {
	Finalizer string     `json:"finalizer"`
	State     OwnerState `json:"state"`
	// Basis says how the owner is known, and Grounds gives the evidence.
	Basis    Basis  `json:"basis"`
	Grounds  string `json:"grounds"`
	Workload End    `json:"workload,omitzero"`
}

// OwnerState is the state of a finalizer's owner. There is none for "gone", since no search can prove that.
type OwnerState string

// The states.
const (
	// OwnerWaiting keeps the finalizer on purpose.
	OwnerWaiting OwnerState = "waiting"
	OwnerFailing OwnerState = "failing"
	OwnerRunning OwnerState = "running"
	OwnerDown    OwnerState = "down"
	// OwnerExternal is in the control plane or at a cloud provider.
	OwnerExternal OwnerState = "external"
	OwnerNotFound OwnerState = "notFound"
	OwnerUnknown  OwnerState = "unknown"
)
