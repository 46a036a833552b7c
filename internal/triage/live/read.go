// Package live reads a triage.Snapshot from a cluster. It only gets and lists.
package live

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/triage"
)

// Cluster is where to read from.
type Cluster struct {
	Config *rest.Config
	// OwnNamespace is read instead by a user who may not read all namespaces.
	OwnNamespace string
	// Progress is told how far a scan has come, by one goroutine at a time.
	Progress func(status string)
}

type reader struct {
	client   *client
	scope    triage.Scope
	progress func(string)

	mu       sync.Mutex
	snapshot *triage.Snapshot
}

// Read fails only if it cannot list what the scope asks about. Whatever else is
// missing is named in the snapshot.
func (c Cluster) Read(ctx context.Context, scope triage.Scope) (*triage.Snapshot, error) {
	snapshot, err := c.read(ctx, scope)
	if apierrors.IsForbidden(err) && scope.Namespace == "" {
		scope.Namespace = c.OwnNamespace
		if own, ownErr := c.read(ctx, scope); ownErr == nil {
			own.Gap = fmt.Errorf("%w; name a namespace that you may read with -n", err)
			own.CouldNotRead("other namespaces", fmt.Sprintf("only %s was read: %v", c.OwnNamespace, err))
			return own, nil
		}
	}
	return snapshot, err
}

func (c Cluster) read(ctx context.Context, scope triage.Scope) (*triage.Snapshot, error) {
	client, err := newClient(c.Config)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", c.Config.Host, err)
	}
	r := &reader{client: client, scope: scope, progress: c.Progress, snapshot: triage.NewSnapshot()}
	if scope.View == triage.NamespaceView {
		err = r.readNamespacesThenPods(ctx)
	} else {
		err = r.readPodsThenNamespaces(ctx)
	}
	if err != nil {
		return nil, err
	}
	r.snapshot.Clock = client.date.clock()
	r.readNodes(ctx)
	r.readEvents(ctx)
	r.readBudgets(ctx)
	r.readContents(ctx)
	return r.snapshot, ctx.Err()
}

// update changes the snapshot from any goroutine.
func (r *reader) update(change func(*triage.Snapshot)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(r.snapshot)
}

// saw reports whether a read worked, and records the source as unseen if not.
func (r *reader) saw(source api.Source, err error) bool {
	if err != nil {
		r.update(func(s *triage.Snapshot) { s.CouldNotRead(source, err.Error()) })
	}
	return err == nil
}

// inParallel reads each item, a bounded number at a time, and reports progress.
func inParallel[T any](r *reader, what string, items []T, read func(T)) {
	var group errgroup.Group
	group.SetLimit(maxInFlight)
	done := 0
	for _, item := range items {
		group.Go(func() error {
			read(item)
			r.update(func(*triage.Snapshot) {
				done++
				r.progress(fmt.Sprintf("Reading %s: %d of %d", what, done, len(items)))
			})
			return nil
		})
	}
	_ = group.Wait() // a failed read is recorded, not returned
}
