// Package agent runs the node agent. It watches a node's pods, decides when and how thoroughly to scan the node, and passes
// its findings to package reporter.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/collect"
	"github.com/pastgrace/pastgrace/internal/node/kube"
	"github.com/pastgrace/pastgrace/internal/telemetry"
	"github.com/pastgrace/pastgrace/internal/version"
	"github.com/pastgrace/pastgrace/reporter"
)

// Options configures an agent. Each field is the flag of the same name.
type Options struct {
	NodeName string
	API      *rest.Config
	// StuckAfter and HostRoot have their defaults when empty.
	StuckAfter time.Duration
	HostRoot   string
	// These four are discovered when empty.
	CRIEndpoint, KubeletUnit, RuntimeUnit, KubeletRoot string
	// ListenAddress serves health and metrics. Empty serves nothing.
	ListenAddress string
	// MetricsAllowFrom lists who may read the metrics, in addition to loopback, private and shared addresses and the node's
	// pod CIDRs.
	MetricsAllowFrom []netip.Prefix
	DryRun           bool
	// NodeCondition keeps the Node condition PodTeardownBlocked.
	NodeCondition bool
	// Log receives the log records. Nil means slog.Default.
	Log *slog.Logger
}

// The defaults of the options, and of the flags.
const (
	DefaultStuckAfter = 30 * time.Second
	DefaultHostRoot   = "/proc/1/root"
)

func (o Options) withDefaults() (Options, error) {
	switch {
	case o.NodeName == "":
		return o, errors.New("the option NodeName is empty")
	case o.API == nil:
		return o, errors.New("the option API is nil")
	case o.StuckAfter < 0:
		return o, fmt.Errorf("the option StuckAfter is negative: %s", o.StuckAfter)
	}
	o.StuckAfter, o.HostRoot = cmp.Or(o.StuckAfter, DefaultStuckAfter), cmp.Or(o.HostRoot, DefaultHostRoot)
	o.Log = cmp.Or(o.Log, slog.Default())
	return o, nil
}

// Run diagnoses the node's stuck pods until ctx ends. It returns an error only at startup, for invalid options. An
// unavailable runtime, systemd or API server is treated as evidence.
func Run(ctx context.Context, options Options) error {
	options, err := options.withDefaults()
	if err != nil {
		return err
	}
	client, err := kube.NewClient(options.API, options.NodeName)
	if err != nil {
		return err
	}
	var listener net.Listener
	if options.ListenAddress != "" {
		if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", options.ListenAddress); err != nil {
			return fmt.Errorf("cannot serve metrics; the agent shares the host's ports, so choose a free one with --listen-address: %w", err)
		}
	}
	pods := kube.NewPods(client)
	node := collect.New(collect.Options{
		StuckAfter: options.StuckAfter, HostRoot: options.HostRoot,
		Layout: evidence.Layout{
			CRIEndpoint: options.CRIEndpoint, KubeletRoot: options.KubeletRoot,
			KubeletUnit: options.KubeletUnit, RuntimeUnit: options.RuntimeUnit,
		},
	}, collect.Cluster{Client: client, Pods: pods})
	out := newReporter(options, client, pods)
	l := newLoop(options, pods, node, out)

	options.Log.Info("started", "version", version.Version(), "commit", version.Commit(), "dryRun", options.DryRun)
	var running sync.WaitGroup
	running.Go(func() { pods.Watch(ctx) })
	running.Go(func() { out.Run(ctx) })
	if !options.DryRun {
		running.Go(func() { client.WatchReport(ctx, &reportWatch{Reporter: out, loop: l}) })
	}
	if listener != nil {
		peers := telemetry.Peers{AllowFrom: options.MetricsAllowFrom, PodCIDRs: kube.NewPodCIDRs(client).Get, Log: options.Log}
		running.Go(func() { l.serve(ctx, listener, peers.Restrict(out.Metrics())) })
	}
	l.run(ctx)
	running.Wait()
	return nil
}

func newReporter(options Options, client *kube.Client, pods *kube.Pods) *reporter.Reporter {
	target := func(pod *kube.Pod) *reporter.Pod {
		if pod == nil {
			return nil
		}
		return &reporter.Pod{ObjectMeta: pod.ObjectMeta, Condition: pod.Condition}
	}
	settings := reporter.Options{
		Node:    options.NodeName,
		Log:     options.Log,
		Now:     client.Now,
		Reached: client.Reached,
		Settle:  2 * options.StuckAfter,
		Cached:  func(uid types.UID) *reporter.Pod { return target(pods.Get(uid)) },
		Fetch: func(ctx context.Context, namespace, name string, uid types.UID) (*reporter.Pod, error) {
			pod, err := pods.Fetch(ctx, namespace, name, uid)
			return target(pod), err
		},
	}
	if !options.DryRun {
		settings.API, settings.NodeUID, settings.MissingRights = client.REST(), client.NodeUID, kube.NewRights(client).Missing
	}
	if options.NodeCondition {
		settings.NodeCondition = client.NodeCondition
	}
	return reporter.New(settings)
}
