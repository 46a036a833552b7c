package main

import (
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/collect"
	"github.com/pastgrace/pastgrace/internal/node/pass"
)

func checkCommand() *cobra.Command {
	var (
		node            nodeFlags
		view            reportFlags
		namespace, save string
	)
	cmd := &cobra.Command{
		Use:   "check [POD...]",
		Short: "Diagnose this node's stuck pods once, without writing to the cluster",
		Long:  "Diagnose this node's stuck pods once, without writing to the cluster.\n\n" + exitCodes,
		Example: `  kubectl -n pastgrace exec AGENT-POD -- pastgrace check
  kubectl -n pastgrace exec AGENT-POD -- pastgrace check --save - > evidence.json
  sudo pastgrace check --save evidence.json`,
		RunE: func(cmd *cobra.Command, names []string) error {
			cluster, err := node.connectOnce(cmd.Context())
			if err != nil {
				return err
			}
			node.Only = func(podNamespace, name string) bool {
				return (namespace == "" || podNamespace == namespace) && (len(names) == 0 || slices.Contains(names, name))
			}
			seen, err := pass.New(collect.New(node.Options, cluster), node.Node, node.StuckAfter).Once(cmd.Context())
			if err != nil {
				return err
			}
			// The report is printed even if the evidence cannot be written.
			reportTo := cmd.OutOrStdout()
			if save == standardStream {
				reportTo = cmd.ErrOrStderr()
			}
			result := view.print(reportTo, seen)
			if save != "" {
				if err := saveEvidence(save, cmd.OutOrStdout(), seen); err != nil {
					return fmt.Errorf("--save: %w", err)
				}
			}
			return result
		},
	}
	node.register(cmd)
	view.register(cmd)
	cmd.Flags().StringVarP(&namespace, "namespace", "n", "", "check only pods in this namespace")
	cmd.Flags().StringVar(&save, "save", "",
		"save the evidence to this file for pastgrace replay; - writes it to standard output, and the report to standard error")
	return cmd
}

// standardStream stands for standard input or output in place of a file's name.
const standardStream = "-"

func saveEvidence(path string, stdout io.Writer, seen evidence.Evidence) error {
	data, err := evidence.Marshal(seen)
	if err != nil {
		return err
	}
	if path == standardStream {
		_, err = stdout.Write(data)
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
