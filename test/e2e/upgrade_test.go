//go:build e2e

package e2e

import (
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/test/faults"
	"github.com/pastgrace/pastgrace/test/lab"
)

// TestUpgrade has the previous release report a pod for each blocker. The new agent must continue its conditions.
func TestUpgrade(t *testing.T) {
	// This outlasts the time for which a new agent defers to its predecessor, and its pause between two writes.
	const watched = 90 * time.Second
	ctx := t.Context()
	s := newSuite(ctx, t)
	must(t, s.lab.DeployPreviousRelease(ctx))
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
		// An Event's note cannot be changed, so a release that rewords a finding adds one Event.
		after := s.recordOf(t, trial)
		if after.status != before[trial].status || after.transition != before[trial].transition || after.events > before[trial].events+1 {
			t.Errorf("%s had %+v, and has %+v", trial.Fault.Name, before[trial], after)
		}
		for _, said := range s.witness.about(trial) {
			t.Log(said)
			expect(t, want.tolerates(said))
		}
	}
	must(t, faults.Together(ctx, trials, (*faults.Trial).Fix))
}

// record summarizes a stuck pod's condition and Events.
type record struct {
	status     v1.ConditionStatus
	transition string
	events     int
}

func (s *suite) recordOf(t *testing.T, trial *faults.Trial) record {
	t.Helper()
	pod, err := s.lab.Core.Pods(trial.Namespace).Get(t.Context(), trial.Pod.Name, metav1.GetOptions{})
	must(t, err)
	events, err := s.lab.Core.Events(trial.Namespace).List(t.Context(), metav1.ListOptions{
		FieldSelector: fmt.Sprint("reportingComponent=pastgrace/agent,involvedObject.uid=", pod.UID),
	})
	must(t, err)
	condition := faults.Condition(pod)
	if condition == nil || len(events.Items) == 0 {
		t.Fatalf("%s has the condition %v, and %d Events", pod.Name, condition, len(events.Items))
	}
	return record{condition.Status, condition.LastTransitionTime.String(), len(events.Items)}
}
