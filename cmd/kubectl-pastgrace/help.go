package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
)

// separateKubectlFlags moves kubectl's connection flags from every command's help to the command "options", as kubectl does.
func separateKubectlFlags(root *cobra.Command, kube *genericclioptions.ConfigFlags) {
	const width = 80
	connection := pflag.NewFlagSet("kubectl", pflag.ContinueOnError)
	kube.AddFlags(connection)
	usages := connection.FlagUsagesWrapped(width)
	connection.VisitAll(func(f *pflag.Flag) { f.Hidden = f.Name != "namespace" })
	root.PersistentFlags().AddFlagSet(connection)
	root.AddCommand(&cobra.Command{
		Use: "options", Short: "List the connection flags that every command takes", Args: cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) { fmt.Fprint(command.OutOrStdout(), usages) },
	})
	usage := strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", fmt.Sprintf(".FlagUsagesWrapped %d ", width))
	root.SetUsageTemplate(usage + `Use "kubectl pastgrace options" for connection flags such as --context.` + "\n")
}
