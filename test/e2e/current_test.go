//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/test/faults"
	"github.com/pastgrace/pastgrace/test/lab"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

// TestKubeletOrMachine checks that the plugin distinguishes a stopped kubelet, beneath a running pod and a finished one, from a stopped machine.
func TestKubeletOrMachine(t *testing.T) {
	ctx := t.Context()
	s := newSuite(ctx, t)
	stopped, err := faults.Named("kubelet-stopped")
	must(t, err)
	trials := s.prepare(t, faults.ProtectedPod("finished"), stopped)
	finished, running := trials[0], trials[1]
	must(t, finished.Break(ctx))
	s.awaitAnswer(t, finished, *findWithin, api.APIServerRejectedDelete, api.Safe)
	must(t, running.Break(ctx))

	// By then the Lease has lapsed, and the report has needed a renewal.
	wait(ctx, api.RenewalOverdueAfter+10*time.Second)
	for trial, verdict := range map[*faults.Trial]api.Verdict{finished: api.Safe, running: api.Unsafe} {
		if finding := s.awaitAnswer(t, trial, 0, api.KubeletDown, verdict); strings.Contains(fmt.Sprint(finding), "fence") {
			t.Errorf("the machine is up, yet the answer speaks of fencing: %+v", finding)
		}
	}
	plan, err := toolbox.Output(s.lab.Command(ctx, s.plugin, "release", "pod/"+finished.Pod.Name, "-n", finished.Namespace))
	t.Log(plan)
	expect(t, err)

	resume, err := s.lab.PauseMachine()
	must(t, err)
	defer func() { must(t, resume()) }()
	paused := time.Now()
	for _, trial := range trials {
		finding := s.awaitAnswer(t, trial, 2*time.Minute-time.Since(paused), api.KubeletUnreachable, api.Unsafe, api.Unknown)
		lastKnown := func(fact string) bool {
			return strings.HasPrefix(fact, "Last known") && strings.Contains(fact, "KubeletDown")
		}
		if !strings.Contains(finding.Summary, "last report is") || !slices.ContainsFunc(finding.Evidence, lastKnown) {
			t.Errorf("want the report's age and its last known finding, got %+v", finding)
		}
	}
	t.Logf("the report was called old %s after the pause", time.Since(paused).Round(time.Second))
}

// awaitAnswer asks the plugin about a trial's pod until it gives a reason and one of the verdicts. It asks at least once.
func (s *suite) awaitAnswer(t *testing.T, trial *faults.Trial, within time.Duration, reason api.Reason, verdicts ...api.Verdict) api.Finding {
	t.Helper()
	var document api.Document
	ask := func() error {
		document = api.Document{}
		output, _ := toolbox.Output(s.lab.Command(t.Context(), s.plugin, "pod", trial.Pod.Name, "-n", trial.Namespace, "-o", "json"))
		err := json.Unmarshal([]byte(output), &document)
		if err != nil || len(document.Findings) != 1 || document.Findings[0].Reason != reason ||
			!slices.Contains(verdicts, document.Findings[0].ForceDelete) {
			return fmt.Errorf("want %s and one of %v, got %s", reason, verdicts, output)
		}
		return nil
	}
	if err := ask(); within > 0 && err != nil {
		must(t, lab.Eventually(t.Context(), within, ask))
	} else {
		must(t, err)
	}
	t.Logf("%s: %s, %s: %s", trial.Fault.Name, reason, document.Findings[0].ForceDelete, document.Findings[0].Summary)
	return document.Findings[0]
}
