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
	// Nearly all that a list decodes is dropped at once, so collecting early keeps the peak down.
	debug.SetGCPercent(50)
	// While it refreshes, it holds two views. With thousands of pods stuck, that is worth collecting earlier still.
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
		Use: "pastgrace-watcher", Short: "Export the pods of silent nodes, nodes without an agent, and stuck objects of other kinds",
		Version: version.String(), Args: cobra.NoArgs, SilenceUsage: true, SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context(), stderr) },
	}
	flags := command.Flags()
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "credentials (default: the pod's service account)")
	flags.StringVar(&o.ListenAddress, "listen-address", ":9757", "where to serve /metrics, /healthz and /readyz; empty for nowhere")
	flags.DurationVar(&o.StuckAfter, "stuck-after", cluster.DefaultStuckAfter, "how long past its deadline a deletion may take")
	flags.DurationVar(&o.Interval, "interval", 30*time.Second, "the least time between two refreshes")
	flags.StringVar(&o.lease, "lease", "", "NAMESPACE/NAME of the Lease by which replicas elect a leader (default: no election)")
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
