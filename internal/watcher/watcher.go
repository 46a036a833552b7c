// Package watcher exports what no agent can report: the pods of unreachable nodes, nodes without a working agent, and stuck
// objects of any other kind. It writes nothing to the cluster but its own Lease.
package watcher

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/live"
	"github.com/pastgrace/pastgrace/internal/telemetry"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/version"
)

// Options configures a watcher. Each field is the flag of the same name.
type Options struct {
	API                  *rest.Config
	StuckAfter, Interval time.Duration
	// ListenAddress serves health and metrics. Empty serves nothing.
	ListenAddress string
	// Lease is where replicas elect their leader. With no name, this one leads alone.
	Lease types.NamespacedName
	Log   *slog.Logger
}

// Run watches until ctx ends. It fails only at the start, and only for its options.
func Run(ctx context.Context, options Options) error {
	w := &watcher{Options: options, view: newView(options.Log)}
	w.API = rest.CopyConfig(options.API)
	w.API.UserAgent = "pastgrace-watcher/" + version.Version()
	if _, err := rest.HTTPClientFor(w.API); err != nil {
		return fmt.Errorf("API client: %w", err)
	}
	if w.ListenAddress != "" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", w.ListenAddress)
		if err != nil {
			return fmt.Errorf("cannot serve metrics: %w", err)
		}
		go w.serve(ctx, listener)
	}
	w.Log.Info("started", "version", version.Version(), "commit", version.Commit())
	if w.Lease.Name != "" {
		return w.campaign(ctx)
	}
	w.lead(ctx)
	return nil
}

type watcher struct {
	Options
	view *view
	// leading keeps a new term from beginning before the last has ended.
	leading sync.Mutex
}

// serve always reports the watcher as healthy: a restart while the API server is unreachable would lose the last view.
func (w *watcher) serve(ctx context.Context, listener net.Listener) {
	healthy := func(reply http.ResponseWriter, _ *http.Request) { fmt.Fprintln(reply, "ok") }
	metrics := promhttp.HandlerFor(newRegistry(w.view), promhttp.HandlerOpts{MaxRequestsInFlight: 4})
	if err := telemetry.Serve(ctx, listener, metrics, healthy); err != nil {
		w.Log.Error("serving stopped", "error", err)
	}
}

const (
	// refreshLimit allows for the first list of a large cluster's pods.
	refreshLimit = 3 * time.Minute
	// restFactor times a refresh's duration is the least pause after it, which bounds the load on the API server.
	restFactor = 5
)

// lead refreshes the view until ctx ends, and leaves it stale.
func (w *watcher) lead(ctx context.Context) {
	w.leading.Lock()
	defer w.leading.Unlock()
	w.view.setLeader(true)
	defer w.view.setLeader(false)
	mirror, err := live.NewMirror(ctx, w.API)
	if err != nil {
		w.view.fail(err)
		return
	}
	source := live.Cluster{Config: w.API, Mirror: mirror, Progress: func(string) {}}
	for first := true; ctx.Err() == nil; first = false {
		began, pause := time.Now(), w.Interval
		switch err := w.refresh(ctx, source); {
		case ctx.Err() != nil:
		case err != nil:
			w.view.fail(err)
		case !first: // the first has the lists, which the later ones do not repeat
			pause = max(pause, restFactor*time.Since(began))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func (w *watcher) refresh(ctx context.Context, source live.Cluster) error {
	ctx, cancel := context.WithTimeout(ctx, refreshLimit)
	defer cancel()
	// A request that hangs must not keep the view from being marked as stale.
	overdue := time.AfterFunc(max(w.Interval, time.Minute), func() { w.view.fail(errors.New("the API server is slow to answer")) })
	defer overdue.Stop()
	session, err := source.Open(ctx, w.StuckAfter)
	if err != nil {
		return err
	}
	defer session.Close()
	next, err := cluster.Ask(ctx, session.Snapshot, func(r cluster.Reader) (*status, error) { return statusSince(r, w.view.previous()) })
	if err == nil {
		overdue.Stop()
		source.Mirror.Prune()
		w.view.replace(text.Rewrite(next, text.Clean))
	}
	return err
}
