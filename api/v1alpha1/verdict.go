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
		Unsafe:      "the pod may still run, or write to its volumes",
		Unknown:     "the node could not be seen well enough",
		Ineffective: "finalizers would keep the object",
		Leaky:       "nothing of the pod runs, but an IP, a mount, a folder or a device would be left on the node",
		Safe:        "the node was seen to be clean",
	}[v]
}

// GraverThan reports whether the verdict takes precedence over another.
func (v Verdict) GraverThan(other Verdict) bool {
	return slices.Index(Verdicts(), v) < slices.Index(Verdicts(), other)
}

// Reassures reports whether the verdict claims that nothing of the pod runs or writes.
func (v Verdict) Reassures() bool { return v == Ineffective || v == Leaky || v == Safe }
