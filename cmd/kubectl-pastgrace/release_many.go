package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/pastgrace/pastgrace/internal/release"
	"github.com/pastgrace/pastgrace/internal/render/view"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/triage"
	"github.com/pastgrace/pastgrace/internal/values"
)

// scopes takes objects as kubectl delete does: TYPE/NAME..., TYPE NAME..., or TYPE with --all or -l.
func (o *releaseOptions) scopes(args []string) (scopes []triage.Scope, _ error) {
	selects, names := o.all || o.selector != "", args
	switch {
	case selects && (len(args) > 1 || strings.ContainsAny(args[0], "/,")):
		return nil, errors.New("--all and -l take one TYPE, and no names")
	case selects:
		return []triage.Scope{{Subjects: triage.OneObject, Type: args[0], Selector: labels.Everything()}}, nil
	case o.allNamespaces:
		return nil, errors.New("-A needs --all or -l")
	case len(args) > 1 && !strings.Contains(args[0], "/"):
		names = values.Map(args[1:], func(name string) string { return args[0] + "/" + name })
	}
	for _, name := range names {
		scope, err := objectScope([]string{name})
		if err != nil {
			return nil, err
		}
		scopes = append(scopes, scope)
	}
	return scopes, nil
}

func (o *releaseOptions) releaseMany(ctx context.Context, questions []release.Question) error {
	if o.uid != "" {
		return errors.New("--uid is for one object")
	}
	plans, err := ask(ctx, o.options, release.Batch{Questions: questions, Consent: o.consent})
	if err != nil {
		return err
	}
	if err := view.WritePlans(o.streams.Out, plans, o.style()); err != nil {
		return err
	}
	allowed := plans.Allowed()
	var incomplete error
	if len(allowed) < len(plans.Plans)+len(plans.Skipped) {
		incomplete = errBlocked
	}
	switch {
	case len(allowed) == 0, len(o.dumps) > 0:
		return incomplete
	case !o.apply:
		o.say("Nothing was changed. To release the " + text.Count(len(allowed), "allowed object") + ", add: --apply")
		return incomplete
	case !o.yes:
		if err := o.confirm("Release " + text.Count(len(allowed), "object")); err != nil {
			return err
		}
	}
	return cmp.Or(o.carryOutEach(ctx, allowed), incomplete)
}

// carryOutEach plans each object again just before its write, since one release can change what the next sets off.
func (o *releaseOptions) carryOutEach(ctx context.Context, confirmed []*release.Plan) (failure error) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop)
	released, failed := 0, 0
	for _, plan := range confirmed {
		if ctx.Err() != nil {
			break
		}
		switch err := o.carryOut(ctx, plan, true); {
		case err == nil:
			released++
		case errors.Is(err, triage.ErrNotFound):
			o.say(plan.Located() + " is gone already.")
		case errors.Is(err, errBlocked):
			failure = errBlocked
		default:
			failed++
			fmt.Fprintln(o.streams.ErrOut, "error:", text.Clean(plan.Located()+": "+err.Error()))
		}
	}
	if o.say(fmt.Sprintf("Released %d of %s.", released, text.Count(len(confirmed), "object"))); failed > 0 {
		failure = errors.New(text.Count(failed, "release") + " failed")
	}
	return cmp.Or(context.Cause(ctx), failure)
}
