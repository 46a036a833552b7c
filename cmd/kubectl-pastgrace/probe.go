package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/probe"
	"github.com/pastgrace/pastgrace/internal/render/view"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
	"github.com/pastgrace/pastgrace/internal/version"
)

// maxProbes keeps one command from starting a root pod on every node of a fleet.
const maxProbes = 20

type probeOptions struct {
	enabled bool
	probe.Prober
	// allowed holds the nodes for which the user has confirmed a probe.
	allowed []string
}

func (p *probeOptions) register(flags *pflag.FlagSet) {
	flags.BoolVar(&p.enabled, "probe", false, "Scan each node that has no working agent with a one-shot pod; implies --fresh")
	flags.StringVar(&p.Image, "probe-image", version.Image(), "The pastgrace image for --probe")
	flags.StringVar(&p.Namespace, "probe-namespace", "kube-system", "Where --probe creates its pod")
	flags.DurationVar(&p.Timeout, "probe-timeout", 2*time.Minute, "How long to wait for --probe, including the image pull")
}

// probeNodes scans the nodes whose agents have not answered, and stores the results as their reports.
func (o *options) probeNodes(ctx context.Context, snapshot *cluster.Snapshot, nodes []string, progress *view.Progress) error {
	nodes, err := cluster.Ask(ctx, snapshot, func(r cluster.Reader) ([]string, error) { return probe.Needed(r, nodes), nil })
	if err != nil || len(nodes) == 0 {
		return err
	}
	progress.Done()
	target, err := o.connect()
	if err = cmp.Or(err, o.confirmProbes(nodes)); err != nil {
		return err
	}
	// The first interrupt removes the probes, and a second ends the program.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop)
	prober := o.probe.Prober
	prober.Config, prober.StuckAfter = target.Config, o.stuckAfter
	prober.Warn = func(warning string) { fmt.Fprintln(o.streams.ErrOut, "warning:", text.Clean(warning)) }
	progress.Update("Probing " + text.Some(nodes))
	reports, failures := make([]*cluster.Report, len(nodes)), make([]error, len(nodes))
	var running sync.WaitGroup
	for i, node := range nodes {
		running.Go(func() { reports[i], failures[i] = prober.Probe(ctx, node) })
	}
	if running.Wait(); !slices.ContainsFunc(failures, saysSomethingOfNode) || ctx.Err() != nil {
		return cmp.Or(context.Cause(ctx), failures[0])
	}
	for i, node := range nodes {
		snapshot.PutProbe(node, reports[i], failures[i])
	}
	return nil
}

// saysSomethingOfNode is false for a failure that only the user's flags or rights have caused.
func saysSomethingOfNode(err error) bool {
	failure, _ := errors.AsType[*cluster.ProbeError](err)
	return err == nil || values.OrZero(failure).StoppedBy.OnNode()
}

func (o *options) confirmProbes(nodes []string) error {
	input, isFile := o.streams.In.(*os.File)
	switch {
	case len(nodes) > maxProbes:
		return fmt.Errorf("%d nodes would be probed, and the limit is %d; choose fewer with -n, -l or --node", len(nodes), maxProbes)
	case !isFile || !term.IsTerminal(int(input.Fd())):
		return nil
	case !slices.ContainsFunc(nodes, func(node string) bool { return !slices.Contains(o.probe.allowed, node) }):
		return nil
	}
	o.probe.allowed = append(o.probe.allowed, nodes...)
	return o.confirm(fmt.Sprintf("Run %s once on %s, as a root pod in namespace %s that only reads", o.probe.Image, text.Some(nodes), o.probe.Namespace))
}
