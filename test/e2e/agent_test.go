//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pastgrace/pastgrace/test/faults"
	"github.com/pastgrace/pastgrace/test/lab"
)

var stepCommand = regexp.MustCompile(fmt.Sprintf(`(?s) \((%s|%s)\): (.*)`, faults.TheNode, faults.Workstation))

// testAgent checks every output about a trial, from the injection of its fault until its pod is deleted.
func (s *suite) testAgent(ctx context.Context, t *testing.T, trial *faults.Trial) {
	result := row{fault: trial.Fault}
	var evidence string
	defer func() {
		if ctx.Err() != nil {
			return // interrupted, which says nothing of the agent
		}
		result.passed = !t.Failed()
		s.table.add(result)
		if t.Failed() {
			s.keepForReplay(ctx, t, evidence, trial)
		}
	}()

	culprit, err := trial.Expand(ctx, trial.Fault.Want.Culprit)
	must(t, err)
	grounds, err := trial.Expand(ctx, trial.Fault.Want.Grounds)
	must(t, err)
	want := expectation{trial: trial, culprit: culprit, grounds: grounds}
	if trial.Fault.Want.NamesWriter {
		want.writer, err = trial.Writer(ctx)
		must(t, err)
	}
	var printed statement
	if !trial.Fault.Silent() {
		result.first, err = s.awaitFinding(ctx, want)
		expect(t, err)
		if err == nil {
			result.delay = result.first.at.Sub(trial.Deleted)
			t.Logf("after %s: %s", result.delay.Round(time.Second), result.first)
			if _, step, _ := strings.Cut(result.first.text, " Next: "); !strings.Contains(step, trial.Fault.Want.Step) {
				t.Errorf("want %q in the first step, got %q", trial.Fault.Want.Step, step)
			}
		}
		mustBeHeld(ctx, t, trial)
		expect(t, s.verifyPlugin(ctx, want))
		if err == nil {
			printed, err = s.verifyReport(ctx, t, want)
			expect(t, err)
			expect(t, s.verifyRefusal(ctx, t, trial))
			expect(t, trial.Endure(ctx))
		}
	}
	evidence, err = s.verifyCheck(ctx, want)
	expect(t, err)
	if *recordings && evidence != "" {
		expect(t, s.record(trial, evidence))
	}
	if trial.Fault.Want.NamesWriter {
		expect(t, verifyHeartbeat(ctx, trial, true))
	}
	expect(t, s.lab.VerifyNoBlockedThreads(ctx))
	expect(t, trial.RecordHeartbeat(ctx))
	if trial.Fault.Relief != nil {
		expect(t, s.verifyRelief(ctx, t, trial))
		expect(t, trial.RecordHeartbeat(ctx))
	}

	if step := stepCommand.FindStringSubmatch(result.first.text); trial.Fault.FirstStep && step != nil && !t.Failed() {
		started := time.Now()
		must(t, trial.Follow(ctx, faults.Place(step[1]), step[2]))
		t.Logf("gone %s after the finding's first step", time.Since(started).Round(time.Second))
	} else {
		if trial.Fault.FirstStep && step == nil {
			t.Error("the finding's first step has no command")
		}
		applyFix(ctx, t, trial)
	}
	if trial.Fault.HoldsLogs && !t.Failed() {
		expect(t, lab.Eventually(ctx, time.Minute, func() error { return s.verifyLogged(ctx, trial, printed) }))
	}
	expect(t, s.consultOracle(ctx, trial))
	expect(t, s.lab.VerifyNoBlockedThreads(ctx))
	for _, said := range s.witness.about(trial) {
		expect(t, want.tolerates(said))
	}
}

// verifyRelief removes the danger while the pod stays held, and waits for the verdict to follow.
func (s *suite) verifyRelief(ctx context.Context, t *testing.T, trial *faults.Trial) error {
	if err := trial.Relieve(ctx); err != nil {
		return err
	}
	err := lab.Eventually(ctx, *findWithin, func() error {
		if said := last(s.witness.about(trial), podCondition); said.verdict != faults.Safe {
			return fmt.Errorf("the danger was removed, but there is still the %s", said)
		}
		return nil
	})
	if err == nil {
		t.Logf("safe %s after the danger was removed", time.Since(trial.Relieved).Round(time.Second))
	}
	mustBeHeld(ctx, t, trial)
	return err
}

// expectation is a fault's finding, with its culprit filled in.
type expectation struct {
	trial   *faults.Trial
	culprit []string
	grounds []string
	// writer is the PID that the finding must give, if any.
	writer string
}

// tolerates rejects a statement that is wrong, as opposed to one that only lacks the culprit so far.
func (e expectation) tolerates(said statement) error {
	want := e.trial.Fault.Want
	if relieved := e.trial.Relieved; !relieved.IsZero() && said.at.After(relieved) && said.verdict == faults.Safe {
		want.Verdict = faults.Safe
	}
	if fixed := e.trial.Fixed; !fixed.IsZero() && said.at.After(fixed) && said.verdict == want.AfterFix {
		want.Verdict = cmp.Or(want.AfterFix, want.Verdict)
	}
	switch {
	case e.trial.Fault.Silent():
		return fmt.Errorf("false alarm: %s", said)
	case said.source == stoppedEvent && want.Reason == "ContainersOutlivePod" && !e.trial.Fixed.IsZero() && said.at.After(e.trial.Fixed):
	case said.uid != "" && said.uid != e.trial.Pod.UID:
		return fmt.Errorf("said of another pod, %s: %s", said.uid, said)
	case said.reason != want.Reason || said.verdict != want.Verdict:
		return fmt.Errorf("want %s and %s, got %s", want.Reason, want.Verdict, said)
	}
	return nil
}

// among returns the first statement from source that is right in full.
func (e expectation) among(statements []statement, source source) (statement, error) {
	err := fmt.Errorf("no %s with %s", source, e.trial.Fault.Want.Reason)
	for _, said := range statements {
		if said.source != source {
			continue
		}
		if err = e.tolerates(said); err != nil {
			continue
		}
		missing := slices.IndexFunc(e.culprit, func(text string) bool { return !strings.Contains(said.text, text) })
		missingGround := slices.IndexFunc(e.grounds, func(text string) bool { return !strings.Contains(said.withGrounds(), text) })
		switch {
		case missingGround >= 0:
			err = fmt.Errorf("%q is not among the grounds of the %s", e.grounds[missingGround], said)
		case missing >= 0:
			err = fmt.Errorf("%q is not named in %s", e.culprit[missing], said)
		case e.writer != "" && !said.names(e.writer):
			err = fmt.Errorf("the writer, PID %s, is not named in %s", e.writer, said)
		default:
			return said, nil
		}
	}
	return statement{}, err
}

var sourcesOf = map[faults.Outlet][]source{
	faults.OnPod:        {podCondition, podEvent},
	faults.OnPodAndNode: {podCondition, nodeEvent},
	faults.OnNode:       {nodeEvent},
	faults.InLog:        {agentLog},
}

// awaitFinding waits for the right finding in every place where it belongs, and returns it from the first.
func (s *suite) awaitFinding(ctx context.Context, want expectation) (first statement, err error) {
	outlet := want.trial.Fault.Want.Outlet
	err = lab.Eventually(ctx, *findWithin, func() (err error) {
		statements := s.witness.about(want.trial)
		if outlet == faults.InLog {
			if statements, err = s.logged(ctx); err != nil {
				return err
			}
			statements = concerning(want.trial, statements)
		}
		for _, source := range slices.Backward(sourcesOf[outlet]) {
			var missing error
			first, missing = want.among(statements, source)
			err = errors.Join(missing, err)
		}
		if err == nil && outlet == faults.InLog {
			return s.verifyMetrics(ctx, want.trial)
		}
		return err
	})
	return first, err
}

func (s *suite) verifyMetrics(ctx context.Context, trial *faults.Trial) error {
	metrics, err := s.lab.AgentMetrics(ctx)
	if err != nil {
		return err
	}
	for series := range strings.Lines(metrics) {
		if strings.Contains(series, fmt.Sprintf("uid=%q", trial.Pod.UID)) && strings.Contains(series, fmt.Sprintf("reason=%q", trial.Fault.Want.Reason)) {
			return nil
		}
	}
	return fmt.Errorf("no metric has the pod's UID and %s", trial.Fault.Want.Reason)
}
