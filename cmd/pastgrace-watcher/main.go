// Command pastgrace-watcher exports the stuck deletions that no agent can report.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/telemetry"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/version"
	"github.com/pastgrace/pastgrace/internal/watcher"
)

const exitError = 2

func main() {
	// Nearly everything that a list decodes is dropped at once, so early garbage collection lowers the peak.
	debug.SetGCPercent(50)
	// A refresh holds both the old and the new view. With thousands of stuck pods, a memory limit lowers the peak further.
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(108 << 20)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var o options
	command := &cobra.Command{
		Use: "pastgrace-watcher", Short: "Export metrics for stuck pods on unreachable nodes, nodes without an agent, and other stuck objects",
		Version: version.String(), Args: cobra.NoArgs, SilenceUsage: true, SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context(), stderr) },
	}
	flags := command.Flags()
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "kubeconfig file (default: the pod's service account)")
	flags.StringVar(&o.ListenAddress, "listen-address", ":9757", "address for /metrics, /healthz and /readyz; empty disables them")
	flags.DurationVar(&o.StuckAfter, "stuck-after", cluster.DefaultStuckAfter, "how long past its deadline a deletion may take before it counts as stuck")
	flags.DurationVar(&o.Interval, "interval", 30*time.Second, "minimum time between two refreshes")
	flags.StringVar(&o.lease, "lease", "", "NAMESPACE/NAME of the Lease for leader election (default: no election)")
	flags.StringVar(&o.logFormat, "log-format", "json", "json or text")
	command.SetArgs(args)
	command.SetOut(stdout)
	command.SetErr(stderr)
	if err := command.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(stderr, "pastgrace-watcher:", text.Clean(err.Error()))
		return exitError
	}
	return 0
}

type options struct {
	watcher.Options
	kubeconfig, lease, logFormat string
}

func (o *options) run(ctx context.Context, log io.Writer) (err error) {
	o.Lease.Namespace, o.Lease.Name, _ = strings.Cut(o.lease, "/")
	switch {
	case o.StuckAfter < 0:
		return errors.New("--stuck-after cannot be negative")
	case o.Interval < time.Second:
		return errors.New("--interval must be at least 1s")
	case o.lease != "" && (o.Lease.Namespace == "" || o.Lease.Name == ""):
		return fmt.Errorf("--lease must be NAMESPACE/NAME, not %q", o.lease)
	}
	if _, _, err = net.SplitHostPort(o.ListenAddress); err != nil && o.ListenAddress != "" {
		return fmt.Errorf("--listen-address: %w", err)
	}
	if o.Log, err = telemetry.NewLogger(log, o.logFormat, 0); err != nil {
		return err
	}
	klog.SetSlogLogger(o.Log)
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: o.kubeconfig}
	o.API, err = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if o.kubeconfig == "" && clientcmd.IsEmptyConfig(err) {
		return errors.New("no --kubeconfig was given, and this is not a pod")
	}
	if err != nil {
		return err
	}
	return watcher.Run(ctx, o.Options)
}
