package reporter

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

const eventsAPI = "/apis/events.k8s.io/v1"

// sentEvent is when an Event was last created or renewed, and under which name.
type sentEvent struct {
	written
	name string
}

// publish creates an Event, or renews it before it expires.
func (e *events) publish(ctx context.Context, w *writer, event *eventsv1.Event, f api.Finding, atOnce bool) error {
	sent, known := e.sent[event.Name]
	now := e.options.Now()
	due := now.Sub(sent.at) >= api.RefreshEvery-rewriteEvery && observedSince(sent.observed, f.ObservedAt, now)
	if known && !atOnce && !due {
		return nil
	}
	var err error
	if known {
		err = e.keepAlive(ctx, w, event, sent.name, f)
	} else {
		sent.name, err = e.begin(ctx, w, event, f)
	}
	if err != nil {
		return err
	}
	// A pod that stays stuck while its culprit changes would otherwise add to these for ever.
	maps.DeleteFunc(e.sent, func(_ string, old sentEvent) bool { return now.Sub(old.at) > api.StaleAfter })
	e.sent[event.Name] = sentEvent{e.wrote(f), sent.name}
	if f.Reason == api.ContainersOutlivePod {
		if e.open[f.UID] == nil {
			e.open[f.UID] = map[string]*eventsv1.Event{}
		}
		e.open[f.UID][event.Namespace] = event
	}
	return nil
}

// begin returns the name of the Event that now stands for a finding. An earlier agent may have made it.
func (e *events) begin(ctx context.Context, w *writer, event *eventsv1.Event, f api.Finding) (string, error) {
	e.mu.Lock()
	takenOver := e.takenOver[f.UID]
	e.mu.Unlock()
	if takenOver && e.last[f.UID].at.IsZero() {
		name := firstReleaseName(event, f)
		if err := e.renew(ctx, w, event, name, f); !apierrors.IsNotFound(err) {
			return name, err
		}
	}
	err := e.create(ctx, w, event)
	if !apierrors.IsAlreadyExists(err) {
		return event.Name, err
	}
	if lastsUntilRefresh := f.ObservedAt.Sub(f.Since) <= api.StaleAfter-api.RefreshEvery-rewriteEvery; lastsUntilRefresh {
		return event.Name, nil
	}
	return event.Name, e.renew(ctx, w, event, event.Name, f)
}

// firstReleaseName is what release 0.1.0 calls a finding's Event, which an upgrade continues.
func firstReleaseName(event *eventsv1.Event, f api.Finding) string {
	name := hashedName(fmt.Sprintf("%s/%s/%s", f.UID, f.Reason, f.ForceDelete))
	if event.Related != nil {
		name += onNodeSuffix
	}
	return name
}

// keepAlive makes an Event again if it has expired.
func (e *events) keepAlive(ctx context.Context, w *writer, event *eventsv1.Event, name string, f api.Finding) error {
	if err := e.renew(ctx, w, event, name, f); !apierrors.IsNotFound(err) {
		return err
	}
	again := *event
	again.Name = name
	return e.create(ctx, w, &again)
}

func (e *events) create(ctx context.Context, w *writer, event *eventsv1.Event) error {
	body, err := json.Marshal(event)
	if err != nil {
		return err
	}
	return w.send(ctx, e.options.API.Post().AbsPath(eventsAPI).Namespace(event.Namespace).Resource("events").
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body))
}

// renew derives the count from the age, since the agent may not read its Events back.
func (e *events) renew(ctx context.Context, w *writer, event *eventsv1.Event, name string, f api.Finding) error {
	const firstCount = 2
	age := f.ObservedAt.Sub(f.Since)
	body, err := json.Marshal(struct {
		Series eventsv1.EventSeries `json:"series"`
	}{eventsv1.EventSeries{Count: max(firstCount, 1+int32(age/api.RefreshEvery)), LastObservedTime: event.EventTime}})
	if err != nil {
		return err
	}
	return w.send(ctx, e.options.API.Patch(types.MergePatchType).AbsPath(eventsAPI).Namespace(event.Namespace).Resource("events").
		Name(name).Body(body))
}
