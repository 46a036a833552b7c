package reporter

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/message"
)

const (
	eventsAPI     = "/apis/events.k8s.io/v1"
	eventAction   = "Diagnose"
	instanceLimit = 128
)

// events writes Events directly. client-go's recorders drop those for a
// terminating namespace in silence, and merge those whose notes differ.
type events struct {
	*Reporter
	last map[types.UID]written
	// sent is when each Event was last created or renewed.
	sent map[string]time.Time
	// closed is when a namespace last refused an Event for being terminating.
	closed map[string]time.Time
	// subjects holds the pod that each group's Event on the Node is about.
	subjects map[group]types.UID
}

// group is the pods that share one Event on the Node.
type group struct {
	namespace string
	reason    api.Reason
	verdict   api.Verdict
}

func groupOf(f api.Finding) group { return group{f.Namespace, f.Reason, f.ForceDelete} }

func newEvents(r *Reporter) *events {
	return &events{r, map[types.UID]written{}, map[string]time.Time{}, map[string]time.Time{}, map[group]types.UID{}}
}

func (e *events) reconcile(ctx context.Context, w *writer, uid types.UID) (time.Duration, error) {
	f, known := e.finding(uid)
	e.replaceSubject(w, uid, f)
	if !known {
		e.forget(uid)
	}
	if !known || !f.Blocked() {
		return 0, nil
	}
	if wait := e.last[uid].wait(fingerprintOf(f), e.options.Now()); wait > 0 {
		return wait, nil
	}
	onPod := e.options.Cached(uid) != nil && time.Since(e.closed[f.Namespace]) > rewriteEvery
	// Readers believe the latest Event, so a finding that has come back renews its own.
	changed := !e.last[uid].at.IsZero() && e.last[uid].fingerprint != fingerprintOf(f)
	var err error
	if onPod {
		err = e.publish(ctx, w, e.podEvent(f), f.Since, changed)
		if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) || apierrors.IsNotFound(err) {
			e.closed[f.Namespace], onPod = time.Now(), false
		}
	}
	if !onPod {
		event := e.nodeEvent(f)
		err = e.publish(ctx, w, event, f.Since, changed && event.Related.UID == uid)
	}
	if err != nil {
		return 0, err
	}
	e.last[uid] = written{fingerprintOf(f), e.options.Now()}
	return api.RefreshEvery, nil
}

// replaceSubject makes another pod the subject of a group's Event once its subject has left it.
// It waits a while, since the others are usually about to leave too.
func (e *events) replaceSubject(w *writer, uid types.UID, f api.Finding) {
	for g, subject := range e.subjects {
		if subject != uid || g == groupOf(f) {
			continue
		}
		delete(e.subjects, g)
		for _, member := range e.members(g) {
			delete(e.last, member.UID)
			w.queue.AddAfter(member.UID, rewriteEvery)
		}
	}
}

func (e *events) forget(uid types.UID) {
	delete(e.last, uid)
	for _, times := range []map[string]time.Time{e.sent, e.closed} {
		maps.DeleteFunc(times, func(_ string, at time.Time) bool { return len(e.last) == 0 || time.Since(at) > api.StaleAfter })
	}
}

func (e *events) members(g group) []api.Finding {
	return slices.DeleteFunc(e.blocked(), func(f api.Finding) bool { return groupOf(f) != g })
}

func podReference(f api.Finding) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: f.Namespace, Name: f.Name, UID: f.UID}
}

func (e *events) podEvent(f api.Finding) *eventsv1.Event {
	// The name makes a second one impossible, whichever agent tries.
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%s", f.UID, f.Reason, f.ForceDelete))
	return &eventsv1.Event{
		ObjectMeta:          metav1.ObjectMeta{Namespace: f.Namespace, Name: fmt.Sprintf("pastgrace.%x", sum[:10])},
		EventTime:           metav1.NewMicroTime(e.options.Now()),
		ReportingController: api.EventController,
		ReportingInstance:   e.options.Node[:min(len(e.options.Node), instanceLimit)],
		Action:              eventAction,
		Type:                corev1.EventTypeWarning,
		Reason:              string(f.Reason),
		Note:                message.Format(f),
		Regarding:           podReference(f),
	}
}

// nodeEvent is the Event for a pod that cannot take one, and for the rest of its group.
func (e *events) nodeEvent(f api.Finding) *eventsv1.Event {
	members := e.members(groupOf(f))
	if len(members) > 0 {
		// A new subject is the pod that is stuck longest, whom a restarted agent chooses again.
		f = members[max(0, slices.IndexFunc(members, func(m api.Finding) bool { return m.UID == e.subjects[groupOf(f)] }))]
	}
	e.subjects[groupOf(f)] = f.UID
	others := ""
	if len(members) > 1 {
		others = fmt.Sprintf(" (and %d more in its namespace)", len(members)-1)
	}
	f.Summary = fmt.Sprintf("Pod %s/%s%s: %s", f.Namespace, f.Name, others, f.Summary)
	event := e.podEvent(f)
	event.Namespace, event.Name = api.NodeEventNamespace, event.Name+".node"
	// kubectl describe looks for a node's Events under a UID that is its name.
	event.Regarding = corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: e.options.Node, UID: types.UID(e.options.Node)}
	event.Related = new(podReference(f))
	return event
}

// publish creates an Event, or renews it before it expires.
func (e *events) publish(ctx context.Context, w *writer, event *eventsv1.Event, since time.Time, atOnce bool) error {
	sent, known := e.sent[event.Name]
	if known && !atOnce && time.Since(sent) < api.RefreshEvery-rewriteEvery {
		return nil
	}
	age := event.EventTime.Sub(since)
	var err error
	if known {
		if err = e.renew(ctx, w, event, age); apierrors.IsNotFound(err) {
			err = e.create(ctx, w, event)
		}
	} else if err = e.create(ctx, w, event); apierrors.IsAlreadyExists(err) {
		// An earlier agent made it. One that is young lasts until the next refresh.
		if err = nil; age > api.StaleAfter-api.RefreshEvery-rewriteEvery {
			err = e.renew(ctx, w, event, age)
		}
	}
	if err == nil {
		e.sent[event.Name] = time.Now()
	}
	return err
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
func (e *events) renew(ctx context.Context, w *writer, event *eventsv1.Event, age time.Duration) error {
	const firstCount = 2
	body, err := json.Marshal(struct {
		Series eventsv1.EventSeries `json:"series"`
	}{eventsv1.EventSeries{Count: max(firstCount, 1+int32(age/api.RefreshEvery)), LastObservedTime: event.EventTime}})
	if err != nil {
		return err
	}
	return w.send(ctx, e.options.API.Patch(types.MergePatchType).AbsPath(eventsAPI).Namespace(event.Namespace).Resource("events").Name(event.Name).Body(body))
}
