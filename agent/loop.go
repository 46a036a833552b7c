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

// podWatch is the cache of the node's pods.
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
	RecordMounts(context.Context)
	Probes() []evidence.Probe
	Discovery() host.Discovery
}

// outputs receives the findings, and decides what to write.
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
	refreshes *refreshes
	// inherited delivers a previous agent's findings, once.
	inherited chan []api.Finding
	// unclassified holds the stuck pods whose object is gone, until a scan shows whether they were force deleted.
	unclassified []kube.Departure
	// examined holds what the quick sample of the last thorough pass found.
	examined []api.Finding

	layout evidence.Layout
	// passBegan is nil between passes.
	passBegan atomic.Pointer[time.Time]
}

func newLoop(options Options, pods podWatch, node collector, out outputs) *loop {
	return &loop{
		log: options.Log, pods: pods, collector: node, outputs: out, refreshes: newRefreshes(), inherited: make(chan []api.Finding, 1),
		series: pass.New(node, options.NodeName, options.StuckAfter), schedule: newSchedule(options.StuckAfter),
	}
}

func (l *loop) run(ctx context.Context) {
	// The first pass waits briefly for the pod list, but runs even if the API server is unreachable.
	next := time.Now().Add(l.schedule.fastInterval)
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.pods.Changed():
			l.takeDepartures()
			l.collector.RecordMounts(ctx)
			next = l.afterChange(next)
		case findings := <-l.inherited:
			l.inherit(findings)
			next = l.afterChange(next)
		case <-l.refreshes.arrived:
		case <-time.After(time.Until(l.advanceForRefresh(next))):
			l.passBegan.Store(new(time.Now()))
			l.schedule.budget.charge() // what the watches and the writers have used is no part of the pass's cost
			next = l.pass(ctx)
			l.passBegan.Store(nil)
		}
	}
}

// afterChange moves the next pass earlier, if a change to the pods requires it.
func (l *loop) afterChange(planned time.Time) time.Time {
	justListed := l.pods.Listed() && !l.series.Evidence().Current.PodsListed
	busy := l.pods.AnyTerminating() || l.collector.Expecting()
	soon := time.Now().Add(l.schedule.fastInterval)
	if len(l.unclassified) > 0 {
		soon = time.Now().Add(l.schedule.gap())
	}
	soon = values.Latest(soon, l.series.Evidence().Current.Time.Add(l.schedule.quickPause()))
	switch soon = l.schedule.affordable(soon); {
	case justListed:
		return time.Now()
	case busy && soon.Before(planned):
		return soon
	}
	return planned
}

// advanceForRefresh moves the next pass earlier if a refresh is waiting for it.
func (l *loop) advanceForRefresh(planned time.Time) time.Time {
	allowed, wanted := l.refreshes.next()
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

// pass scans the node once, reports, and returns the time of the next pass.
func (l *loop) pass(ctx context.Context) time.Time {
	l.takeDepartures()
	if last := l.series.Evidence().Current; len(last.Pods) == 0 || time.Since(last.Time) >= idleEvery {
		l.series.Forget()
	}
	token := l.refreshes.begin()
	report := l.series.Next(ctx, func(quick diagnosis.Report) pass.Coverage {
		if ctx.Err() == nil {
			l.withdrawVerdicts(quick.Findings)
		}
		depth := l.schedule.plan(l.series.Evidence(), quick, token != "")
		if depth != pass.QuickOnly {
			l.examined = quick.Findings
		}
		return depth
	})
	if ctx.Err() != nil {
		return time.Now() // the sources failed only because of the shutdown
	}
	seen := l.series.Evidence()
	var refresh refreshResult
	if seen.Current.Thorough { // otherwise the refresh has only the first of its two samples
		refresh.token = l.refreshes.finish()
	}
	if refresh.token != "" {
		refresh.forecast = pass.Forecast(ctx, seen.Node, l.collector)
		refresh.forecast.Hazards = slices.Concat(report.NodeHazards, refresh.forecast.Hazards)
	}
	l.publish(seen.Current, report, refresh)
	l.log.Debug("pass", "pods", len(seen.Current.Pods), "overdue", len(report.Overdue), "thorough", seen.Current.Thorough,
		"durationSeconds", time.Since(seen.Current.Time).Seconds())
	if len(seen.Earlier.Pods) > 0 && len(seen.Current.Pods) == 0 {
		// Otherwise Go keeps the memory, although the next deletion may be weeks away.
		debug.FreeOSMemory()
	}
	l.schedule.charge(seen.Current, token != "")
	return l.schedule.next(seen.Current, report, l.collector.Expecting())
}

// withdrawVerdicts reports the dangers in a quick sample without waiting for a thorough one, which can take minutes on a
// busy node. A quick sample also has false positives that a thorough one rules out, such as a dead container that the
// runtime lists as running. They appear in every sample, so only dangers that have not been examined count.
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

// kubeletUnavailable is true on any sign of it, because readers that see one expect the report to be renewed.
func kubeletUnavailable(server evidence.API, now time.Time) bool {
	notReady := server.Ready != nil && server.Ready.Status != corev1.ConditionTrue
	return notReady || server.Lease == nil || lifecycle.LeaseLapsed(*server.Lease, now)
}

// refreshResult is what a pass adds when it answers a refresh request.
type refreshResult struct {
	token    string
	forecast api.Forecast
}

func (l *loop) publish(sample evidence.Sample, report diagnosis.Report, refresh refreshResult) {
	l.outputs.Probed(l.collector.Probes())
	if sample.Layout != l.layout {
		l.layout = sample.Layout
		l.log.Info("discovered", "layout", sample.Layout, "from", l.collector.Discovery().Basis)
	}
	l.classifyDepartures(report)
	l.takeDepartures()
	provisional := map[types.UID]bool{}
	for uid := range report.Overdue {
		provisional[uid] = !sample.Thorough
	}
	server := values.OrZero(sample.API)
	changed := l.outputs.Publish(reporter.Pass{
		Findings: report.Findings, Provisional: provisional, Unsettled: report.Unsettled, Runtime: sample.Runtime,
		MissedAPIServer: !server.Reached, ObservedAt: sample.Time.Add(server.Skew), Layout: sample.Layout,
		NodeProblem: report.NodeProblem, KubeletAway: kubeletUnavailable(server, sample.Time), LookRequest: refresh.token, Forecast: refresh.forecast,
	})
	if changed {
		l.schedule.changed = sample.Time
	}
}
