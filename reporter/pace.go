package reporter

import (
	"slices"
	"time"

	"github.com/pastgrace/pastgrace/internal/diagnosis"
)

const rewriteEvery = time.Minute

// gist is the part of a finding whose change is worth a write. It is empty for
// a pod that is not blocked.
type gist struct {
	reason  diagnosis.Reason
	verdict diagnosis.Verdict
	culprit string
}

func gistOf(f diagnosis.Finding) gist {
	if !f.Blocked() {
		return gist{}
	}
	return gist{f.Reason, f.ForceDelete, f.Culprit.Name}
}

// written is the last thing that an output said about a pod.
type written struct {
	gist
	at time.Time
}

// wait returns how long the next write has to wait. One that makes a force
// delete look worse, or that is the first, never does.
func (w written) wait(next gist, now time.Time) time.Duration {
	pause := rewriteEvery
	switch {
	case w.at.IsZero(), next.graverThan(w.gist):
		return 0
	case next == w.gist:
		pause = diagnosis.RefreshEvery
	}
	// The cap is for a time that was written by a clock that ran ahead.
	return min(max(w.at.Add(pause).Sub(now), 0), pause)
}

func (g gist) graverThan(other gist) bool {
	if g.verdict == "" || other.verdict == "" {
		return g.verdict == diagnosis.Unsafe
	}
	return slices.Index(diagnosis.Verdicts(), g.verdict) < slices.Index(diagnosis.Verdicts(), other.verdict)
}
