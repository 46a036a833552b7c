package reporter

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/telemetry"
)

// Pass is the result of one scan of the node.
type Pass struct {
	// Findings has one entry for each pod that is being deleted, blocked or not.
	Findings []api.Finding
	// Provisional marks overdue pods that got only a quick sample. Their last thorough finding is kept.
	Provisional map[types.UID]bool
	// Unsettled marks pods whose evidence is changing: a daemon is restarting, or their cause has just disappeared.
	Unsettled map[types.UID]bool
	// Runtime is the container runtime's response, or nil.
	Runtime *evidence.Runtime
	// MissedAPIServer is set if the API server was unreachable during the scan. It may have recovered since.
	MissedAPIServer bool

	// The rest is for the NodeReport. ObservedAt is when the pass began, on the API server's clock; zero means now.
	ObservedAt  time.Time
	Layout      evidence.Layout
	NodeProblem string
	// KubeletAway causes the report to be renewed every api.RenewEvery while pods are stuck.
	KubeletAway bool
	// LookRequest is the token of the refresh request that the pass answers, if any.
	LookRequest string
	Forecast    api.Forecast
}

// Publish reports the findings of a pass that should replace the previous ones, and resolves findings about leftovers that
// are gone. It returns whether any finding has changed.
func (r *Reporter) Publish(pass Pass) (changed bool) {
	present, outliving, outage := map[types.UID]bool{}, 0, pass.MissedAPIServer || r.apiUnreachable()
	for _, f := range pass.Findings {
		present[f.UID] = true
		if f.Reason == api.ContainersOutlivePod && pass.Runtime.Answers() {
			outliving += len(pass.Runtime.Pods[f.UID].Running())
		}
		if r.replacesPrevious(f, pass) && r.report(f, outage) {
			changed = true
		}
	}
	r.Retain(func(uid types.UID) bool { return present[uid] || pass.Unsettled[uid] })
	if pass.Runtime.Answers() {
		r.Outliving(outliving)
	}
	r.recordPass(pass, outage)
	return changed
}

func (r *Reporter) replacesPrevious(f api.Finding, pass Pass) bool {
	goneDuringPass := !objectGone(f) && r.options.Cached != nil && r.cached(f.UID) == nil
	switch {
	case pass.Provisional[f.UID], goneDuringPass:
		return false
	case pass.Unsettled[f.UID] && r.Blocked(f.UID):
		// Keep the previous finding, unless new evidence makes a force delete unsafe. That needs a response from the
		// runtime: while it restarts, every container that was last reported as running would count.
		return f.Blocked() && f.ForceDelete == api.Unsafe && pass.Runtime.Answers()
	}
	return true
}

// objectGone reports whether a finding is about what a deleted pod left on the node.
func objectGone(f api.Finding) bool { return catalogue.Lookup(f.Reason).ObjectGone }

// maxSpread is the period over which agents spread out their writes after an outage.
const maxSpread = time.Minute

// apiUnreachable reports whether the API server is unreachable now. For the duration of a pass, see MissedAPIServer.
func (r *Reporter) apiUnreachable() bool { return r.options.Reached != nil && !r.options.Reached() }

// withhold keeps a finding from being written if it was made while the API server was unreachable. It would be out of date
// by the time it could be written, so the next finding is written instead. For that one, withhold returns the period over
// which to spread out the writes. The caller holds the lock.
func (r *Reporter) withhold(f api.Finding, outage bool) (spread time.Duration) {
	since, held := r.withheldSince[f.UID]
	// An unsafe verdict is based on the node alone, so the write is worth trying.
	urgent := telemetry.FingerprintOf(f).Verdict == api.Unsafe && f.Reason != api.APIServerUnreachable
	skip := outage && !urgent
	switch {
	case skip && !held:
		r.withheldSince[f.UID] = time.Now()
	case !skip && held:
		delete(r.withheldSince, f.UID)
		return min(time.Since(since)+time.Millisecond, maxSpread)
	}
	return 0
}

// keepsWithheld reports whether a pass has only a quick sample for a withheld finding. The caller holds the lock.
func (r *Reporter) keepsWithheld(pass Pass) bool {
	for uid := range r.withheldSince {
		if pass.Provisional[uid] {
			return true
		}
	}
	return false
}

func (r *Reporter) withheld(uid types.UID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, held := r.withheldSince[uid]
	return held
}

// rewriteEvery bounds how often one output is written for a finding that keeps changing.
const rewriteEvery = time.Minute

// written is what an output last wrote for a pod.
type written struct {
	telemetry.Fingerprint
	// at is the time of the write, and observed that of the observation behind it.
	at, observed time.Time
}

func (r *Reporter) wrote(f api.Finding) written {
	return written{telemetry.FingerprintOf(f), r.options.Now(), f.ObservedAt}
}

// wait returns the delay before the next write. The first write, and one with a more severe verdict, have none.
func (w written) wait(f api.Finding, now time.Time) time.Duration {
	next, pause := telemetry.FingerprintOf(f), rewriteEvery
	switch {
	case w.at.IsZero(), next.MoreSevereThan(w.Fingerprint), contradicts(f, w.Verdict):
		return 0
	case next == w.Fingerprint && !observedSince(w.observed, f.ObservedAt, now):
		return rewriteEvery // without a new observation, the record must be allowed to go stale
	case next == w.Fingerprint:
		pause = api.RefreshEvery
	}
	return remaining(w.at, pause, now)
}

// observedSince reports whether there is a newer observation than the one that was written. A written time in the future
// came from a fast clock, and is ignored.
func observedSince(written, observed, now time.Time) bool {
	// A condition's times are stored in whole seconds.
	return observed.Truncate(time.Second).After(written) || written.After(now)
}

// remaining returns what is left of a delay. The cap handles a start time that came from a fast clock.
func remaining(start time.Time, pause time.Duration, now time.Time) time.Duration {
	return min(max(start.Add(pause).Sub(now), 0), pause)
}
