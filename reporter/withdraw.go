package reporter

import (
	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/message"
)

// Withdraw takes a finding from a quick sample. If its verdict is unsafe, it immediately replaces a safe, leaky or
// ineffective verdict for that pod on every output. The diagnosis is kept, because it came from a thorough sample.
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
		// The condition is from a previous agent, or its change to False is waiting for rewriteEvery.
		r.Report(quick)
		r.enqueue(quick.UID, 0)
	}
	r.enqueueReport()
}

// contradicts reports whether a finding shows that an earlier safe, leaky or ineffective verdict is wrong.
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

// verdict returns the verdict in the pod's condition, or "".
func (p *Pod) verdict() api.Verdict {
	if !p.hasBlockedCondition() {
		return ""
	}
	parsed, _ := message.Parse(p.Condition.Message)
	return parsed.Verdict
}
