package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/live"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/version"
)

func newCommand(streams genericiooptions.IOStreams) *cobra.Command {
	o := &options{streams: streams, kube: genericclioptions.NewConfigFlags(true), format: render.Table}
	o.kube.CacheDir = nil // discovery is never cached

	root := &cobra.Command{
		Use:         "kubectl-pastgrace [TYPE/NAME]",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl pastgrace"},
		Short:       "Explain why a pod, or any other object, is stuck Terminating",
		Long: `Explain why a pod, or any other object, is stuck Terminating, and whether a
force delete is safe. It works with or without the pastgrace agents, on a live
cluster or on a dump. Only release --apply changes an object.

Exit code: 1 if anything is stuck, otherwise 2 if not everything could be read,
otherwise 0.`,
		Example: `  kubectl pastgrace -A                # stuck pods and namespaces, by root cause
  kubectl pastgrace all -A            # the same for every kind
  kubectl pastgrace pod/db-0 -n shop  # one pod
  kubectl pastgrace pod/db-0 --probe  # the same, with no agent installed
  kubectl pastgrace sts/db -n shop    # what a rollout waits for
  kubectl pastgrace ns/shop           # what blocks a namespace
  kubectl pastgrace pvc/data -w       # one object, until it is deleted
  kubectl pastgrace drain worker-1    # what blocks a drain, or would
  kubectl pastgrace forecast ns/shop  # what would hang if it were deleted
  kubectl pastgrace -f must-gather/   # any of these, from a dump`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: o.completeObject,
		Version:           version.String(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		RunE:              o.runRoot,
		PersistentPreRun: func(cmd *cobra.Command, _ []string) {
			o.fresh, o.stuckAfterGiven = o.fresh || o.probe.enabled, cmd.Flags().Changed("stuck-after")
		},
	}
	root.SetVersionTemplate("kubectl-pastgrace {{.Version}}\n")
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})

	root.Flags().BoolVarP(&o.allNamespaces, "all-namespaces", "A", false, "Check every namespace, and the namespaces themselves")
	root.Flags().StringVarP(&o.selector, "selector", "l", "", "Check only the pods that match this label selector")
	root.Flags().StringVar(&o.node, "node", "",
		"Check only this node, in every namespace unless -n is given, and show what blocks its drain")
	root.Flags().BoolVar(&o.progressing, "all", false, "Also list the deletions that are not stuck")

	shared := root.PersistentFlags()
	shared.StringArrayVarP(&o.dumps, "filename", "f", nil,
		"Read a dump instead of the cluster: a file, a folder, or - for standard input; may be repeated")
	shared.StringVar(&o.takenAt, "at", "",
		"When the dump was taken, such as 2025-03-01T10:05:00Z (default: taken from the dump, or else now)")
	shared.DurationVar(&o.stuckAfter, "stuck-after", cluster.DefaultStuckAfter,
		"How long past its deadline a deletion counts as stuck, if no agent reports on it")
	shared.BoolVar(&o.fresh, "fresh", false,
		"Ask the agents for a new scan, also of pods within their grace period, and ask the API server with dry runs")
	shared.DurationVar(&o.freshTimeout, "fresh-timeout", 30*time.Second, "How long to wait for --fresh")
	o.probe.register(shared)
	shared.StringVar(&o.saveTo, "save", "", "Save what the answer has read, without credentials, in a file that -f reads")
	shared.StringArrayVar(&o.profilePaths, "profiles", nil, "Add the profiles in a file or a directory; may be repeated")
	shared.BoolVar(&o.builtInProfiles, "builtin-profiles", true, "Use what the plugin knows of other projects")
	shared.VarP(&o.format, "output", "o", "Output format: "+strings.Join(render.FormatNames(), ", "))
	shared.BoolVarP(&o.watching, "watch", "w", false, "Print each change until the deletions in scope have finished; implies --all")
	// kubectl's own flag takes any default but 0 for an override, which would turn off the in-cluster configuration.
	o.kube.Timeout = nil
	shared.StringVar(&o.requestTimeout, "request-timeout", "30s", "How long to wait for one request, such as 1s or 2m; 0 waits forever")
	separateKubectlFlags(root, o.kube)

	root.AddCommand(&cobra.Command{
		Use: "pod NAME", Aliases: []string{"pods", "po"}, Short: "Explain one pod; the same as pod/NAME",
		Args: cobra.ExactArgs(1), ValidArgsFunction: firstArgument(o.complete(live.TerminatingPods)),
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.runObject(cmd.Context(), "pod", strings.TrimPrefix(args[0], "pod/"))
		},
	}, &cobra.Command{
		Use: "namespace [NAME]", Aliases: []string{"namespaces", "ns"},
		Short: "Explain one namespace, or every terminating one",
		Args:  cobra.MaximumNArgs(1), ValidArgsFunction: firstArgument(o.complete(live.TerminatingNamespaces)),
		RunE: o.runNamespace,
	}, &cobra.Command{
		Use: "version", Short: "Print the plugin's version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintln(streams.Out, "kubectl-pastgrace", version.String())
			return err
		},
	})
	root.AddCommand(newDoctorCommand(o), newDrainCommand(o), newReleaseCommand(o), newAllCommand(o), newForecastCommand(o))
	o.completeFlags(root)
	return root
}

// refuseWatch is for the commands that answer once.
func (o *options) refuseWatch(cmd *cobra.Command, _ []string) error {
	if o.watching {
		return fmt.Errorf("%s answers once, so it cannot be used with --watch", cmd.Name())
	}
	return nil
}

// refuseProbe is for the commands that also ask an agent about more than its terminating pods.
func (o *options) refuseProbe(cmd *cobra.Command, args []string) error {
	if o.probe.enabled {
		return fmt.Errorf("--probe scans only pods that are being deleted, so it cannot be used with %s", cmd.Name())
	}
	return o.refuseWatch(cmd, args)
}
