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

	"github.com/pastgrace/pastgrace/internal/diagnosis"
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
	// speakers holds the pod that each group's Event on the Node is about.
	speakers map[group]types.UID
}

// group is the pods that share one Event on the Node.
type group struct {
	namespace string
	reason    diagnosis.Reason
	verdict   diagnosis.Verdict
}

func groupOf(f diagnosis.Finding) group { return group{f.Namespace, f.Reason, f.ForceDelete} }

func newEvents(r *Reporter) *events {
	return &events{r, map[types.UID]written{}, map[string]time.Time{}, map[string]time.Time{}, map[group]types.UID{}}
}

func (e *events) reconcile(ctx context.Context, w *writer, uid types.UID) (time.Duration, error) {
	f, known := e.finding(uid)
	e.retireSpeaker(w, uid, f)
	if !known {
		e.forget(uid)
	}
	if !known || !f.Blocked() {
		return 0, nil
	}
	if wait := e.last[uid].wait(gistOf(f), e.options.Now()); wait > 0 {
		return wait, nil
	}
	onPod := e.options.Cached(uid) != nil && time.Since(e.closed[f.Namespace]) > rewriteEvery
	// Readers believe the latest Event, so a finding that has come back renews its own.
	changed := !e.last[uid].at.IsZero() && e.last[uid].gist != gistOf(f)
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
	e.last[uid] = written{gistOf(f), e.options.Now()}
	return diagnosis.RefreshEvery, nil
}

// retireSpeaker has another pod speak for a group once its speaker has left it.
// It waits a while, since the others are usually about to leave too.
func (e *events) retireSpeaker(w *writer, uid types.UID, f diagnosis.Finding) {
	for g, speaker := range e.speakers {
		if speaker != uid || g == groupOf(f) {
			continue
		}
		delete(e.speakers, g)
		for _, member := range e.members(g) {
			delete(e.last, member.UID)
			w.queue.AddAfter(member.UID, rewriteEvery)
		}
	}
}

func (e *events) forget(uid types.UID) {
	delete(e.last, uid)
	for _, times := range []map[string]time.Time{e.sent, e.closed} {
		maps.DeleteFunc(times, func(_ string, at time.Time) bool { return len(e.last) == 0 || time.Since(at) > diagnosis.StaleAfter })
	}
}

func (e *events) members(g group) []diagnosis.Finding {
	return slices.DeleteFunc(e.blocked(), func(f diagnosis.Finding) bool { return groupOf(f) != g })
}

func podReference(f diagnosis.Finding) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: f.Namespace, Name: f.Name, UID: f.UID}
}

func (e *events) podEvent(f diagnosis.Finding) *eventsv1.Event {
	// The name makes a second one impossible, whichever agent tries.
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%s", f.UID, f.Reason, f.ForceDelete))
	return &eventsv1.Event{
		ObjectMeta:          metav1.ObjectMeta{Namespace: f.Namespace, Name: fmt.Sprintf("pastgrace.%x", sum[:10])},
		EventTime:           metav1.NewMicroTime(e.options.Now()),
		ReportingController: diagnosis.EventController,
		ReportingInstance:   e.options.Node[:min(len(e.options.Node), instanceLimit)],
		Action:              eventAction,
		Type:                corev1.EventTypeWarning,
		Reason:              string(f.Reason),
		Note:                f.Message(),
		Regarding:           podReference(f),
	}
}

// nodeEvent is the Event for a pod that cannot take one, and for the rest of its group.
func (e *events) nodeEvent(f diagnosis.Finding) *eventsv1.Event {
	members := e.members(groupOf(f))
	if len(members) > 0 {
		// A new speaker is the pod that is stuck longest, whom a restarted agent chooses again.
		f = members[max(0, slices.IndexFunc(members, func(m diagnosis.Finding) bool { return m.UID == e.speakers[groupOf(f)] }))]
	}
	e.speakers[groupOf(f)] = f.UID
	others := ""
	if len(members) > 1 {
		others = fmt.Sprintf(" (and %d more in its namespace)", len(members)-1)
	}
	f.Summary = fmt.Sprintf("Pod %s/%s%s: %s", f.Namespace, f.Name, others, f.Summary)
	event := e.podEvent(f)
	event.Namespace, event.Name = diagnosis.NodeEventNamespace, event.Name+".node"
	// kubectl describe looks for a node's Events under a UID that is its name.
	event.Regarding = corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: e.options.Node, UID: types.UID(e.options.Node)}
	event.Related = new(podReference(f))
	return event
}

// publish creates an Event, or renews it before it expires.
func (e *events) publish(ctx context.Context, w *writer, event *eventsv1.Event, since time.Time, atOnce bool) error {
	sent, known := e.sent[event.Name]
	if known && !atOnce && time.Since(sent) < diagnosis.RefreshEvery-rewriteEvery {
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
		if err = nil; age > diagnosis.StaleAfter-diagnosis.RefreshEvery-rewriteEvery {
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
	}{eventsv1.EventSeries{Count: max(firstCount, 1+int32(age/diagnosis.RefreshEvery)), LastObservedTime: event.EventTime}})
	if err != nil {
		return err
	}
	return w.send(ctx, e.options.API.Patch(types.MergePatchType).AbsPath(eventsAPI).Namespace(event.Namespace).Resource("events").Name(event.Name).Body(body))
}
