package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/explain"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/render/view"
	"github.com/pastgrace/pastgrace/internal/text"
)

const (
	watchPause = 2 * time.Second
	// watchRest times a look's duration is the least pause after it, which bounds the load on a large cluster.
	watchRest = 3
)

// watch looks again and again, since a chain spans kinds that change as it unwinds. It prints each answer that differs
// from the last, and ends once nothing is stuck or on its way out.
func (o *options) watch(ctx context.Context, scope cluster.Scope) error {
	if len(o.dumps) > 0 {
		return errors.New("--watch follows a live cluster, so it cannot go with -f")
	}
	var shown []state
	for first := true; ; first = false {
		start := time.Now()
		answer, err := o.answer(ctx, scope)
		switch {
		case err != nil && first:
			return err
		case errors.Is(err, cluster.ErrNotFound):
			return o.print(&explain.Answer{Scope: scope, Gone: true, Clock: cluster.Clock{Now: start, Basis: "this machine's clock"}}, first)
		case err != nil:
			// A repair may well take the API server away for a moment.
			_, _ = fmt.Fprintln(o.streams.ErrOut, "error:", text.Clean(err.Error())+"; trying again")
		default:
			states := statesOf(answer)
			done := !answer.Blocked() && (len(states) == 0 || scope.View == cluster.Overview || scope.View == cluster.AllView)
			if first || done || !slices.Equal(states, shown) {
				if err := o.print(answer, first); err != nil {
					return err
				}
			}
			if shown = states; done {
				return outcome(answer)
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(max(watchPause, watchRest*time.Since(start))):
		}
	}
}

func (o *options) print(answer *explain.Answer, first bool) error {
	if !first && o.format != render.JSON {
		if _, err := fmt.Fprintln(o.streams.Out, "---"); err != nil {
			return err
		}
	}
	return view.Write(o.streams.Out, answer, o.style())
}

// state is a finding without its words, in which ages change by the second.
type state struct {
	object  api.End
	reason  api.Reason
	culprit api.Culprit
	verdict api.Verdict
	step    api.StepID
}

func statesOf(answer *explain.Answer) []state {
	var states []state
	for _, r := range answer.Results() {
		s := state{object: r.Object.End(), reason: r.Reason, culprit: r.Culprit, verdict: r.ForceDelete}
		if len(r.NextSteps) > 0 {
			s.step = r.NextSteps[0].ID
		}
		states = append(states, s)
	}
	return states
}
