// Package live fills a cluster.Snapshot from an API server.
package live

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

const progressEvery = 500

// Cluster is where to read from.
type Cluster struct {
	Config *rest.Config
	// OwnNamespace is that of the user's context.
	OwnNamespace string
	// Progress is told how far a scan has come, by one goroutine at a time.
	Progress func(status string)
	// Mirror, if set, answers what it can in place of the API server.
	Mirror *Mirror
}

// Session is one reading of a cluster. Its snapshot is filled as queries are asked of it.
type Session struct {
	*cluster.Snapshot
	client   *client
	mirror   *Mirror
	progress func(string)
	// offered asks discovery once, after the first resource has answered 404 or 405.
	offered     func() ([]*metav1.APIResourceList, error)
	stopReports func()

	mu       sync.Mutex
	podsRead int
	// inFlight holds when each open request began, and hanging the error of each type of list that has timed out.
	inFlight map[cluster.Query]time.Time
	hanging  map[listType]error
}

// Open makes no request yet. The caller closes the session.
func (c Cluster) Open(ctx context.Context, stuckAfter time.Duration) (*Session, error) {
	client, err := newClient(c.Config)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", c.Config.Host, err)
	}
	s := &Session{
		client: client, mirror: c.Mirror, progress: c.Progress, inFlight: map[cluster.Query]time.Time{}, hanging: map[listType]error{},
	}
	s.Snapshot = cluster.NewSnapshot(s.fill)
	s.Clock.StuckAfter = stuckAfter
	s.offered = sync.OnceValues(func() ([]*metav1.APIResourceList, error) {
		_, lists, err := client.discovery.ServerGroupsAndResourcesWithContext(ctx)
		return lists, err
	})
	s.stopReports = s.reportWaits()
	return s, nil
}

// Close ends the progress reports.
func (s *Session) Close() { s.stopReports() }

func (s *Session) fill(ctx context.Context, round []cluster.Request) error {
	first, others := inTurn(round)
	for _, requests := range [][]cluster.Request{first, others} {
		inParallel(s, "Reading", requests, func(request cluster.Request) { s.answer(ctx, request) })
	}
	s.UpdateClock()
	return ctx.Err()
}

func (s *Session) answer(ctx context.Context, request cluster.Request) {
	wanted, podsByNode := request.Filter(), map[string]int{}
	objects, coverage, mirrored := s.mirror.answer(ctx, request.Query)
	if !mirrored {
		err := s.send(request.Query, func() error {
			if request.Kind == cluster.Discovery {
				return s.discover(ctx)
			}
			return s.client.read(ctx, request.Query, func(object cluster.Object) {
				if pod := cluster.As[corev1.Pod](object); pod != nil {
					podsByNode[pod.Spec.NodeName]++
					s.locked(s.countPod)
				}
				if wanted(object) {
					objects = append(objects, detach(object))
				}
			})
		})
		coverage = cluster.Coverage{Outcome: outcomeOf(err, request.Name), Err: err, PodsByNode: podsByNode}
	}
	coverage = s.confirmNotServed(request.Query, coverage)
	s.locked(func() {
		for _, object := range objects {
			if !mirrored || wanted(object) {
				s.Put(object)
			}
		}
		s.CoverRequest(request, coverage)
	})
}

func (s *Session) countPod() {
	if s.podsRead++; s.podsRead%progressEvery == 0 {
		s.progress(fmt.Sprintf("Reading pods: %d so far", s.podsRead))
	}
}

func (s *Session) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// inParallel handles each item, a bounded number at a time, and reports progress.
func inParallel[T any](s *Session, activity string, items []T, do func(T)) {
	var group errgroup.Group
	group.SetLimit(maxInFlight)
	done := 0
	for _, item := range items {
		group.Go(func() error {
			do(item)
			s.locked(func() {
				done++
				s.progress(fmt.Sprintf("%s: %d of %d requests", activity, done, len(items)))
			})
			return nil
		})
	}
	_ = group.Wait() // a failure is recorded, not returned
}
