package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pastgrace/pastgrace/evidence"
)

// Source is one reader of evidence.
type Source struct {
	// Name is what findings, metrics and doctor call it. Several readers may share one.
	Name    evidence.Source
	Timeout time.Duration
	// Read gets the state as the earlier steps have left it, and must change nothing that it points to: after its
	// timeout it runs on by itself. It may return what it did read together with an error.
	Read func(context.Context, State) (Apply, error)
}

// Apply stores what a source has read. It replaces the maps and pointers that it changes, and never writes through them.
type Apply func(*State)

// A step is the sources that are read side by side.
type step []*Source

// partialResultWait is how long a reader has after its timeout to return what it has got.
const partialResultWait = time.Second

// runner reads sources, and enforces their timeouts even if they ignore their context.
type runner struct {
	attempts map[*Source]attempt
	// abandoned holds the reads that outlasted their timeout. Each may hold a thread, so there is one a source at most.
	abandoned map[*Source]<-chan attempt
}

type attempt struct {
	apply Apply
	err   error
	took  time.Duration
}

func newRunner() *runner {
	return &runner{attempts: map[*Source]attempt{}, abandoned: map[*Source]<-chan attempt{}}
}

func (r *runner) run(ctx context.Context, steps []step, state *State) {
	for _, sources := range steps {
		began := time.Now()
		reads := make([]<-chan attempt, len(sources))
		for i, source := range sources {
			reads[i] = r.start(ctx, source, *state)
		}
		for i, source := range sources {
			result := r.await(ctx, source, reads[i], began)
			if result.apply != nil {
				result.apply(state)
			}
			r.attempts[source] = attempt{err: result.err, took: result.took}
		}
	}
}

func (r *runner) start(ctx context.Context, source *Source, state State) <-chan attempt {
	done := make(chan attempt, 1)
	if earlier, blocked := r.abandoned[source]; blocked && len(earlier) == 0 {
		done <- attempt{err: errors.New("an earlier read is still blocked")}
		return done
	}
	delete(r.abandoned, source)
	go func() {
		ctx, cancel := context.WithTimeout(ctx, source.Timeout)
		defer cancel()
		began := time.Now()
		apply, err := source.Read(ctx, state)
		done <- attempt{apply, err, time.Since(began)}
	}()
	return done
}

func (r *runner) await(ctx context.Context, source *Source, read <-chan attempt, began time.Time) attempt {
	select {
	case result := <-read:
		return result
	case <-time.After(time.Until(began.Add(source.Timeout + partialResultWait))):
	case <-ctx.Done():
	}
	if len(read) > 0 { // it ended while another source of its step was awaited
		return <-read
	}
	r.abandoned[source] = read
	return attempt{err: cmp.Or(ctx.Err(), fmt.Errorf("the read blocked for %s", source.Timeout)), took: time.Since(began)}
}

// forget drops the attempts at sources that will not be read again for a while.
func (r *runner) forget(steps []step) {
	for _, source := range slices.Concat(steps...) {
		delete(r.attempts, source)
	}
}

// outcome sums up the readers of one name: their time, and the first error.
func (r *runner) outcome(steps []step, name evidence.Source) (sum attempt, tried bool) {
	for _, source := range slices.Concat(steps...) {
		if result, ok := r.attempts[source]; ok && source.Name == name {
			sum.err, sum.took, tried = cmp.Or(sum.err, result.err), sum.took+result.took, true
		}
	}
	return sum, tried
}
