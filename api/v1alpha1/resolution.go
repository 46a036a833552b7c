package v1alpha1

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// ResolutionsKept is how many resolved findings a NodeReport keeps.
const ResolutionsKept = 10

// Resolution records a pod that was stuck, and no longer is.
type Resolution struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
	Workload  Workload  `json:"workload,omitzero"`
	// Reason, Summary and Culprit are those of the root cause, and not of the last symptom.
	Reason  Reason  `json:"reason"`
	Summary string  `json:"summary"`
	Culprit Culprit `json:"culprit,omitzero"`
	// ForceDelete is the last verdict before the resolution.
	ForceDelete Verdict `json:"forceDelete,omitempty"`
	Outcome     Outcome `json:"outcome"`
	// Since is when the pod became stuck.
	Since      time.Time `json:"since"`
	ResolvedAt time.Time `json:"resolvedAt"`
}

// Outcome is how an object stopped being stuck.
type Outcome string

// The outcomes.
const (
	OutcomeDeleted Outcome = "deleted"
	OutcomeForced  Outcome = "forced"
	OutcomeResumed Outcome = "resumed"
	OutcomeStopped Outcome = "stopped"
	OutcomeCleared Outcome = "cleared"
	// OutcomeHandedOver is logged by the watcher for a pod that its node's agent now reports.
	OutcomeHandedOver Outcome = "handedOver"
)
