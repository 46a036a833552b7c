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

// inTurn splits a round in two: the first query for each resource, and the rest. If the first hangs, the rest are spared.
func inTurn(round []cluster.Query) (first, rest []cluster.Query) {
	met := map[cluster.Kind]bool{}
	for _, query := range round {
		if kind := query.Kind.Metadata(); query.Name == "" && met[kind] {
			rest = append(rest, query)
		} else {
			met[kind], first = met[kind] || query.Name == "", append(first, query)
		}
	}
	return first, rest
}

// ask runs a request, unless the same sort of request for its resource has already timed out.
func (r *reader) ask(query cluster.Query, request func() error) (err error) {
	// The filter is part of the sort, since a list across namespaces may time out by its size alone.
	sort := cluster.Query{Kind: query.Kind, Keep: query.Keep}
	r.locked(func() {
		if err = r.hanging[sort]; err == nil || query.Name != "" {
			err, r.inFlight[query] = nil, time.Now()
		}
	})
	if err != nil {
		return err
	}
	err = request()
	r.locked(func() {
		delete(r.inFlight, query)
		if query.Name == "" && timedOut(err) {
			r.hanging[sort] = err
		}
	})
	return err
}

func timedOut(err error) bool {
	netError, isNetError := errors.AsType[net.Error](err)
	return (isNetError && netError.Timeout()) ||
		apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) || apierrors.IsTooManyRequests(err)
}

// reportWaits tells of the oldest open request until it is stopped, if nothing else has been told meanwhile.
func (r *reader) reportWaits() (stop func()) {
	ticker, done := time.NewTicker(waitingEvery), make(chan struct{})
	go func() {
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				r.locked(r.reportOldest)
			}
		}
	}()
	return func() {
		ticker.Stop()
		done <- struct{}{} // unlike a close, this waits for a report that is under way
	}
}

func (r *reader) reportOldest() {
	if len(r.inFlight) == 0 {
		return
	}
	oldest := slices.MinFunc(slices.Collect(maps.Keys(r.inFlight)), func(a, b cluster.Query) int {
		return cmp.Or(r.inFlight[a].Compare(r.inFlight[b]), cmp.Compare(a.Kind.Resource, b.Kind.Resource))
	})
	if waited := time.Since(r.inFlight[oldest]); waited >= waitingEvery {
		r.progress(fmt.Sprintf("Waiting for the API server: %s, for %s", oldest.Kind.GroupResource(), waited.Truncate(time.Second)))
	}
}
