package live

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

// waitingEvery is how often a request that hangs, or is throttled, is reported.
const waitingEvery = time.Second

// inTurn splits a round in two: the first list of each resource, and the others. If the first hangs, they are not sent.
func inTurn(round []cluster.Request) (first, others []cluster.Request) {
	listed := map[cluster.Kind]bool{}
	for _, request := range round {
		if kind := request.Kind.Metadata(); request.Name == "" && listed[kind] {
			others = append(others, request)
		} else {
			listed[kind], first = listed[kind] || request.Name == "", append(first, request)
		}
	}
	return first, others
}

// send runs a request, unless a list of the same type has already timed out.
func (s *Session) send(query cluster.Query, request func() error) (err error) {
	// A list across namespaces may time out by its size alone, so it says nothing about one in a namespace.
	list := listType{query.Kind, query.Namespace == ""}
	s.locked(func() {
		if err = s.hanging[list]; err == nil || query.Name != "" {
			err, s.inFlight[query] = nil, time.Now()
		}
	})
	if err != nil {
		return err
	}
	err = request()
	s.locked(func() {
		delete(s.inFlight, query)
		if query.Name == "" && timedOut(err) {
			s.hanging[list] = err
		}
	})
	return err
}

func timedOut(err error) bool {
	netError, isNetError := errors.AsType[net.Error](err)
	return (isNetError && netError.Timeout()) ||
		apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) || apierrors.IsTooManyRequests(err)
}

// reportWaits reports the oldest open request until it is stopped.
func (s *Session) reportWaits() (stop func()) {
	ticker, done := time.NewTicker(waitingEvery), make(chan struct{})
	go func() {
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				s.locked(s.reportOldest)
			}
		}
	}()
	return func() {
		ticker.Stop()
		done <- struct{}{} // unlike a close, this waits for a report that is under way
	}
}

func (s *Session) reportOldest() {
	if len(s.inFlight) == 0 {
		return
	}
	oldest := slices.MinFunc(slices.Collect(maps.Keys(s.inFlight)), func(a, b cluster.Query) int {
		return cmp.Or(s.inFlight[a].Compare(s.inFlight[b]), cmp.Compare(a.Kind.Resource, b.Kind.Resource))
	})
	if waited := time.Since(s.inFlight[oldest]); waited >= waitingEvery {
		s.progress(fmt.Sprintf("Waiting for the API server: %s, for %s", oldest.Kind.GroupResource(), waited.Truncate(time.Second)))
	}
}

type listType struct {
	kind          cluster.Kind
	allNamespaces bool
}
