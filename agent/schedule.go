package agent

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/diagnosis"
	"github.com/pastgrace/pastgrace/internal/node/pass"
	"github.com/pastgrace/pastgrace/internal/values"
)

const (
	// idleEvery is how often the agent probes its sources and checks for orphaned containers while no pod is terminating.
	idleEvery = 5 * time.Minute
	// defaultFastInterval is how often the node is sampled while a pod is terminating but not yet overdue.
	defaultFastInterval = 3 * time.Second
	// Pods can stay stuck for weeks, so the intervals grow with the time since the last change, up to these limits.
	maxQuickInterval    = 30 * time.Second
	maxThoroughInterval = time.Minute

	// quickPauseFactor times the CPU time of a quick pass is the least pause after it, which saves two thirds of the
	// budget for thorough passes.
	quickPauseFactor = 3 / sustainedShare
	// thoroughCostFactor times the CPU time of a quick pass is what a thorough one may take when it meets new pods.
	thoroughCostFactor = 20
	// scansKeptInReserve is how many thorough scans must still fit into the budget after one that nothing has asked for.
	scansKeptInReserve = 2
)

// schedule decides when to scan, and how thoroughly.
type schedule struct {
	fastInterval time.Duration
	// changed is when something about an overdue pod last changed.
	changed      time.Time
	lastThorough time.Time
	budget       cpuBudget
	// quickCost and thoroughCost are the CPU times of the last pass of each kind.
	quickCost, thoroughCost time.Duration
	// deferred says that a thorough scan is due, and has not fitted into the budget.
	deferred bool
	// reserved is when the budget will allow the next thorough scan, if the passes wait for that.
	reserved time.Time
	// due is the next deadline that only a thorough sample can check.
	due time.Time
	// awaitsSecondSample says that the last pass was the first to see some pods that need a thorough scan.
	awaitsSecondSample bool
	// quickResults holds the last quick sample's results for the overdue pods.
	quickResults map[types.UID]quickResult
}

// quickResult is enough of a finding to tell that something has changed.
type quickResult struct {
	reason  api.Reason
	stage   api.Stage
	verdict api.Verdict
	// reached is here because findings are withheld while the API server is unreachable.
	reached bool
}

func newSchedule(stuckAfter time.Duration) schedule {
	fastInterval := min(defaultFastInterval, max(stuckAfter/3, 100*time.Millisecond))
	// The window is a minute, unless a short --stuck-after asks for quicker answers.
	return schedule{fastInterval: fastInterval, budget: cpuBudget{window: 20 * fastInterval, used: cpuTime, charged: cpuTime()}}
}

// gap is the minimum time between two samples that distinguishes a stuck thread from a waiting one.
func (s *schedule) gap() time.Duration { return s.fastInterval / 3 }

// plan chooses a thorough scan when a refresh is requested, when an overdue pod has changed, or when the last thorough scan
// is old. Only a refresh, for which a person waits, does not wait for the budget.
func (s *schedule) plan(seen evidence.Evidence, quick diagnosis.Report, requested bool) pass.Coverage {
	relevant := values.Filter(seen.Current.Pods, func(pod evidence.Pod) bool {
		_, overdue := quick.Overdue[pod.UID]
		return overdue || requested
	})
	// Some rules need two samples, so the first of a series decides nothing.
	if s.awaitsSecondSample = !s.sampledBefore(seen.Earlier, relevant); s.awaitsSecondSample {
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
		s.due, s.deferred = time.Time{}, false
	case changed, s.deferred, s.thoroughDue(now):
		if s.deferred = now.Before(cmp.Or(s.reserved, s.thoroughAllowed())); !s.deferred {
			return pass.OverduePods
		}
	}
	return pass.QuickOnly
}

// thoroughAllowed does not rely on the last scan's cost alone. The guess is capped, or a slow node would scan only in an
// empty window.
func (s *schedule) thoroughAllowed() time.Time {
	guess := min(thoroughCostFactor*s.quickCost, s.budget.window/30)
	return s.budget.allows(max(s.thoroughCost, guess))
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
	pause := min(max(now.Sub(s.changed)/2, s.fastInterval), maxThoroughInterval)
	if now.Before(s.budget.repaid) || now.Before(s.budget.allows((1+scansKeptInReserve)*s.thoroughCost)) {
		pause = max(pause, s.budget.window)
	}
	deadlinePassed := !s.due.IsZero() && !now.Before(s.due)
	return now.Sub(s.lastThorough) >= pause || deadlinePassed
}

// charge records the cost of a pass. A refresh is free, so that asking about one pod does not delay the finding of another.
func (s *schedule) charge(sample evidence.Sample, requested bool) {
	if requested {
		s.budget.waive()
	} else if cost := s.budget.charge(); sample.Thorough {
		s.thoroughCost = cost
	} else if len(sample.Pods) > 0 {
		s.quickCost = cost
	}
}

// next returns the time of the next pass. expecting means that a deleted pod may have left something behind.
func (s *schedule) next(sample evidence.Sample, report diagnosis.Report, expecting bool) time.Time {
	if sample.Thorough {
		s.lastThorough, s.due, s.deferred = sample.Time, report.Due, false
	}
	now := time.Now()
	s.reserved = time.Time{}
	switch {
	case len(sample.Pods) == 0 && !expecting:
		s.deferred = false
		return now.Add(wait.Jitter(idleEvery, 0.2))
	case s.awaitsSecondSample:
		return s.affordable(now.Add(s.gap()))
	}
	planned := now.Add(s.pause(sample, report, now))
	if len(report.Overdue) > 0 && (s.deferred || s.thoroughDue(planned)) {
		s.reserved = values.Latest(now, s.thoroughAllowed())
	}
	return s.affordable(planned)
}

// affordable delays a pass until the budget allows it.
func (s *schedule) affordable(planned time.Time) time.Time {
	return values.Latest(planned, cmp.Or(s.reserved, s.budget.allows(s.quickCost)))
}

// quickPause is the least time between two passes that no deadline asks for.
func (s *schedule) quickPause() time.Duration {
	return min(quickPauseFactor*s.quickCost, maxQuickInterval)
}

func (s *schedule) pause(sample evidence.Sample, report diagnosis.Report, now time.Time) time.Duration {
	pause := s.fastInterval
	if allOverdue := len(sample.Pods) == len(report.Overdue); allOverdue {
		pause = min(max(now.Sub(s.changed)/4, s.fastInterval), maxQuickInterval)
	}
	pause = max(pause, s.quickPause())
	for _, due := range []time.Time{report.Due, s.due} {
		if !due.IsZero() {
			pause = min(pause, max(due.Sub(now), s.gap()))
		}
	}
	return pause
}
