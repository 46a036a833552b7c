package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/graph"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/render/view"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/triage"
)

const (
	watchPause = 2 * time.Second
	// watchRest times a scan's duration is the least pause after it, which bounds the load on a large cluster.
	watchRest = 3
	// maxAttempts is how many scans in a row may meet a failure that could be permanent, such as a missing permission or
	// an unrelated API that is down.
	maxAttempts = 5
)

// watch scans repeatedly, since a chain spans kinds that change as it unwinds. It prints the first answer in full and
// then what changes, and ends once nothing in scope is being deleted.
func (o *options) watch(ctx context.Context, scope triage.Scope) error {
	if len(o.dumps) > 0 {
		return errors.New("--watch follows a live cluster, so it cannot be used with -f")
	}
	scope.Progressing = true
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
	scope triage.Scope
	// started is set once an answer has been printed, and pending holds the deletions that have yet to finish.
	started bool
	pending []*graph.Node
	// attempts counts towards maxAttempts, and lastWarning keeps a lasting failure from being printed at every scan.
	attempts    int
	lastWarning string
}

// step makes one scan. If that ends the watch, the error is the command's.
func (w *watchState) step(ctx context.Context) (done bool, _ error) {
	answer, err := ask(ctx, w.options, w.scope)
	if w.started && errors.Is(err, triage.ErrNotFound) {
		answer = &triage.Answer{Scope: w.scope, Clock: cluster.Clock{Now: time.Now(), Basis: "this machine's clock"}}
	} else if err != nil {
		return w.givesUp(err), err
	}
	// A short name could come to mean another group's kind.
	w.scope.Kind = answer.Kind
	changes, pending, hidden := answer.ChangesSince(w.pending)
	w.pending = pending
	switch failure := answer.Failure(); {
	case hidden != nil:
		w.warn(hidden)
	case len(pending) == 0 && failure != nil:
		// What could not be read may hide a deletion.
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
	return done, outcome(answer.Blocked(), answer.Partial)
}

// givesUp decides whether an error ends the watch. Before the first answer, most come from a wrong argument or
// kubeconfig. After it, a fix may take the API server away for a while, and one that is starting refuses everything.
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
func (w *watchState) print(answer *triage.Answer, changes []triage.Change, last bool) (err error) {
	first, out := !w.started, w.streams.Out
	w.started = true
	switch {
	case first:
	case !last && len(changes) == 0:
		return nil
	case !w.format.Structured():
		if err = view.WriteChanges(out, answer.Clock, changes, w.style()); !last {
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
