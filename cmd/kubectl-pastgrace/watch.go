package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/explain"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/render/view"
	"github.com/pastgrace/pastgrace/internal/text"
)

const (
	watchPause = 2 * time.Second
	// watchRest times a scan's duration is the least pause after it, which bounds the load on a large cluster.
	watchRest = 3
	// maxAttempts is how many scans in a row may meet a failure that could be permanent, such as a missing right or an
	// unrelated API that is down.
	maxAttempts = 5
)

// watch scans repeatedly, since a chain spans kinds that change as it unwinds. It prints the first answer in full and
// then what changes, and ends once nothing in scope is being deleted.
func (o *options) watch(ctx context.Context, scope cluster.Scope) error {
	if len(o.dumps) > 0 {
		return errors.New("--watch follows a live cluster, so it cannot go with -f")
	}
	scope.Moving = true
	w := &watchState{options: o, scope: scope}
	for {
		start := time.Now()
		if done, err := w.step(ctx); done {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(max(watchPause, watchRest*time.Since(start))):
		}
	}
}

// watchState is what one scan of a watch leaves for the next.
type watchState struct {
	*options
	scope cluster.Scope
	// started is set once an answer has been printed, and pending holds the deletions that have yet to finish.
	started bool
	pending []explain.Result
	// attempts counts towards maxAttempts, and lastWarning keeps a lasting failure from being printed at every scan.
	attempts    int
	lastWarning string
}

// step makes one scan. If that ends the watch, the error is the command's.
func (w *watchState) step(ctx context.Context) (done bool, _ error) {
	answer, snapshot, err := w.scan(ctx)
	if err != nil {
		return w.givesUp(err), err
	}
	changes, pending, hidden := compare(w.pending, answer, snapshot)
	w.pending = pending
	switch failure := firstFailure(snapshot); {
	case hidden != nil:
		w.warn(hidden)
	case len(pending) == 0 && failure != nil:
		// What could not be read may hold a deletion.
		w.attempts++
		if done = w.attempts >= maxAttempts; !done {
			w.warn(failure)
		}
	default:
		done, w.attempts, w.lastWarning = len(pending) == 0, 0, ""
	}
	if err := w.print(answer, changes, done); err != nil {
		return true, err
	}
	return done, outcome(answer)
}

func (w *watchState) scan(ctx context.Context) (*explain.Answer, *cluster.Snapshot, error) {
	var answer *explain.Answer
	snapshot, err := w.read(ctx, question{w.scope, explain.Needs, explain.Concerned})
	if err == nil {
		answer, err = explain.Explain(snapshot)
	}
	switch {
	case err == nil && w.scope.View == cluster.ObjectView:
		// A short name could come to mean another group's kind.
		w.scope.Kind, w.scope.Type = snapshot.Scope.Kind, snapshot.Scope.Kind.GroupResource().String()
	case err != nil && w.started && (errors.Is(err, cluster.ErrNotFound) || scopeIsGone(snapshot) || w.kindIsGone(ctx)):
		clock := cluster.Clock{Now: time.Now(), Basis: "this machine's clock"}
		return &explain.Answer{Scope: w.scope, Gone: true, Clock: clock}, cluster.NewSnapshot(w.scope), nil
	}
	return answer, snapshot, err
}

// givesUp decides whether an error ends the watch. Before the first answer, most come from a wrong argument or
// kubeconfig. After it, a repair may well take the API server away for a while, and one that starts refuses everything.
func (w *watchState) givesUp(err error) bool {
	if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		w.attempts++
	}
	if (!w.started && !serverIsStruggling(err)) || w.attempts >= maxAttempts {
		return true
	}
	w.warn(err)
	return false
}

func serverIsStruggling(err error) bool {
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	return isStatus && (status.ErrStatus.Code >= http.StatusInternalServerError || apierrors.IsTooManyRequests(err))
}

func (w *watchState) warn(err error) {
	if warning := text.Clean(err.Error()); warning != w.lastWarning {
		w.lastWarning = warning
		fmt.Fprintln(w.streams.ErrOut, "error:", warning+"; trying again")
	}
}

// print gives programs a whole document for each change. People get the first and the last answer, and the changes between.
func (w *watchState) print(answer *explain.Answer, changes []view.Change, last bool) (err error) {
	first, out := !w.started, w.streams.Out
	w.started = true
	switch {
	case first:
	case !last && len(changes) == 0:
		return nil
	case !w.format.Structured():
		if err = view.WriteChanges(out, answer.Clock.Now, changes, w.style()); !last {
			return err
		}
	case w.format != render.JSON:
		_, err = fmt.Fprintln(out, "---")
	}
	if err != nil {
		return err
	}
	return view.Write(out, answer, w.style())
}
