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

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

const (
	// firstListWait is how long a reader waits for a kind's first list. One that hangs then costs only its own kind.
	firstListWait = time.Minute
	// A list or a watch can hang on a healthy connection, as behind a proxy. A list has hung if it gives nothing for
	// listStallsAfter, which is the API server's own limit for a page. A watch of a quiet kind may rightly give nothing, so
	// the API server is asked to end each one soon, and one that is still open watchOverrun later has hung.
	listStallsAfter = time.Minute
	watchOverrun    = 15 * time.Second
	// These are stretched by up to as much again, so that the kinds drift apart.
	watchLasts   = 45 * time.Second
	longestRetry = 15 * time.Second
	// listAgainAfter is for a kind that may not be watched, or not even listed.
	listAgainAfter = 5 * time.Minute
)

var (
	errListHung  = errors.New("its list got no answer for " + listStallsAfter.String())
	errWatchHung = errors.New("its watch did not end when it was due to")
)

// standingQuery keeps the answer to one query current. An informer would hold a whole list before it dropped any of
// it, and of 50,000 pods only the few that are being deleted matter.
type standingQuery struct {
	client *client
	query  cluster.Query
	stop   context.CancelFunc
	// tried is closed once the first list has ended, in whichever way.
	tried chan struct{}
	// wanted belongs to the Mirror, and its lock.
	wanted bool

	mu      sync.Mutex
	objects map[types.NamespacedName]cluster.Object
	// err says why the objects are not current.
	err error
}

func startStanding(ctx context.Context, client *client, query cluster.Query) *standingQuery {
	s := &standingQuery{client: client, query: query, tried: make(chan struct{}), err: errors.New("its first list has not ended")}
	ctx, s.stop = context.WithCancel(ctx)
	stopWaiting := sync.OnceFunc(func() { close(s.tried) })
	time.AfterFunc(firstListWait, stopWaiting)
	go s.run(ctx, stopWaiting)
	return s
}

// current returns the objects that a query asks for. With an error they are the last that were seen.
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
	var version string
	// An API server that has just started refuses everything for a moment, so only a refusal that lasts is believed.
	const believedAfter = 3
	refusals, everWatched := 0, false
	for retry := time.Second; ctx.Err() == nil; retry = min(2*retry, longestRetry) {
		var err error
		if version == "" {
			version, err = s.list(ctx)
			tried()
		}
		began, listed := time.Now(), err == nil
		if listed {
			version, err = s.follow(ctx, version)
			everWatched = everWatched || err == nil
		}
		if time.Since(began) > longestRetry {
			retry = time.Second
		}
		pause := retry
		switch {
		case apierrors.IsResourceExpired(err), apierrors.IsGone(err), apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge):
			version = ""
		case !everWatched && (apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err)):
			if version, refusals = "", refusals+1; refusals >= believedAfter {
				pause = listAgainAfter
			}
		case err != nil:
			s.setFailure(err)
		}
		select {
		case <-time.After(wait.Jitter(pause, 1)):
		case <-ctx.Done():
		}
	}
}

// list returns the version from which to watch. That of the first page loses nothing, since a change that a later page
// already shows only comes again.
func (s *standingQuery) list(ctx context.Context) (string, error) {
	objects := map[types.NamespacedName]cluster.Object{}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(listStallsAfter, func() { cancel(errListHung) })
	defer stalled.Stop()
	version, err := s.client.eachPage(ctx, s.query, func(object cluster.Object) {
		stalled.Reset(listStallsAfter)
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
	if exists && (s.query.Keep == cluster.Everything || object.Deleting()) {
		objects[key] = detach(object)
	} else {
		delete(objects, key)
	}
}

// follow applies one watch, and returns the version at which it ended. After one that has hung there is none, so that
// a list catches up even if every watch hangs.
func (s *standingQuery) follow(ctx context.Context, version string) (string, error) {
	lasts := wait.Jitter(watchLasts, 1)
	bounded, cancel := context.WithTimeout(ctx, lasts+watchOverrun)
	defer cancel()
	version, err := s.applyWatch(bounded, version, lasts)
	if bounded.Err() != nil {
		return "", errWatchHung
	}
	return version, err
}

func (s *standingQuery) applyWatch(ctx context.Context, version string, lasts time.Duration) (string, error) {
	stream, err := s.client.watch(ctx, s.query, metav1.ListOptions{
		Watch: true, ResourceVersion: version, LabelSelector: s.query.Labels, AllowWatchBookmarks: true,
		TimeoutSeconds: new(int64(lasts.Seconds())),
	})
	if err != nil {
		return version, err
	}
	defer stream.Stop()
	s.setFailure(nil)
	for event := range stream.ResultChan() {
		if event.Type == watch.Error {
			return version, apierrors.FromObject(event.Object)
		}
		object, err := objectOf(s.query.Kind, event.Object)
		if err != nil {
			return "", err
		}
		if version = object.Version; event.Type != watch.Bookmark {
			s.mu.Lock()
			s.store(s.objects, object, event.Type != watch.Deleted)
			s.mu.Unlock()
		}
	}
	return version, nil
}
