package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/pastgrace/pastgrace/internal/cluster/fleet"
	"github.com/pastgrace/pastgrace/internal/render/view"
	"github.com/pastgrace/pastgrace/internal/version"
)

func newDoctorCommand(o *options) *cobra.Command {
	command := &cobra.Command{
		Use: "doctor", Short: "Find the nodes that have no working agent",
		Long: `Find the nodes that have no working agent, or one with a failing source or a
missing permission, and say how to fix them.

Exit code: 1 if there are any, otherwise 2 if not everything could be read,
otherwise 0.`,
		Example: `  kubectl pastgrace doctor                            # from pods and reports
  kubectl pastgrace doctor --fresh                    # ask every agent now
  kubectl pastgrace doctor -l kubernetes.io/os=linux  # only these nodes`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions, PreRunE: o.refuseProbe,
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
	checkup, err := ask(ctx, o, fleet.Doctor{Nodes: nodes, Version: version.Version()})
	if err != nil {
		return err
	}
	return cmp.Or(view.WriteCheckup(o.streams.Out, checkup, o.style()), outcome(len(checkup.Problems) > 0, false))
}
