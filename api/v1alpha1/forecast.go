package v1alpha1

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Forecast describes the problems that running pods would have if they were deleted. Only a refresh produces one.
type Forecast struct {
	// ObservedAt is when the pods were scanned, on the API server's clock.
	ObservedAt time.Time `json:"observedAt,omitzero"`
	// Hazards lists what would block a pod if it were deleted now.
	Hazards []Hazard `json:"hazards,omitempty"`
	// Unseen lists the sources that could not be read for this.
	Unseen []Unseen `json:"unseen,omitempty"`
}

// Hazard is one thing that would block the teardown of some running pods.
type Hazard struct {
	// Reason is the reason that the pods' findings would have.
	Reason Reason `json:"reason"`
	// Summary is a human-readable description of the problem.
	Summary string  `json:"summary"`
	Culprit Culprit `json:"culprit,omitzero"`
	// Certain is false if a slow disk or a short-lived process could cause the same symptom.
	Certain bool `json:"certain,omitempty"`
	// Pods holds the UIDs of the pods. It is empty for a fault of the whole node.
	Pods []types.UID `json:"pods,omitempty"`
	// NextSteps use the first pod as an example.
	NextSteps []Step `json:"nextSteps,omitempty"`
}
