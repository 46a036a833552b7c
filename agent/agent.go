// Package agent is the node agent's loop: what to look at, when, and what was seen before.
package agent

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/pastgrace/pastgrace/internal/collect"
	"github.com/pastgrace/pastgrace/internal/diagnosis"
	"github.com/pastgrace/pastgrace/internal/kube"
	"github.com/pastgrace/pastgrace/internal/version"
	"github.com/pastgrace/pastgrace/reporter"
)

// Options configures an agent. Each field is the flag of the same name.
type Options struct {
	NodeName   string
	API        *rest.Config
	StuckAfter time.Duration
	HostRoot   string
	// These four are discovered when empty.
	CRIEndpoint, KubeletUnit, RuntimeUnit, KubeletRoot string
	// ListenAddress serves health and metrics. Empty serves nothing.
	ListenAddress string
	DryRun        bool
	Log           *slog.Logger
}

// Run diagnoses the node's stuck pods until ctx ends. It fails only at the
// start, and only for its options: a runtime, systemd or API server that is
// away is evidence.
func Run(ctx context.Context, options Options) error {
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
	layout := diagnosis.Layout{CRIEndpoint: options.CRIEndpoint, KubeletUnit: options.KubeletUnit, RuntimeUnit: options.RuntimeUnit, KubeletRoot: options.KubeletRoot}
	l := newLoop(options, pods,
		collect.New(collect.Options{Node: options.NodeName, StuckAfter: options.StuckAfter, HostRoot: options.HostRoot, Layout: layout}, collect.Cluster{Client: client, Pods: pods}),
		newReporter(options, client, pods))

	options.Log.Info("started", "version", version.Version(), "commit", version.Commit(), "dryRun", options.DryRun)
	var running sync.WaitGroup
	running.Go(func() { pods.Watch(ctx) })
	running.Go(func() { l.reporter.Run(ctx) })
	if listener != nil {
		running.Go(func() { l.serve(ctx, listener) })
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
	outputs := reporter.Options{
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
		outputs.API = client.REST()
	}
	return reporter.New(outputs)
}
