package agent

import (
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pastgrace/pastgrace/internal/diagnosis"
)

const (
	// idleEvery is how often sources are probed, and outlivers sought, with no pod terminating.
	idleEvery = 5 * time.Minute
	// briskEvery is how often the node is sampled while a pod's clock runs.
	briskEvery = 3 * time.Second
	// Pods can stay stuck for weeks, so the pauses grow with the time since the last change, to these.
	slowestQuick    = 30 * time.Second
	slowestThorough = time.Minute
)

// schedule decides when to look, and how closely.
type schedule struct {
	brisk time.Duration
	// changed is when something about an overdue pod last changed.
	changed      time.Time
	lastThorough time.Time
	// due is when a clock that only a thorough sample shows runs out.
	due time.Time
	// deferred says that the last pass waited for a second sample.
	deferred bool
}

// state is what a pass leaves to wait for.
type state struct {
	// first says that overdue pods lack a second sample.
	first bool
	// busy says that there are pods to follow, and waiting that some are not overdue yet.
	busy, waiting bool
	due           time.Time
}

func newSchedule(stuckAfter time.Duration) schedule {
	return schedule{brisk: min(briskEvery, max(stuckAfter/3, 100*time.Millisecond))}
}

// comparable reports whether two samples belong to one unbroken series.
func (s *schedule) comparable(earlier, current diagnosis.Sample) bool {
	return len(earlier.Pods) > 0 && current.Time.Sub(earlier.Time) < idleEvery
}

func (s *schedule) investigated(at, due time.Time) { s.lastThorough, s.due = at, due }

func (s *schedule) thoroughDue(now time.Time) bool {
	pause := min(max(now.Sub(s.changed)/2, s.brisk), slowestThorough)
	return now.Sub(s.lastThorough) >= pause || !s.due.IsZero() && !now.Before(s.due)
}

func (s *schedule) next(now time.Time, after state) time.Time {
	s.deferred = after.first
	gap := s.brisk / 3 // the least that tells a stuck thread from a waiting one
	switch {
	case !after.busy:
		return now.Add(wait.Jitter(idleEvery, 0.2))
	case after.first:
		return now.Add(gap)
	}
	pause := s.brisk
	if !after.waiting {
		pause = min(max(now.Sub(s.changed)/4, s.brisk), slowestQuick)
	}
	for _, due := range []time.Time{after.due, s.due} {
		if !due.IsZero() {
			pause = min(pause, max(due.Sub(now), gap))
		}
	}
	return now.Add(pause)
}
