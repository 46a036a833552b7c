package main

import (
	"github.com/spf13/cobra"

	"github.com/pastgrace/pastgrace/internal/node/doctor"
	"github.com/pastgrace/pastgrace/internal/render"
)

func doctorCommand() *cobra.Command {
	var (
		node   nodeFlags
		format render.Format
	)
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Show what was discovered, which sources and permissions work, and how to fix the rest",
		Long: "Show what was discovered, which sources and permissions work, and how to fix the rest.\n\n" +
			"Exits 1 if a source fails or a permission is missing.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cluster, err := node.connectOnce(cmd.Context())
			if err != nil {
				return err
			}
			report, err := doctor.Run(cmd.Context(), node.Node, node.Options, cluster)
			if err != nil {
				return err
			}
			if format.Structured() {
				err = render.Encode(cmd.OutOrStdout(), format, report)
			} else {
				err = report.WriteText(cmd.OutOrStdout(), format == render.Wide)
			}
			if err == nil && !report.Healthy() {
				return errFound
			}
			return err
		},
	}
	node.register(cmd)
	registerFormat(cmd, &format)
	return cmd
}
