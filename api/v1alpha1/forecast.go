package v1alpha1

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Forecast is what an agent has seen beneath the pods that are not being deleted. Only a requested look makes one.
type Forecast struct {
	// ObservedAt is when the pods were looked at, on the API server's clock.
	ObservedAt time.Time `json:"observedAt,omitzero"`
	// Hazards lists what would hold a pod if it were deleted now.
	Hazards []Hazard `json:"hazards,omitempty"`
	// Unseen lists the sources that could not be read for this.
	Unseen []Unseen `json:"unseen,omitempty"`
}

// Hazard is one thing that would hold up the teardown of some running pods.
type Hazard struct {
	// Reason is the one that the pods' findings would have.
	Reason Reason `json:"reason"`
	// Summary says what is wrong, for people.
	Summary string  `json:"summary"`
	Culprit Culprit `json:"culprit,omitzero"`
	// Certain is false for a sign that a slow disk or a passing process would give too.
	Certain bool `json:"certain,omitempty"`
	// Pods holds the UIDs of the pods. It is empty for a fault of the whole node.
	Pods []types.UID `json:"pods,omitempty"`
	// NextSteps take the first pod as their example.
	NextSteps []Step `json:"nextSteps,omitempty"`
}
