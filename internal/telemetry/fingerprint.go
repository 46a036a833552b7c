package telemetry

import api "github.com/pastgrace/pastgrace/api/v1alpha1"

// Fingerprint is the part of a finding whose change is worth a write or a log record. The rest has ages, which change all
// the time. It is empty for an object that is not blocked.
type Fingerprint struct {
	Reason  api.Reason
	Verdict api.Verdict
	Culprit string
}

// FingerprintOf returns the fingerprint of a finding.
func FingerprintOf(f api.Finding) Fingerprint {
	if !f.Blocked() {
		return Fingerprint{}
	}
	return Fingerprint{f.Reason, f.ForceDelete, f.Culprit.Name}
}

// MoreSevereThan compares the verdicts. Beside a missing verdict, only unsafe is more severe.
func (f Fingerprint) MoreSevereThan(other Fingerprint) bool {
	if f.Verdict == "" || other.Verdict == "" {
		return f.Verdict == api.Unsafe
	}
	return f.Verdict.GraverThan(other.Verdict)
}
