package main

import (
	"fmt"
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
		Short: "Diagnose this node's stuck pods once, writing nothing to the cluster",
		Long:  "Diagnose this node's stuck pods once, writing nothing to the cluster.\n\n" + exitCodes,
		Example: `  kubectl -n pastgrace exec AGENT-POD -- pastgrace check
  sudo pastgrace check --kubeconfig /etc/kubernetes/kubelet.conf --save evidence.json`,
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
			// The report is printed even if the file cannot be written.
			result := view.print(cmd.OutOrStdout(), seen)
			if save != "" {
				if err := saveEvidence(save, seen); err != nil {
					return fmt.Errorf("--save: %w", err)
				}
			}
			return result
		},
	}
	node.register(cmd)
	view.register(cmd)
	cmd.Flags().StringVarP(&namespace, "namespace", "n", "", "look only at pods in this namespace")
	cmd.Flags().StringVar(&save, "save", "", "keep the evidence in this file, for pastgrace replay")
	return cmd
}

func saveEvidence(path string, seen evidence.Evidence) error {
	data, err := evidence.Marshal(seen)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
