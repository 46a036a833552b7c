// Package pass is one scan of a node, from its sources to its findings. The agent makes one after another, and check
// makes two.
package pass

import (
	"context"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/collect"
	"github.com/pastgrace/pastgrace/internal/node/diagnosis"
)

// Collector reads a node's sources.
type Collector interface {
	Sample(context.Context) evidence.Sample
	Deepen(context.Context, collect.Depth, map[types.UID]diagnosis.Inquiry) evidence.Sample
}

// Series is the passes over one node. Each compares its sample with the one before, and builds on its history.
type Series struct {
	collector Collector
	// evidence is what the last pass was given, and history what it left for the next.
	evidence evidence.Evidence
	history  evidence.History
}

// New returns a series that has seen nothing yet.
func New(collector Collector, node string, stuckAfter time.Duration) *Series {
	return &Series{collector: collector, evidence: evidence.Evidence{Node: node, StuckAfter: metav1.Duration{Duration: stuckAfter}}}
}

// Evidence is what the last pass has seen.
func (s *Series) Evidence() evidence.Evidence { return s.evidence }

// Forget makes the next pass the first.
func (s *Series) Forget() { s.evidence.Current, s.history = evidence.Sample{}, evidence.History{} }

// Plan says how deeply to scan, given what a quick sample shows.
type Plan func(quick diagnosis.Report) Coverage

// Coverage is which pods get a thorough scan.
type Coverage int

// The choices of a plan.
const (
	QuickOnly Coverage = iota
	OverduePods
	// AllPods gives the verdict of a pod that is not stuck all its sources too.
	AllPods
)

// Next makes a pass.
func (s *Series) Next(ctx context.Context, plan Plan) diagnosis.Report {
	e := &s.evidence
	e.Earlier, e.History, e.Current = e.Current, s.history, s.collector.Sample(ctx)
	report := diagnosis.Diagnose(*e)
	if coverage := plan(report); coverage != QuickOnly {
		report = s.deepen(ctx, coverage, report.Overdue)
	}
	s.history = report.History
	return report
}

func (s *Series) deepen(ctx context.Context, coverage Coverage, overdue map[types.UID]diagnosis.Inquiry) diagnosis.Report {
	e, asked := &s.evidence, maps.Clone(overdue)
	if coverage == AllPods {
		for _, pod := range e.Current.Pods {
			asked[pod.UID] = overdue[pod.UID]
		}
	}
	e.Current = s.collector.Deepen(ctx, collect.Thorough, asked)
	report := diagnosis.Diagnose(*e)
	if !slices.ContainsFunc(slices.Collect(maps.Values(report.Overdue)), func(i diagnosis.Inquiry) bool { return i.Shim }) {
		return report
	}
	e.Current = s.collector.Deepen(ctx, collect.ThroughShims, report.Overdue)
	return diagnosis.Diagnose(*e)
}

// Once gathers evidence for a caller that will not scan again: two samples, a second apart.
func (s *Series) Once(ctx context.Context) (evidence.Evidence, error) {
	s.evidence.OneShot = true
	s.Next(ctx, func(diagnosis.Report) Coverage { return QuickOnly })
	select {
	case <-time.After(time.Second):
		s.Next(ctx, func(diagnosis.Report) Coverage { return AllPods })
	case <-ctx.Done():
	}
	return s.evidence, ctx.Err()
}
