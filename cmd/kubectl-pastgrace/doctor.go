package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/explain"
	"github.com/pastgrace/pastgrace/internal/render/view"
	"github.com/pastgrace/pastgrace/internal/version"
)

func newDoctorCommand(o *options) *cobra.Command {
	command := &cobra.Command{
		Use: "doctor", Short: "Find the nodes that have no working agent, or one that cannot see",
		Long: `Find the nodes that have no working agent, or one with a failing source or a missing right, and say how to mend them.

It exits 1 if there are any, otherwise 2 if it could not look, otherwise 0.`,
		Example: `  kubectl pastgrace doctor                             # from the agents' pods and reports
  kubectl pastgrace doctor --fresh                     # and have every agent answer now
  kubectl pastgrace doctor -l kubernetes.io/os=linux   # only these nodes`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions, PreRunE: o.refuseWatch,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.doctor(cmd.Context()) },
	}
	command.Flags().StringVarP(&o.selector, "selector", "l", "", "Check only the nodes that match this label selector")
	return command
}

func (o *options) doctor(ctx context.Context) error {
	nodes, err := labels.Parse(o.selector)
	if err != nil {
		return fmt.Errorf("invalid --selector: %w", err)
	}
	doctor := explain.Doctor{Nodes: nodes, Version: version.Version()}
	snapshot, err := o.read(ctx, question{cluster.Scope{}, doctor.Needs, doctor.Concerned})
	if err != nil {
		return err
	}
	checkup, err := doctor.Check(snapshot)
	if err != nil {
		return err
	}
	if err := view.WriteCheckup(o.streams.Out, checkup, o.style()); err != nil {
		return err
	}
	if len(checkup.Problems) > 0 {
		return errBlocked
	}
	return nil
}
