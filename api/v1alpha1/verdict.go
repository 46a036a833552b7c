package v1alpha1

import "slices"

// Verdict says what a force delete would do.
type Verdict string

// The verdicts, in the order in which they take precedence.
const (
	Unsafe      Verdict = "unsafe"
	Unknown     Verdict = "unknown"
	Ineffective Verdict = "ineffective"
	Leaky       Verdict = "leaky"
	Safe        Verdict = "safe"
)

// Verdicts lists every verdict in order of precedence.
func Verdicts() []Verdict { return []Verdict{Unsafe, Unknown, Ineffective, Leaky, Safe} }

// Meaning explains the verdict in a clause.
func (v Verdict) Meaning() string {
	return map[Verdict]string{
		Unsafe:      "the pod may still be running or writing to its volumes",
		Unknown:     "there is not enough evidence from the node",
		Ineffective: "finalizers would keep the object",
		Leaky:       "the pod has stopped, but an IP, a mount, a directory or a device would be left on the node",
		Safe:        "the node was checked, and nothing of the pod is left",
	}[v]
}

// GraverThan reports whether the verdict takes precedence over another.
func (v Verdict) GraverThan(other Verdict) bool {
	return slices.Index(Verdicts(), v) < slices.Index(Verdicts(), other)
}

// Reassures reports whether the verdict says that the pod is no longer running or writing.
func (v Verdict) Reassures() bool { return v == Ineffective || v == Leaky || v == Safe }
