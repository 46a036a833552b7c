package reporter

import (
	"context"
	"encoding/json"
	"maps"

	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

const eventsAPI = "/apis/events.k8s.io/v1"

// publish creates an Event, or renews it before it expires.
func (e *events) publish(ctx context.Context, w *writer, event *eventsv1.Event, f api.Finding, immediately bool) error {
	sent, known := e.sent[event.Name]
	now := e.options.Now()
	due := now.Sub(sent.at) >= api.RefreshEvery-rewriteEvery && observedSince(sent.observed, f.ObservedAt, now)
	if known && !immediately && !due {
		return nil
	}
	write := e.createOrAdopt
	if known {
		write = e.renewOrRecreate
	}
	if err := write(ctx, w, event, f); err != nil {
		return err
	}
	// Without this, the map would grow while a stuck pod's culprit keeps changing.
	maps.DeleteFunc(e.sent, func(_ string, old written) bool { return now.Sub(old.at) > api.StaleAfter })
	e.sent[event.Name] = e.wrote(f)
	if f.Reason == api.ContainersOutlivePod {
		if e.open[f.UID] == nil {
			e.open[f.UID] = map[string]*eventsv1.Event{}
		}
		e.open[f.UID][event.Namespace] = event
	}
	return nil
}

// createOrAdopt creates an Event. If a previous agent already did, it renews that Event when it is close to stale.
func (e *events) createOrAdopt(ctx context.Context, w *writer, event *eventsv1.Event, f api.Finding) error {
	if err := e.create(ctx, w, event); !apierrors.IsAlreadyExists(err) {
		return err
	}
	if lastsUntilRefresh := f.ObservedAt.Sub(f.Since) <= api.StaleAfter-api.RefreshEvery-rewriteEvery; lastsUntilRefresh {
		return nil
	}
	return e.renew(ctx, w, event, f)
}

// renewOrRecreate creates an Event again if it has expired.
func (e *events) renewOrRecreate(ctx context.Context, w *writer, event *eventsv1.Event, f api.Finding) error {
	if err := e.renew(ctx, w, event, f); !apierrors.IsNotFound(err) {
		return err
	}
	return e.create(ctx, w, event)
}

func (e *events) create(ctx context.Context, w *writer, event *eventsv1.Event) error {
	body, err := json.Marshal(event)
	if err != nil {
		return err
	}
	return w.send(ctx, e.options.API.Post().AbsPath(eventsAPI).Namespace(event.Namespace).Resource("events").
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body))
}

// renew derives the count from the age, because the agent has no permission to read its Events.
func (e *events) renew(ctx context.Context, w *writer, event *eventsv1.Event, f api.Finding) error {
	const firstCount = 2
	age := f.ObservedAt.Sub(f.Since)
	body, err := json.Marshal(struct {
		Series eventsv1.EventSeries `json:"series"`
	}{eventsv1.EventSeries{Count: max(firstCount, 1+int32(age/api.RefreshEvery)), LastObservedTime: event.EventTime}})
	if err != nil {
		return err
	}
	return w.send(ctx, e.options.API.Patch(types.MergePatchType).AbsPath(eventsAPI).Namespace(event.Namespace).Resource("events").
		Name(event.Name).Body(body))
}
