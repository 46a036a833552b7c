package agent

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/diagnosis"
	"github.com/pastgrace/pastgrace/internal/node/pass"
)

// Something changes in every sample, as in a drain on an overloaded node.
func TestNoMinuteTakesMoreThanATenthOfACore(t *testing.T) {
	const span, pods = 10 * time.Minute, 11
	// Every seventh thorough scan takes the extra time, which the scans before it give no sign of.
	for _, cost := range []struct{ quick, thorough, extra, longestWait time.Duration }{
		{5 * time.Millisecond, 300 * time.Millisecond, 0, 15 * time.Second},
		{100 * time.Millisecond, time.Second, 0, 40 * time.Second},
		{100 * time.Millisecond, 700 * time.Millisecond, 2600 * time.Millisecond, 70 * time.Second},
		{300 * time.Millisecond, 2 * time.Second, 0, 50 * time.Second},
		{time.Second, 4500 * time.Millisecond, 0, 70 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			var used time.Duration
			var work []charge
			spend := func(cpu time.Duration) {
				time.Sleep(cpu)
				used, work = used+cpu, append(work, charge{time.Now(), cpu})
			}
			s, scanned := newSchedule(30*time.Second), time.Now()
			s.budget.used, s.budget.charged = func() time.Duration { return used }, 0
			var seen evidence.Evidence
			scans := 0
			for round, end := 0, time.Now().Add(span); time.Now().Before(end); round++ {
				seen.Earlier, seen.Current = seen.Current, evidence.Sample{Time: time.Now()}
				report := diagnosis.Report{Overdue: map[types.UID]diagnosis.Inquiry{}}
				for i := range pods {
					uid := types.UID(strconv.Itoa(i))
					seen.Current.Pods, report.Overdue[uid] = append(seen.Current.Pods, evidence.Pod{UID: uid}), diagnosis.Inquiry{}
					report.Findings = append(report.Findings, api.Finding{UID: uid, Stage: api.Stages()[round%2]})
				}
				if wait := time.Since(scanned); wait > cost.longestWait {
					t.Fatalf("%v: no thorough scan for %s", cost, wait)
				}
				s.budget.charge()
				spend(cost.quick)
				if seen.Current.Thorough = s.plan(seen, report, false) != pass.QuickOnly; seen.Current.Thorough {
					spend(cost.thorough - cost.quick)
					if scans++; scans%7 == 0 {
						spend(cost.extra)
					}
					scanned = time.Now()
				}
				s.charge(seen.Current, false)
				time.Sleep(time.Until(s.next(seen.Current, report, false)))
			}
			for i, first := range work {
				var inMinute time.Duration
				for _, w := range work[i:] {
					if w.at.Sub(first.at) < time.Minute {
						inMinute += w.cpu
					}
				}
				if inMinute > time.Minute/10 {
					t.Fatalf("%v: %s of CPU in one minute", cost, inMinute)
				}
			}
		})
	}
}
