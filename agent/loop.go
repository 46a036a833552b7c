package agent

import (
	"context"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/node/diagnosis"
	"github.com/pastgrace/pastgrace/internal/node/host"
	"github.com/pastgrace/pastgrace/internal/node/kube"
	"github.com/pastgrace/pastgrace/internal/node/pass"
	"github.com/pastgrace/pastgrace/internal/values"
	"github.com/pastgrace/pastgrace/reporter"
)

// podWatch is the node's pods, as the API server has them.
type podWatch interface {
	Changed() <-chan struct{}
	Listed() bool
	AnyTerminating() bool
	TakeDepartures() []kube.Departure
}

// collector reads the node.
type collector interface {
	pass.Collector
	pass.Surveyor
	Departed(evidence.Pod)
	Cleared(...types.UID)
	Expecting() bool
	Glimpse(context.Context)
	Probes() []evidence.Probe
	Discovery() host.Discovery
}

// outputs takes what was found, and decides what to write.
type outputs interface {
	Publish(reporter.Pass) (changed bool)
	Withdraw(api.Finding)
	Probed([]evidence.Probe)
	Blocked(types.UID) bool
	Removed(uid types.UID, took time.Duration, forced bool)
}

type loop struct {
	log       *slog.Logger
	pods      podWatch
	collector collector
	series    *pass.Series
	outputs   outputs
	schedule  schedule
	looks     *looks
	// inherited brings an earlier agent's findings, once.
	inherited chan []api.Finding
	// unjudged holds the stuck pods whose object has gone, until a look shows whether they were forced out.
	unjudged []kube.Departure
	// examined holds what the quick sample of the last thorough pass found.
	examined []api.Finding

	layout evidence.Layout
	// passBegan is nil between passes.
	passBegan atomic.Pointer[time.Time]
}

func newLoop(options Options, pods podWatch, node collector, out outputs) *loop {
	return &loop{
		log: options.Log, pods: pods, collector: node, outputs: out, looks: newLooks(), inherited: make(chan []api.Finding, 1),
		series: pass.New(node, options.NodeName, options.StuckAfter), schedule: newSchedule(options.StuckAfter),
	}
}

func (l *loop) run(ctx context.Context) {
	// The first pass waits a moment for the pods, but not for an API server that is away.
	next := time.Now().Add(l.schedule.brisk)
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.pods.Changed():
			l.takeDepartures()
			l.collector.Glimpse(ctx)
			next = l.afterChange(next)
		case findings := <-l.inherited:
			l.inherit(findings)
			next = l.afterChange(next)
		case <-l.looks.arrived:
		case <-time.After(time.Until(l.allowingForLooks(next))):
			l.passBegan.Store(new(time.Now()))
			next = l.pass(ctx)
			l.passBegan.Store(nil)
		}
	}
}

// afterChange brings the next pass forward, if the pods have changed in a way that calls for one.
func (l *loop) afterChange(planned time.Time) time.Time {
	justListed := l.pods.Listed() && !l.series.Evidence().Current.PodsListed
	busy := l.pods.AnyTerminating() || l.collector.Expecting()
	soon := time.Now().Add(l.schedule.brisk)
	if len(l.unjudged) > 0 {
		soon = time.Now().Add(l.schedule.gap())
	}
	switch {
	case justListed:
		return time.Now()
	case busy && soon.Before(planned):
		return soon
	}
	return planned
}

// allowingForLooks brings the next pass forward for a look that has been asked for.
func (l *loop) allowingForLooks(planned time.Time) time.Time {
	allowed, wanted := l.looks.next()
	if !wanted {
		return planned
	}
	if last := l.series.Evidence().Current; len(last.Pods) > 0 {
		allowed = values.Latest(allowed, last.Time.Add(l.schedule.gap()))
	}
	if allowed.Before(planned) {
		return allowed
	}
	return planned
}

// pass looks at the node once, reports, and returns when to look again.
func (l *loop) pass(ctx context.Context) time.Time {
	l.takeDepartures()
	if last := l.series.Evidence().Current; len(last.Pods) == 0 || time.Since(last.Time) >= idleEvery {
		l.series.Forget()
	}
	token := l.looks.begin()
	report := l.series.Next(ctx, func(quick diagnosis.Report) pass.Closeness {
		if ctx.Err() == nil {
			l.withdrawVerdicts(quick.Findings)
		}
		closeness := l.schedule.plan(l.series.Evidence(), quick, token != "")
		if closeness != pass.QuickOnly {
			l.examined = quick.Findings
		}
		return closeness
	})
	if ctx.Err() != nil {
		return time.Now() // every source has just failed, through no fault of its own
	}
	seen := l.series.Evidence()
	var answered answer
	if seen.Current.Thorough { // otherwise the look has had only the first of its two samples
		answered.token = l.looks.finish()
	}
	if answered.token != "" {
		answered.forecast = pass.Forecast(ctx, seen.Node, l.collector)
		answered.forecast.Hazards = slices.Concat(report.NodeHazards, answered.forecast.Hazards)
	}
	l.publish(seen.Current, report, answered)
	l.log.Debug("pass", "pods", len(seen.Current.Pods), "overdue", len(report.Overdue), "thorough", seen.Current.Thorough,
		"durationSeconds", time.Since(seen.Current.Time).Seconds())
	if len(seen.Earlier.Pods) > 0 && len(seen.Current.Pods) == 0 {
		// Left alone, Go keeps what the work took, and the next may be weeks away.
		debug.FreeOSMemory()
	}
	return l.schedule.next(seen.Current, report, l.collector.Expecting())
}

// withdrawVerdicts passes on the dangers in a quick sample without waiting for a thorough one, which can be minutes away
// on a busy node. A quick sample also suspects things that a thorough one rules out, such as a dead container that the
// runtime lists as running. Those are in every sample, so only what has not been examined counts.
func (l *loop) withdrawVerdicts(quick []api.Finding) {
	for _, f := range quick {
		examined := values.OrZero(values.Find(l.examined, func(e api.Finding) bool { return e.UID == f.UID }))
		isNewDanger := func(c api.Check) bool {
			return c.Result == api.Found && !c.IsLeak() && !slices.Contains(examined.Safety, c)
		}
		if slices.ContainsFunc(f.Safety, isNewDanger) {
			l.outputs.Withdraw(f)
		}
	}
}

// kubeletAway is true on any sign of that, since readers who see one expect the report to be renewed.
func kubeletAway(server evidence.API, now time.Time) bool {
	notReady := server.Ready != nil && server.Ready.Status != corev1.ConditionTrue
	return notReady || server.Lease == nil || lifecycle.LeaseLapsed(*server.Lease, now)
}

// answer is what a pass adds if it was made on request.
type answer struct {
	token    string
	forecast api.Forecast
}

func (l *loop) publish(sample evidence.Sample, report diagnosis.Report, answered answer) {
	l.outputs.Probed(l.collector.Probes())
	if sample.Layout != l.layout {
		l.layout = sample.Layout
		l.log.Info("discovered", "layout", sample.Layout, "from", l.collector.Discovery().Basis)
	}
	l.judgeDepartures(report)
	l.takeDepartures()
	provisional := map[types.UID]bool{}
	for uid := range report.Overdue {
		provisional[uid] = !sample.Thorough
	}
	server := values.OrZero(sample.API)
	changed := l.outputs.Publish(reporter.Pass{
		Findings: report.Findings, Provisional: provisional, Unsettled: report.Unsettled, Runtime: sample.Runtime,
		MissedAPIServer: !server.Reached, ObservedAt: sample.Time.Add(server.Skew), Layout: sample.Layout,
		NodeProblem: report.NodeProblem, KubeletAway: kubeletAway(server, sample.Time), LookRequest: answered.token, Forecast: answered.forecast,
	})
	if changed {
		l.schedule.changed = sample.Time
	}
}
