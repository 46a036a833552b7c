package v1alpha1

// Replacement is the pod that replaces a stuck pod. Only the kubectl plugin sets it, because an agent sees one node.
type Replacement struct {
	State ReplacementState `json:"state"`
	// Pod and Node are empty while the replacement has not been created or scheduled.
	Pod     string `json:"pod,omitempty"`
	Node    string `json:"node,omitempty"`
	Summary string `json:"summary"`
}

// ReplacementState says whether a replacement waits for the stuck pod, or is already running alongside it.
type ReplacementState string

// The states of a replacement.
const (
	ReplacementWaiting ReplacementState = "waiting"
	ReplacementRunning ReplacementState = "running"
)
