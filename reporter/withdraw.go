package reporter

import (
	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/message"
)

// Withdraw takes a finding from a quick sample. If it is unsafe, it replaces a reassuring verdict about its pod on every
// output at once. The diagnosis stays, since the thorough sample behind it knew more.
func (r *Reporter) Withdraw(quick api.Finding) {
	r.mu.Lock()
	last := r.findings[quick.UID]
	if inherited, exists := r.node.inherited[quick.UID]; exists && r.stuckSince[quick.UID].IsZero() {
		last = inherited
	}
	if moving := r.node.moving[quick.UID]; contradicts(quick, moving.ForceDelete) {
		r.node.moving[quick.UID] = withVerdictOf(quick, moving)
	}
	r.mu.Unlock()

	switch stuck := last.UID != "" && last.Blocked(); {
	case stuck && contradicts(quick, last.ForceDelete):
		r.Report(withVerdictOf(quick, last))
	case !stuck && contradicts(quick, r.cached(quick.UID).verdict()):
		// The condition is an earlier agent's, or its turn to False is waiting for rewriteEvery.
		r.Report(quick)
		r.enqueue(quick.UID, 0)
	}
	r.enqueueReport()
}

// contradicts reports whether a finding shows a reassuring verdict to be wrong.
func contradicts(f api.Finding, earlier api.Verdict) bool {
	return f.ForceDelete == api.Unsafe && earlier.Reassures()
}

// withVerdictOf also drops the earlier steps, since some, such as removing a finalizer, are offered only on a clean node.
func withVerdictOf(quick, earlier api.Finding) api.Finding {
	earlier.ForceDelete, earlier.Safety, earlier.ObservedAt, earlier.NextSteps = quick.ForceDelete, quick.Safety, quick.ObservedAt, nil
	if quick.Reason == earlier.Reason {
		earlier.NextSteps = quick.NextSteps
	}
	return earlier
}

// verdict is the one in the pod's condition, or empty.
func (p *Pod) verdict() api.Verdict {
	if !p.saysBlocked() {
		return ""
	}
	said, _ := message.Parse(p.Condition.Message)
	return said.Verdict
}
