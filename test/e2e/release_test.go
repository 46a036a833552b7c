//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/pastgrace/pastgrace/test/faults"
	"github.com/pastgrace/pastgrace/test/lab"
)

const exitError = 2

func (s *suite) releaseCommand(ctx context.Context, t *testing.T, trial *faults.Trial, flags ...string) *exec.Cmd {
	return s.lab.Command(ctx, append([]string{
		s.plugin, "release", "pod/" + trial.Pod.Name, "-n", trial.Namespace, "--apply", "--backup-dir", t.TempDir(),
	}, flags...)...)
}

// untouched runs an attempt, and fails if the pod's deletion is any further afterwards.
func (s *suite) untouched(ctx context.Context, trial *faults.Trial, attempt func() error) error {
	state := func() (string, error) {
		pod, err := s.lab.Core.Pods(trial.Namespace).Get(ctx, trial.Pod.Name, metav1.GetOptions{})
		return fmt.Sprint(pod.UID, pod.DeletionTimestamp, ptr.Deref(pod.DeletionGracePeriodSeconds, -1), pod.Finalizers), err
	}
	before, err := state()
	if err != nil {
		return err
	}
	failure := attempt()
	after, err := state()
	if err == nil && after != before {
		err = fmt.Errorf("the pod was %s, and is %s", before, after)
	}
	return errors.Join(failure, err)
}

func requireRefusal(cmd *exec.Cmd, output string, wantExit int, grounds string) error {
	if exit := cmd.ProcessState.ExitCode(); exit != wantExit || !strings.Contains(strings.Join(strings.Fields(output), " "), grounds) {
		return fmt.Errorf("release: want exit status %d and %q, got %d:\n%s", wantExit, grounds, exit, output)
	}
	return nil
}

// verifyRefusal tries to release the pod of a fault that is not safe. An unsafe one gets every flag that admits anything.
func (s *suite) verifyRefusal(ctx context.Context, t *testing.T, trial *faults.Trial) error {
	want := trial.Fault.Want
	if want.Verdict == faults.Safe || want.Outlet == faults.OnNode {
		return nil
	}
	defer s.refreshes.enter()()
	cmd := s.releaseCommand(ctx, t, trial, "--yes", "-o", "json", fmt.Sprint("--allow-leaks=", want.Verdict != faults.Leaky))
	return s.untouched(ctx, trial, func() error {
		output, _ := cmd.CombinedOutput()
		return requireRefusal(cmd, string(output), exitBlocked, `"allowed": false`)
	})
}

// TestRelease has one clean pod, which a policy holds, meet each thing that must stop its release. Then it is released.
func TestRelease(t *testing.T) {
	ctx := t.Context()
	s := newSuite(ctx, t)
	trial := s.prepare(t, faults.ProtectedPod("released"))[0]
	must(t, trial.Break(ctx))

	t.Run("a writer appears between plan and apply", func(t *testing.T) {
		must(t, s.untouched(ctx, trial, func() error {
			cmd, output := s.confirmAfter(t, trial, trial.StartLateWriter)
			return requireRefusal(cmd, output, exitBlocked, "(props)")
		}))
		must(t, trial.StopWriter(ctx))
	})
	t.Run("the pod has been recreated between them", func(t *testing.T) {
		cmd, output := s.confirmAfter(t, trial, trial.Recreate)
		expect(t, requireRefusal(cmd, output, exitError, "has been recreated"))
		mustBeHeld(ctx, t, trial)
	})
	t.Run("the agent does not answer", func(t *testing.T) {
		must(t, s.lab.Run(ctx, "kill -STOP "+lab.AgentPID))
		defer func() { must(t, s.lab.Run(ctx, "kill -CONT "+lab.AgentPID)) }()
		must(t, s.untouched(ctx, trial, func() error {
			cmd := s.releaseCommand(ctx, t, trial, "--yes", "--allow-leaks", "--fresh-timeout=10s")
			output, _ := cmd.CombinedOutput()
			return requireRefusal(cmd, string(output), exitBlocked, "did not answer")
		}))
	})
	t.Run("nothing is in the way", func(t *testing.T) {
		output, err := s.releaseCommand(ctx, t, trial, "--yes").CombinedOutput()
		t.Logf("%s", output)
		must(t, err)
		held, err := trial.Held(ctx)
		if must(t, err); held {
			t.Error("the pod is still there")
		}
	})
}

// confirmAfter lets a release make its plan, changes something while it asks, and then says yes.
func (s *suite) confirmAfter(t *testing.T, trial *faults.Trial, change func(context.Context) error) (*exec.Cmd, string) {
	log, err := os.Create(filepath.Join(t.TempDir(), "output"))
	must(t, err)
	defer log.Close()
	output := func() string {
		content, err := os.ReadFile(log.Name())
		must(t, err)
		return string(content)
	}
	cmd := s.releaseCommand(t.Context(), t, trial)
	cmd.Stdout, cmd.Stderr = log, log
	keyboard, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	must(t, lab.Eventually(t.Context(), time.Minute, func() error {
		if said := output(); !strings.Contains(said, "Type yes") {
			return errors.New("release has not asked: " + said)
		}
		return nil
	}))
	must(t, change(t.Context()))
	_, err = fmt.Fprintln(keyboard, "yes")
	must(t, err)
	_ = cmd.Wait() // the caller checks the exit status
	t.Log(output())
	return cmd, output()
}
