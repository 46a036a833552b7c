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

func TestManyPodsOnASlowNodeGetFewThoroughScans(t *testing.T) {
	const quickTakes, thoroughTakes, span = time.Second, 5 * time.Second, 10 * time.Minute
	for pods, restrained := range map[int]bool{manyPods - 1: false, manyPods: true} {
		synctest.Test(t, func(t *testing.T) {
			s, working := newSchedule(stuckAfter), time.Duration(0)
			var seen evidence.Evidence
			for round, end := 0, time.Now().Add(span); time.Now().Before(end); round++ {
				seen.Earlier, seen.Current = seen.Current, evidence.Sample{Time: time.Now()}
				report := diagnosis.Report{Overdue: map[types.UID]diagnosis.Inquiry{}}
				for i := range pods {
					uid := types.UID(strconv.Itoa(i))
					seen.Current.Pods, report.Overdue[uid] = append(seen.Current.Pods, evidence.Pod{UID: uid}), diagnosis.Inquiry{}
					report.Findings = append(report.Findings, api.Finding{UID: uid, Stage: api.Stages()[round%2]})
				}
				time.Sleep(quickTakes)
				if seen.Current.Thorough = s.plan(seen, report, false) != pass.QuickOnly; seen.Current.Thorough {
					time.Sleep(thoroughTakes)
				}
				working += time.Since(seen.Current.Time)
				time.Sleep(time.Until(s.next(seen.Current, report, false)))
			}
			if got := working < span/7; got != restrained {
				t.Errorf("with %d pods the agent worked for %s of %s", pods, working, span)
			}
		})
	}
}
