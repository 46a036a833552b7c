package v1alpha1

import "k8s.io/apimachinery/pkg/types"

// Edge says that one thing waits on another. A list of edges leads, depth first, from an object down to its root cause.
type Edge struct {
	From  End   `json:"from"`
	To    End   `json:"to"`
	Basis Basis `json:"basis"`
	// Facts are the evidence for the edge. The first describes the edge itself.
	Facts []string `json:"facts,omitempty"`
}

// End is an API object or, without an APIVersion, anything else that can be a [Culprit].
type End struct {
	APIVersion string    `json:"apiVersion,omitempty"`
	Kind       Kind      `json:"kind"`
	Namespace  string    `json:"namespace,omitempty"`
	Name       string    `json:"name"`
	UID        types.UID `json:"uid,omitempty"`
}

// End returns the culprit as the end of an edge.
func (c Culprit) End() End { return End{Kind: Kind(c.Kind), Name: c.Name} }

// Basis says how an edge is known.
type Basis string

// An edge was either observed directly or reported by another component.
const (
	BasisSeen     Basis = "seen"
	BasisReported Basis = "reported"
	// BasisInferred is suggested by a name, a default or a convention.
	BasisInferred Basis = "inferred"
)
