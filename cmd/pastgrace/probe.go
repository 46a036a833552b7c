package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/pastgrace/pastgrace/internal/node/collect"
	"github.com/pastgrace/pastgrace/internal/node/kube"
	"github.com/pastgrace/pastgrace/internal/node/pass"
)

// probeCommand is what the pod of `kubectl pastgrace --probe` runs. It prints evidence, which the plugin diagnoses.
func probeCommand() *cobra.Command {
	var node nodeFlags
	cmd := &cobra.Command{
		Use: "probe", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := node.validate(); err != nil {
				return err
			}
			briefing, err := kube.DecodeBriefing(os.Getenv(kube.BriefingVariable))
			if err != nil {
				return fmt.Errorf("$%s: %w", kube.BriefingVariable, err)
			}
			collector := collect.New(node.Options, collect.Cluster{Briefing: briefing, Pods: briefing.Listed()})
			seen, err := pass.New(collector, node.Node, node.StuckAfter).Once(cmd.Context())
			if err != nil {
				return err
			}
			return saveEvidence(standardStream, cmd.OutOrStdout(), seen)
		},
	}
	node.register(cmd)
	return cmd
}
