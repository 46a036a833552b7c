package live

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"k8s.io/klog/v2"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

const (
	// firstListWait is how long a reader waits for a kind's first list, so that a hung list affects only its own kind.
	firstListWait = time.Minute
	// A list or a watch can hang on a healthy connection, for example behind a proxy. A list has hung if it returns nothing
	// for listStallTimeout, the API server's own limit for a page. A quiet watch is normal, so each watch is given a short
	// timeout, and has hung if it is still open watchOverrun later.
	listStallTimeout = time.Minute
	watchOverrun     = 15 * time.Second
	// These get up to 100% jitter, so that the kinds do not renew at the same time.
	watchTimeout = 45 * time.Second
	maxBackoff   = 15 * time.Second
	// pollInterval is for a kind that cannot be watched or cannot be listed.
	pollInterval = 5 * time.Minute
)

var (
	errListHung  = errors.New("the list request got no response for " + listStallTimeout.String())
	errWatchHung = errors.New("the watch did not end at its timeout")
)

// standingQuery keeps the result of one query current. An informer would hold a full list in memory before filtering it, and
// of 50,000 pods only the few that are being deleted matter.
type standingQuery struct {
	client *client
	query  cluster.Query
	stop   context.CancelFunc
	// tried is closed once the first list has succeeded or failed.
	tried chan struct{}
	// wanted is guarded by the Mirror's lock.
	wanted bool
	// These belong to run. resumeFrom is the resourceVersion for the next watch, or "" if a list must come first.
	resumeFrom  string
	everWatched bool

	mu      sync.Mutex
	objects map[types.NamespacedName]cluster.Object
	// err says why the objects are not current.
	err error
}

func startStanding(ctx context.Context, client *client, query cluster.Query) *standingQuery {
	s := &standingQuery{client: client, query: query, tried: make(chan struct{}), err: errors.New("the first list has not finished")}
	ctx, s.stop = context.WithCancel(ctx)
	stopWaiting := sync.OnceFunc(func() { close(s.tried) })
	time.AfterFunc(firstListWait, stopWaiting)
	go s.run(ctx, stopWaiting)
	return s
}

// current returns the objects that match a query. With an error, they are the last known objects.
func (s *standingQuery) current(ctx context.Context, query cluster.Query) ([]cluster.Object, error) {
	select {
	case <-s.tried:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if query.Name == "" {
		inNamespace := func(o cluster.Object) bool { return query.Namespace == "" || o.Namespace == query.Namespace }
		return values.Filter(slices.Collect(maps.Values(s.objects)), inNamespace), s.err
	}
	if object, known := s.objects[types.NamespacedName{Namespace: query.Namespace, Name: query.Name}]; known {
		return []cluster.Object{object}, s.err
	}
	return nil, s.err
}

func (s *standingQuery) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func (s *standingQuery) setFailure(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = err
}

func (s *standingQuery) run(ctx context.Context, tried func()) {
	// An API server that has just started briefly refuses everything, so only repeated refusals count.
	const maxRefusals = 3
	refusals := 0
	for retry := time.Second; ctx.Err() == nil; retry = min(2*retry, maxBackoff) {
		var err error
		if s.resumeFrom == "" {
			s.resumeFrom, err = s.list(ctx)
			tried()
		}
		began := time.Now()
		if err == nil {
			err = s.watch(ctx)
		}
		if time.Since(began) > maxBackoff {
			retry = time.Second
		}
		pause := retry
		switch {
		case apierrors.IsResourceExpired(err), apierrors.IsGone(err), apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge):
			s.resumeFrom = ""
		case !s.everWatched && (apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err)):
			if s.resumeFrom, refusals = "", refusals+1; refusals >= maxRefusals {
				pause = pollInterval
			}
		default:
			s.setFailure(err)
		}
		select {
		case <-time.After(wait.Jitter(pause, 1)):
		case <-ctx.Done():
		}
	}
}

// list returns the resourceVersion of the first page. A watch from there misses nothing: it only repeats the changes that
// later pages already show.
func (s *standingQuery) list(ctx context.Context) (string, error) {
	objects := map[types.NamespacedName]cluster.Object{}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(listStallTimeout, func() { cancel(errListHung) })
	defer stalled.Stop()
	version, err := s.client.eachPage(ctx, s.query, func(object cluster.Object) {
		stalled.Reset(listStallTimeout)
		s.store(objects, object, true)
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err = cmp.Or(context.Cause(ctx), err); s.err != nil {
		return "", s.err
	}
	s.objects = objects
	return version, nil
}

func (s *standingQuery) store(objects map[types.NamespacedName]cluster.Object, object cluster.Object, exists bool) {
	key := types.NamespacedName{Namespace: object.Namespace, Name: object.Name}
	if exists && (s.query.By == nil || object.Deleting()) {
		objects[key] = detach(object)
	} else {
		delete(objects, key)
	}
}

// watch applies events until the first error. RetryWatcher renews the watch each time the API server ends it. It would
// also retry most errors, silently and without backoff, so every error cancels it instead.
func (s *standingQuery) watch(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(klog.NewContext(ctx, klog.Logger{}))
	defer fail(nil)
	hung := time.AfterFunc(watchTimeout, func() { fail(errWatchHung) })
	defer hung.Stop()
	// After a watch has hung or failed midway, a new list catches up even if every watch does.
	version, current := s.resumeFrom, watch.NewEmptyWatch()
	s.resumeFrom = ""
	open := func(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
		timeout := wait.Jitter(watchTimeout, 1)
		hung.Reset(timeout + watchOverrun)
		options.Watch, options.LabelSelector, options.TimeoutSeconds = true, s.query.Labels, new(int64(timeout.Seconds()))
		stream, err := s.client.watch(ctx, s.query, options)
		if err != nil {
			if ctx.Err() == nil {
				s.resumeFrom = options.ResourceVersion
			}
			fail(err)
			return nil, err
		}
		s.setFailure(nil)
		s.everWatched, current = true, watch.Filter(stream, func(event watch.Event) (watch.Event, bool) {
			if event.Type == watch.Error {
				fail(apierrors.FromObject(event.Object))
			}
			return event, true
		})
		return current, nil
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, version, &cache.ListWatch{WatchFuncWithContext: open})
	if err != nil { // the list had no resourceVersion
		return apierrors.NewMethodNotSupported(s.query.Kind.GroupResource(), "watch")
	}
	for event := range watcher.ResultChan() {
		if err := s.apply(event); err != nil {
			fail(err)
		}
	}
	for range current.ResultChan() { //nolint:revive // the filter's goroutine ends only once it is drained
	}
	return context.Cause(ctx)
}

func (s *standingQuery) apply(event watch.Event) error {
	if event.Type == watch.Error {
		return apierrors.FromObject(event.Object)
	}
	object, err := objectOf(s.query.Kind, event.Object)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.store(s.objects, object, event.Type != watch.Deleted)
	}
	return err
}
