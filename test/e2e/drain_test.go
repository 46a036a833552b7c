//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pastgrace/pastgrace/test/faults"
	"github.com/pastgrace/pastgrace/test/lab"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

const drainTimeout = "--timeout=45s"

// asDrained are the flags that both the forecast and the drain get. The lab's pods have no controller.
var asDrained = []string{"--force", "--delete-emptydir-data"}

type obstacle struct {
	Reason  faults.Reason `json:"reason"`
	Summary string        `json:"summary"`
	Pods    []string      `json:"pods"`
}

// TestDrain makes each forecast first, and then sees whether a real drain does what it said.
func TestDrain(t *testing.T) {
	s := newSuite(t.Context(), t)
	t.Run("a pod that the drain refuses, then a healthy node", func(t *testing.T) {
		healthy := s.prepare(t, faults.HealthyPod)[0]
		s.awaitForecast(t, nil, map[*faults.Trial]faults.Reason{healthy: "DrainRefusesPod"})
		if s.drain(t) == nil {
			t.Error("the drain took a pod that it should refuse")
		}
		mustBeHeld(t.Context(), t, healthy)
		s.awaitForecast(t, asDrained, nil)
		must(t, s.drain(t, asDrained...))
	})
	t.Run("an obstacle beneath each pod", func(t *testing.T) { s.testObstacles(t, true, faults.PodObstacles()...) })
	for _, obstacle := range faults.NodeObstacles() {
		t.Run(obstacle.Name, func(t *testing.T) { s.testObstacles(t, false, obstacle) })
	}
}

// prepare starts the pods of some faults, and clears them away when the test ends.
func (s *suite) prepare(t *testing.T, chosen ...faults.Fault) (trials []*faults.Trial) {
	for _, fault := range chosen {
		trials = append(trials, faults.NewTrial(s.lab, fault))
	}
	t.Cleanup(func() { expect(t, faults.Together(t.Context(), trials, (*faults.Trial).Close)) })
	must(t, faults.Together(t.Context(), trials, func(trial *faults.Trial, ctx context.Context) error { return s.start(ctx, trial) }))
	return trials
}

func (s *suite) testObstacles(t *testing.T, withHealthyPod bool, obstacles ...faults.Obstacle) {
	ctx := t.Context()
	var chosen []faults.Fault
	for _, obstacle := range obstacles {
		chosen = append(chosen, obstacle.Fault)
	}
	if withHealthyPod {
		chosen = append(chosen, faults.HealthyPod)
	}
	trials := s.prepare(t, chosen...)
	must(t, faults.Together(ctx, trials, (*faults.Trial).Arm))
	want := map[*faults.Trial]faults.Reason{}
	for i, obstacle := range obstacles {
		want[trials[i]] = cmp.Or(obstacle.Forecast, obstacle.Want.Reason)
	}
	s.awaitForecast(t, asDrained, want)

	if s.drain(t, asDrained...) == nil {
		t.Fatal("the drain went through")
	}
	for _, trial := range trials {
		held, err := trial.Held(ctx)
		if must(t, err); held != (want[trial] != "") {
			t.Errorf("%s: held is %t, against the forecast", trial.Fault.Name, held)
		}
		// A pod that was evicted must stick for the reason that was foreseen.
		if reason := trial.Fault.Want.Reason; reason != "" {
			expect(t, lab.Eventually(ctx, *findWithin, func() error {
				if said := last(s.witness.about(trial), podCondition); said.reason != reason {
					return fmt.Errorf("%s: want %s, got %s", trial.Fault.Name, reason, said)
				}
				return nil
			}))
		}
	}
}

// awaitForecast waits for exactly these obstacles. A dead server shows only once the kernel has had something to send it.
func (s *suite) awaitForecast(t *testing.T, flags []string, want map[*faults.Trial]faults.Reason) {
	t.Helper()
	began := time.Now()
	var got []obstacle
	must(t, lab.Eventually(t.Context(), *findWithin, func() (err error) {
		if got, err = s.forecast(t.Context(), flags); err != nil {
			return err
		}
		var foreseen, wanted []string
		for trial, reason := range want {
			pod := trial.Namespace + "/" + trial.Pod.Name
			if reason == "NodeFaulty" {
				pod = ""
			}
			wanted = append(wanted, pod+" "+string(reason))
		}
		for _, obstacle := range got {
			if len(obstacle.Pods) == 0 {
				obstacle.Pods = []string{""}
			}
			for _, pod := range obstacle.Pods {
				foreseen = append(foreseen, pod+" "+string(obstacle.Reason))
			}
		}
		if !sets.New(foreseen...).Equal(sets.New(wanted...)) {
			return fmt.Errorf("want %q, got %+v", wanted, got)
		}
		return nil
	}))
	said, _ := toolbox.Output(s.lab.Command(t.Context(), slices.Concat([]string{s.plugin, "drain", lab.NodeName, drainTimeout}, flags)...))
	t.Logf("within %s:\n%s", time.Since(began).Round(time.Second), said)
}

func (s *suite) forecast(ctx context.Context, flags []string) ([]obstacle, error) {
	cmd := s.lab.Command(ctx, slices.Concat([]string{s.plugin, "drain", lab.NodeName, drainTimeout, "-o", "json"}, flags)...)
	output, failure := toolbox.Output(cmd)
	var forecast struct {
		Nodes []struct {
			SeenByAgent bool
			Obstacles   []obstacle
		}
	}
	if err := json.Unmarshal([]byte(output), &forecast); err != nil || len(forecast.Nodes) != 1 || !forecast.Nodes[0].SeenByAgent {
		return nil, errors.Join(fmt.Errorf("no forecast with the agent's scan: %s", output), err, failure)
	}
	obstacles := forecast.Nodes[0].Obstacles
	if exit := cmd.ProcessState.ExitCode(); exit != min(len(obstacles), exitBlocked) {
		return nil, fmt.Errorf("exit status %d for %s", exit, output)
	}
	return obstacles, nil
}

// drain returns kubectl's error, and leaves the node schedulable.
func (s *suite) drain(t *testing.T, flags ...string) error {
	kubectl := func(args ...string) error {
		cmd, err := s.lab.Kubectl(t.Context(), args...)
		must(t, err)
		return toolbox.Run(cmd)
	}
	err := kubectl(slices.Concat([]string{"drain", lab.NodeName, "--ignore-daemonsets", drainTimeout}, flags)...)
	must(t, kubectl("uncordon", lab.NodeName))
	return err
}
