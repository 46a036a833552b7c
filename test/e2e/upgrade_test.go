//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/test/faults"
	"github.com/pastgrace/pastgrace/test/lab"
)

// TestUpgrade has the first release report a pod for each blocker. Its successor must carry on with what that wrote.
func TestUpgrade(t *testing.T) {
	// This outlasts the time for which a new agent defers to its predecessor, and its pause between two writes.
	const watched = 90 * time.Second
	ctx := t.Context()
	s := newSuite(ctx, t)
	must(t, s.lab.DeployFirstRelease(ctx))
	trials := s.prepare(t, faults.OnePerBlocker()...)
	must(t, faults.Together(ctx, trials, (*faults.Trial).Break))
	before := map[*faults.Trial]record{}
	for _, trial := range trials {
		_, err := s.awaitFinding(ctx, expectation{trial: trial})
		must(t, err)
		before[trial] = s.recordOf(t, trial)
	}

	must(t, s.lab.Deploy(ctx))
	wait(ctx, watched)
	for _, trial := range trials {
		want := expectation{trial: trial}
		must(t, lab.Eventually(ctx, *findWithin, func() error { return s.verifyPlugin(ctx, want) }))
		// A condition that had been False in between would have a later transition.
		if after := s.recordOf(t, trial); after != before[trial] {
			t.Errorf("%s had %+v, and has %+v", trial.Fault.Name, before[trial], after)
		}
		for _, said := range s.witness.about(trial) {
			t.Log(said)
			expect(t, want.tolerates(said))
		}
	}
	must(t, faults.Together(ctx, trials, (*faults.Trial).Mend))
}

// record is what must not change of a stuck pod's condition and Events.
type record struct {
	status               v1.ConditionStatus
	transition, eventIDs string
}

func (s *suite) recordOf(t *testing.T, trial *faults.Trial) record {
	t.Helper()
	pod, err := s.lab.Core.Pods(trial.Namespace).Get(t.Context(), trial.Pod.Name, metav1.GetOptions{})
	must(t, err)
	events, err := s.lab.Core.Events(trial.Namespace).List(t.Context(), metav1.ListOptions{
		FieldSelector: fmt.Sprint("reportingComponent=pastgrace/agent,involvedObject.uid=", pod.UID),
	})
	must(t, err)
	var ids []string
	for _, event := range events.Items {
		ids = append(ids, string(event.UID))
	}
	condition := faults.Condition(pod)
	if condition == nil || len(ids) == 0 {
		t.Fatalf("%s has the condition %v, and %d Events", pod.Name, condition, len(ids))
	}
	slices.Sort(ids)
	return record{condition.Status, condition.LastTransitionTime.String(), fmt.Sprint(ids)}
}
