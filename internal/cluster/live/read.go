// Package live fills a cluster.Snapshot from an API server.
package live

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

const progressEvery = 500

// Cluster is where to read from.
type Cluster struct {
	Config *rest.Config
	// OwnNamespace is read instead by a user who may not read all namespaces.
	OwnNamespace string
	// Progress is told how far a scan has come, by one goroutine at a time.
	Progress func(status string)
	// Fresh is nil unless agents are to be asked for a look, which is the reader's only write.
	Fresh *Fresh
	// Mirror, if set, answers what it can in place of the API server.
	Mirror *Mirror
}

type reader struct {
	client   *client
	mirror   *Mirror
	progress func(string)
	// offered asks discovery once, after the first resource has answered 404 or 405.
	offered func() ([]*metav1.APIResourceList, error)

	mu       sync.Mutex
	snapshot *cluster.Snapshot
	podsSeen int
	// inFlight holds when each open request began, and hanging the error of each sort of list that has timed out.
	inFlight map[cluster.Query]time.Time
	hanging  map[cluster.Query]error
}

// Read fails only if it cannot list what the scope asks about. Whatever else is missing shows in the snapshot's coverage.
func (c Cluster) Read(ctx context.Context, scope cluster.Scope, needs cluster.Needs) (*cluster.Snapshot, error) {
	snapshot, err := c.read(ctx, scope, needs)
	if !apierrors.IsForbidden(err) || scope.Namespace != "" || scope.AnyKind() {
		return snapshot, err
	}
	refused := scope.Subject()
	scope.Namespace = c.OwnNamespace
	own, ownErr := c.read(ctx, scope, needs)
	if ownErr != nil {
		return nil, err
	}
	own.Gap = fmt.Errorf("%w; name a namespace that you may read with -n", err)
	own.Cover(refused, cluster.Coverage{
		Outcome: cluster.Forbidden, Source: "other namespaces", Err: fmt.Errorf("only %s was read: %w", c.OwnNamespace, err),
	})
	return own, nil
}

func (c Cluster) read(ctx context.Context, scope cluster.Scope, needs cluster.Needs) (*cluster.Snapshot, error) {
	client, err := newClient(c.Config)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", c.Config.Host, err)
	}
	r := &reader{
		client: client, mirror: c.Mirror, progress: c.Progress, snapshot: cluster.NewSnapshot(scope),
		inFlight: map[cluster.Query]time.Time{}, hanging: map[cluster.Query]error{},
	}
	r.offered = sync.OnceValues(func() ([]*metav1.APIResourceList, error) {
		_, lists, err := client.discovery.ServerGroupsAndResourcesWithContext(ctx)
		return lists, err
	})
	defer r.reportWaits()()
	if scope.View == cluster.ObjectView {
		if err := r.resolve(ctx); err != nil {
			return nil, err
		}
	}
	if err := r.fill(ctx, needs); err != nil {
		return nil, err
	}
	if c.Mirror != nil {
		c.Mirror.prune()
	}
	if c.Fresh == nil {
		return r.snapshot, nil
	}
	r.look(ctx, *c.Fresh)
	return r.snapshot, r.fill(ctx, needs)
}

func (r *reader) fill(ctx context.Context, needs cluster.Needs) error {
	return r.snapshot.Fill(needs, func(round []cluster.Query) error {
		first, rest := inTurn(round)
		for _, queries := range [][]cluster.Query{first, rest} {
			inParallel(r, "Reading", queries, func(query cluster.Query) { r.answer(ctx, query) })
		}
		r.snapshot.Clock = r.client.dates.clock()
		for _, query := range round {
			if err := r.noteGap(query); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

func (r *reader) answer(ctx context.Context, query cluster.Query) {
	if r.mirror != nil && r.answerFromMirror(ctx, query) {
		return
	}
	err := r.ask(query, func() error {
		if query.Kind == cluster.Discovery {
			return r.discover(ctx)
		}
		return r.client.read(ctx, query, func(object cluster.Object) { r.keep(query, object) })
	})
	coverage := r.confirmNotServed(query, cluster.Coverage{Outcome: outcomeOf(err, query.Name), Err: err})
	r.locked(func() { r.snapshot.Cover(query, coverage) })
}

func (r *reader) answerFromMirror(ctx context.Context, query cluster.Query) bool {
	objects, coverage, answered := r.mirror.answer(ctx, query)
	if answered {
		coverage = r.confirmNotServed(query, coverage)
		r.locked(func() {
			for _, object := range values.Filter(objects, func(o cluster.Object) bool { return r.snapshot.Keeps(query, o) }) {
				r.snapshot.Put(object)
			}
			r.snapshot.Cover(query, coverage)
		})
	}
	return answered
}

func (r *reader) keep(query cluster.Query, object cluster.Object) {
	r.locked(func() {
		if pod := cluster.As[corev1.Pod](object); pod != nil && r.asksForScope(query) {
			r.snapshot.CountPod(pod)
			if r.podsSeen++; r.podsSeen%progressEvery == 0 {
				r.progress(fmt.Sprintf("Reading pods: %d so far", r.podsSeen))
			}
		}
		if r.snapshot.Keeps(query, object) {
			r.snapshot.Put(detach(object))
		}
	})
}

func (r *reader) asksForScope(query cluster.Query) bool {
	return query == r.snapshot.Scope.Pods(query.Namespace) && !r.snapshot.Scope.AnyKind()
}

// noteGap records a failure to read what the scope asks about, and returns it if no answer is left to give.
func (r *reader) noteGap(query cluster.Query) error {
	scope, coverage := r.snapshot.Scope, r.snapshot.Coverage(query)
	var gap error
	var tolerable bool
	switch {
	case coverage.Outcome == cluster.Seen:
		return nil
	case scope.AnyKind():
		return subjectError(scope, query, coverage)
	case r.asksForScope(query):
		// One of several terminating namespaces may be closed to the user.
		gap = fmt.Errorf("cannot list pods: %w", coverage.Err)
		tolerable = scope.View == cluster.NamespaceView && r.snapshot.Outcome(scope.Namespaces()) == cluster.Seen
	case query != scope.Namespaces():
		return nil
	case scope.View == cluster.NamespaceView && query.Name == "":
		gap = fmt.Errorf("cannot list namespaces: %w", coverage.Err)
	case scope.View == cluster.NamespaceView && coverage.Outcome == cluster.Absent:
		gap = fmt.Errorf("namespace %q %w", query.Name, cluster.ErrNotFound)
	case scope.View == cluster.NamespaceView:
		// Its stuck pods are the best answer for a user who may not read the namespace.
		gap, tolerable = fmt.Errorf("cannot read the namespace: %w", coverage.Err), coverage.Outcome == cluster.Forbidden
	case coverage.Outcome == cluster.Absent:
		// Its pods may have been stranded, or their containers may run on.
		gap, tolerable = fmt.Errorf("cannot read the namespace: %w", coverage.Err), true
	case query.Name == "":
		gap, tolerable = fmt.Errorf("cannot list namespaces: %w", coverage.Err), true
	default:
		return nil
	}
	if !tolerable {
		return gap
	}
	r.snapshot.Gap = cmp.Or(r.snapshot.Gap, gap)
	return nil
}

// subjectError leaves it to the answer that an object does not exist.
func subjectError(scope cluster.Scope, query cluster.Query, coverage cluster.Coverage) error {
	switch {
	case query != scope.Subject(), coverage.Outcome == cluster.Absent:
		return nil
	case scope.View == cluster.AllView:
		return fmt.Errorf("cannot ask which kinds there are: %w", coverage.Err)
	}
	return fmt.Errorf("cannot read %s/%s: %w", scope.Type, scope.Name, coverage.Err)
}

func (r *reader) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

// inParallel does each item, a bounded number at a time, and reports progress.
func inParallel[T any](r *reader, doing string, items []T, do func(T)) {
	var group errgroup.Group
	group.SetLimit(maxInFlight)
	done := 0
	for _, item := range items {
		group.Go(func() error {
			do(item)
			r.locked(func() {
				done++
				r.progress(fmt.Sprintf("%s: %d of %d requests", doing, done, len(items)))
			})
			return nil
		})
	}
	_ = group.Wait() // a failure is recorded, not returned
}
