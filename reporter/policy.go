package reporter

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
)

// Pass is what one look at the node has given.
type Pass struct {
	// Findings has one entry for each pod that is being deleted, blocked or not.
	Findings []api.Finding
	// Provisional marks overdue pods that got only a quick look. The last thorough one knew more.
	Provisional map[types.UID]bool
	// Unsettled marks pods whose evidence is in flux: a daemon is restarting, or their cause has just gone.
	Unsettled map[types.UID]bool
	// Runtime is what the container runtime answered, or nil.
	Runtime *evidence.Runtime
	// MissedAPIServer says that the evidence was gathered without the API server, which may have come back since.
	MissedAPIServer bool

	// The rest is for the NodeReport. ObservedAt is when the pass began, on the API server's clock; zero means now.
	ObservedAt  time.Time
	Layout      evidence.Layout
	NodeProblem string
	// KubeletAway has the report renewed every api.RenewEvery while pods are stuck.
	KubeletAway bool
	// LookRequest is the token that the pass answers, if it was made on request.
	LookRequest string
	Forecast    api.Forecast
}

// Publish reports those findings of a pass that should replace what was last said, and closes those about leftovers
// that have gone. It returns whether any finding has changed.
func (r *Reporter) Publish(pass Pass) (changed bool) {
	present, outliving, away := map[types.UID]bool{}, 0, pass.MissedAPIServer || r.away()
	for _, f := range pass.Findings {
		present[f.UID] = true
		if f.Reason == api.ContainersOutlivePod && pass.Runtime.Answers() {
			outliving += len(pass.Runtime.Pods[f.UID].Running())
		}
		if r.replacesLast(f, pass) && r.report(f, away) {
			changed = true
		}
	}
	r.Retain(func(uid types.UID) bool { return present[uid] || pass.Unsettled[uid] })
	if pass.Runtime.Answers() {
		r.Outliving(outliving)
	}
	r.recordPass(pass, away)
	return changed
}

func (r *Reporter) replacesLast(f api.Finding, pass Pass) bool {
	goneDuringPass := !objectGone(f) && r.options.Cached != nil && r.cached(f.UID) == nil
	switch {
	case pass.Provisional[f.UID], goneDuringPass:
		return false
	case pass.Unsettled[f.UID] && r.Blocked(f.UID):
		// What was last said stands, unless something was seen that makes a force delete unsafe. While the runtime
		// restarts, every container that was last reported running would count as that.
		return f.Blocked() && f.ForceDelete == api.Unsafe && pass.Runtime.Answers()
	}
	return true
}

// objectGone reports whether a finding is about what a pod has left on the node.
func objectGone(f api.Finding) bool { return catalogue.Lookup(f.Reason).ObjectGone }

// longestSpread is the time over which a fleet writes what it found during an outage.
const longestSpread = time.Minute

// away reports whether the API server is away at this moment. For the time that a pass took, see MissedAPIServer.
func (r *Reporter) away() bool { return r.options.Reached != nil && !r.options.Reached() }

// hold keeps a finding from the cluster if it was made while the API server was
// away. By the time that it could be written it would be out of date, if only
// in its verdict, so the next finding is written instead. For that one, hold
// returns the time over which to spread the writes. The caller has the lock.
func (r *Reporter) hold(f api.Finding, away bool) (spread time.Duration) {
	since, held := r.heldSince[f.UID]
	// A warning against a force delete rests on the node, and is worth trying.
	urgent := fingerprintOf(f).verdict == api.Unsafe && f.Reason != api.APIServerUnreachable
	withhold := away && !urgent
	switch {
	case withhold && !held:
		r.heldSince[f.UID] = time.Now()
	case !withhold && held:
		delete(r.heldSince, f.UID)
		return min(time.Since(since)+time.Millisecond, longestSpread)
	}
	return 0
}

// keepsHeld reports whether a pass was too quick to replace a finding that is held. The caller has the lock.
func (r *Reporter) keepsHeld(pass Pass) bool {
	for uid := range r.heldSince {
		if pass.Provisional[uid] {
			return true
		}
	}
	return false
}

func (r *Reporter) held(uid types.UID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, held := r.heldSince[uid]
	return held
}

// rewriteEvery bounds how often one output is written for a finding that keeps changing.
const rewriteEvery = time.Minute

// fingerprint is the part of a finding whose change is worth a write. It is empty for
// a pod that is not blocked.
type fingerprint struct {
	reason  api.Reason
	verdict api.Verdict
	culprit string
}

func fingerprintOf(f api.Finding) fingerprint {
	if !f.Blocked() {
		return fingerprint{}
	}
	return fingerprint{f.Reason, f.ForceDelete, f.Culprit.Name}
}

// written is the last thing that an output said about a pod.
type written struct {
	fingerprint
	// at is the time of the write, and observed that of the observation behind it.
	at, observed time.Time
}

func (r *Reporter) wrote(f api.Finding) written {
	return written{fingerprintOf(f), r.options.Now(), f.ObservedAt}
}

// wait returns how long the next write has to wait. One that makes a force
// delete look worse, or that is the first, never does.
func (w written) wait(f api.Finding, now time.Time) time.Duration {
	next, pause := fingerprintOf(f), rewriteEvery
	switch {
	case w.at.IsZero(), next.graverThan(w.fingerprint), contradicts(f, w.verdict):
		return 0
	case next == w.fingerprint && !observedSince(w.observed, f.ObservedAt, now):
		return rewriteEvery // a word that nothing confirms must be left to grow stale
	case next == w.fingerprint:
		pause = api.RefreshEvery
	}
	return remaining(w.at, pause, now)
}

// observedSince reports whether there is a newer observation than the one that was written. One that was dated by a
// clock that ran ahead does not count.
func observedSince(written, observed, now time.Time) bool {
	// A condition's times are stored in whole seconds.
	return observed.Truncate(time.Second).After(written) || written.After(now)
}

// remaining returns what is left of a pause. The cap is for a start that was written by a clock that ran ahead.
func remaining(start time.Time, pause time.Duration, now time.Time) time.Duration {
	return min(max(start.Add(pause).Sub(now), 0), pause)
}

func (g fingerprint) graverThan(other fingerprint) bool {
	if g.verdict == "" || other.verdict == "" {
		return g.verdict == api.Unsafe
	}
	return g.verdict.GraverThan(other.verdict)
}
