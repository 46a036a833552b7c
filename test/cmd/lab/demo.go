package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/pastgrace/pastgrace/test/faults"
	"github.com/pastgrace/pastgrace/test/lab"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

func demo(ctx context.Context, l *lab.Lab, _ []string) (err error) {
	plugin, err := l.Build(ctx, "kubectl-pastgrace")
	if err != nil {
		return err
	}
	if err := faults.Sweep(ctx, l); err != nil {
		return err
	}
	if err := l.Deploy(ctx); err != nil {
		return err
	}

	var trials []*faults.Trial
	for _, fault := range faults.OnePerBlocker() {
		trials = append(trials, faults.NewTrial(l, fault))
	}
	all := func(title string, stage func(*faults.Trial, context.Context) error) error {
		return toolbox.Step(title, func() error { return faults.Together(ctx, trials, stage) })
	}
	defer func() { err = errors.Join(err, all("Cleaning up", (*faults.Trial).Close)) }()

	if err := all("Starting three pods", (*faults.Trial).Make); err != nil {
		return err
	}
	if err := all("Setting a fault for each, and deleting them", (*faults.Trial).Break); err != nil {
		return err
	}
	if err := all("Waiting for the pods to say why they are stuck", showCondition); err != nil {
		return err
	}
	if err := showOverview(ctx, l, plugin); err != nil {
		return err
	}
	return all("Fixing the faults: the pods are then deleted by themselves", (*faults.Trial).Fix)
}

func showCondition(trial *faults.Trial, ctx context.Context) error { //nolint:revive // The shape of a method of Trial.
	condition, err := trial.AwaitCondition(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("\npod/%s, %s after its delete\n  Fault:    %s\n  Reason:   %s\n  Message:  %s\n\n",
		trial.Pod.Name, time.Since(trial.Deleted).Round(time.Second), trial.Fault.Story, condition.Reason, condition.Message)
	if want := trial.Fault.Want.Reason; faults.Reason(condition.Reason) != want {
		return fmt.Errorf("%s should say %s", trial.Pod.Name, want)
	}
	return nil
}

func showOverview(ctx context.Context, l *lab.Lab, plugin string) error {
	const somethingIsBlocked = 1
	fmt.Println("$ kubectl pastgrace -A")
	overview := l.Command(ctx, plugin, "-A")
	overview.Stdout, overview.Stderr = os.Stdout, os.Stderr
	err := overview.Run()
	fmt.Println()
	if overview.ProcessState.ExitCode() != somethingIsBlocked {
		return errors.Join(errors.New("kubectl pastgrace did not report the stuck pods"), err)
	}
	return nil
}
