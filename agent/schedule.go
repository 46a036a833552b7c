package agent

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/diagnosis"
	"github.com/pastgrace/pastgrace/internal/node/pass"
	"github.com/pastgrace/pastgrace/internal/node/timing"
	"github.com/pastgrace/pastgrace/internal/values"
)

const (
	// idleEvery is how often sources are probed, and orphaned containers sought, with no pod terminating.
	idleEvery = 5 * time.Minute
	// briskEvery is how often the node is sampled while a pod's clock runs.
	briskEvery = 3 * time.Second
	// Pods can stay stuck for weeks, so the pauses grow with the time since the last change, to these.
	slowestQuick    = 30 * time.Second
	slowestThorough = time.Minute

	// A crowd of teardowns, as in a drain, can take all of a node's CPU, and changes something in every sample. The
	// agent then rests restFactor times as long as a look has taken, so that it adds little to what they wait for.
	crowd       = timing.Crowd
	restFactor  = 15
	longestRest = 2 * time.Minute
)

// schedule decides when to look, and how closely.
type schedule struct {
	brisk time.Duration
	// changed is when something about an overdue pod last changed.
	changed      time.Time
	lastThorough time.Time
	// rested is when the rest after that look ends.
	rested time.Time
	// due is when a clock that only a thorough sample shows runs out.
	due time.Time
	// awaitsSecondSample says that the last pass was the first to see some pods that need a thorough look.
	awaitsSecondSample bool
	// quickResults is what the last quick sample made of the overdue pods.
	quickResults map[types.UID]quickResult
}

// quickResult is enough of a finding to tell that something has changed.
type quickResult struct {
	reason  api.Reason
	stage   api.Stage
	verdict api.Verdict
	// reached is here because findings are held back while the API server is away.
	reached bool
}

func newSchedule(stuckAfter time.Duration) schedule {
	return schedule{brisk: min(briskEvery, max(stuckAfter/3, 100*time.Millisecond))}
}

// gap is the least time between two samples that tells a stuck thread from a waiting one.
func (s *schedule) gap() time.Duration { return s.brisk / 3 }

// plan calls for a thorough look when one is requested, when something about an overdue pod has changed, or when the
// last such look is old.
func (s *schedule) plan(seen evidence.Evidence, quick diagnosis.Report, requested bool) pass.Closeness {
	concerned := values.Filter(seen.Current.Pods, func(pod evidence.Pod) bool {
		_, overdue := quick.Overdue[pod.UID]
		return overdue || requested
	})
	// Some rules need two samples, so the first of a series decides nothing.
	if s.awaitsSecondSample = !s.sampledBefore(seen.Earlier, concerned); s.awaitsSecondSample {
		return pass.QuickOnly
	}
	now, results, changed := seen.Current.Time, quickResultsOf(quick, values.OrZero(seen.Current.API).Reached), false
	for uid, result := range results {
		before, known := s.quickResults[uid]
		changed = changed || !known || result != before
	}
	s.quickResults = results
	if changed {
		s.changed = now
	}
	switch {
	case requested:
		return pass.AllPods
	case len(results) == 0:
		s.due = time.Time{}
	case len(results) >= crowd && quick.NodeProblem == "" && now.Before(s.rested):
	case changed, s.thoroughDue(now):
		return pass.OverduePods
	}
	return pass.QuickOnly
}

// quickResultsOf has an entry for each overdue pod, also for one that has no finding yet.
func quickResultsOf(quick diagnosis.Report, reached bool) map[types.UID]quickResult {
	results := map[types.UID]quickResult{}
	for uid := range quick.Overdue {
		results[uid] = quickResult{reached: reached}
	}
	for _, f := range quick.Findings {
		if _, overdue := results[f.UID]; overdue {
			results[f.UID] = quickResult{f.Reason, f.Stage, f.ForceDelete, reached}
		}
	}
	return results
}

// sampledBefore reports whether the earlier sample has the pods. While new ones keep coming, the second sample in a
// row is good enough.
func (s *schedule) sampledBefore(earlier evidence.Sample, pods []evidence.Pod) bool {
	found := len(values.Filter(pods, func(pod evidence.Pod) bool {
		return slices.ContainsFunc(earlier.Pods, func(before evidence.Pod) bool { return before.UID == pod.UID })
	}))
	return found == len(pods) || (found > 0 && s.awaitsSecondSample)
}

func (s *schedule) thoroughDue(now time.Time) bool {
	pause := min(max(now.Sub(s.changed)/2, s.brisk), slowestThorough)
	clockRanOut := !s.due.IsZero() && !now.Before(s.due)
	return now.Sub(s.lastThorough) >= pause || clockRanOut
}

// next returns when to look again after a pass. expecting says that a departed pod may have left something.
func (s *schedule) next(sample evidence.Sample, report diagnosis.Report, expecting bool) time.Time {
	now, gap := time.Now(), s.gap()
	rest := restFactor * now.Sub(sample.Time)
	if sample.Thorough {
		s.lastThorough, s.due, s.rested = sample.Time, report.Due, now.Add(min(rest, longestRest))
	}
	switch {
	case len(sample.Pods) == 0 && !expecting:
		return now.Add(wait.Jitter(idleEvery, 0.2))
	case s.awaitsSecondSample:
		return now.Add(gap)
	}
	pause := s.brisk
	if allOverdue := len(sample.Pods) == len(report.Overdue); allOverdue {
		pause = min(max(now.Sub(s.changed)/4, s.brisk), slowestQuick)
	}
	for _, due := range []time.Time{report.Due, s.due} {
		if !due.IsZero() {
			pause = min(pause, max(due.Sub(now), gap))
		}
	}
	if len(sample.Pods) >= crowd && report.NodeProblem == "" && !sample.Thorough {
		pause = max(pause, min(rest, slowestQuick/2))
	}
	return now.Add(pause)
}
