package reporter

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/message"
)

const (
	eventAction  = "Diagnose"
	onNodeSuffix = ".node"
)

// events writes Events directly. client-go's recorders drop those for a
// terminating namespace in silence, and merge those whose notes differ.
type events struct {
	*Reporter
	last map[types.UID]written
	// sent holds each Event by the name that its finding gives it.
	sent map[string]written
	// closed is when a namespace last refused an Event for being terminating.
	closed map[string]time.Time
	// subjects holds the pod that each group's Event on the Node is about.
	subjects map[group]types.UID
	// open holds, by pod and then by namespace, the ContainersOutlivePod Events that have yet to be ended.
	open map[types.UID]map[string]*eventsv1.Event
}

// group is the pods that share one Event on the Node.
type group struct {
	namespace string
	reason    api.Reason
	verdict   api.Verdict
}

func groupOf(f api.Finding) group { return group{f.Namespace, f.Reason, f.ForceDelete} }

func newEvents(r *Reporter) *events {
	return &events{
		Reporter: r, last: map[types.UID]written{}, sent: map[string]written{},
		closed: map[string]time.Time{}, subjects: map[group]types.UID{}, open: map[types.UID]map[string]*eventsv1.Event{},
	}
}

func (e *events) reconcile(ctx context.Context, w *writer, uid types.UID) (time.Duration, error) {
	f, known := e.finding(uid)
	e.replaceSubject(w, uid, f)
	if !known {
		e.forget(uid)
		return 0, e.announceStop(ctx, w, uid)
	}
	if !f.Blocked() {
		return 0, nil
	}
	if wait := e.last[uid].wait(f, e.options.Now()); wait > 0 {
		return wait, nil
	}
	// Readers believe the latest Event, so a finding that has come back renews its own.
	changed := !e.last[uid].at.IsZero() && e.last[uid].fingerprint != fingerprintOf(f)
	// The owner of a pod that is gone may have a duplicate running, and is told as well as the node's admin.
	gone := e.options.Cached(uid) == nil
	inNamespace := (!gone || objectGone(f)) && time.Since(e.closed[f.Namespace]) > rewriteEvery
	var ownErr, nodeErr error
	if inNamespace {
		if ownErr = e.publish(ctx, w, e.podEvent(f), f, changed); namespaceClosed(ownErr) {
			e.closed[f.Namespace], inNamespace, ownErr = time.Now(), false, nil
		}
	}
	if gone || !inNamespace {
		subject := e.subjectFor(f)
		nodeErr = e.publish(ctx, w, e.nodeEvent(subject), subject, changed && subject.UID == uid)
	}
	if err := cmp.Or(nodeErr, ownErr); err != nil {
		return 0, err
	}
	e.last[uid] = e.wrote(f)
	return api.RefreshEvery, nil
}

func namespaceClosed(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) || apierrors.IsNotFound(err)
}

// announceStop ends each Event that said that a pod's containers outlive it. An Event cannot be withdrawn.
func (e *events) announceStop(ctx context.Context, w *writer, uid types.UID) error {
	e.mu.Lock()
	stopped := e.stopped[uid]
	e.mu.Unlock()
	for namespace, warning := range e.open[uid] {
		if e.options.Now().Sub(stopped) > api.StaleAfter {
			break // no reader believes the Warning any more
		}
		event, pod := *warning, cmp.Or(warning.Related, &warning.Regarding)
		event.Name, event.EventTime = warning.Name+".stopped", metav1.NewMicroTime(stopped)
		event.Type, event.Reason = corev1.EventTypeNormal, api.ContainersStoppedReason
		event.Note = fmt.Sprintf("The containers that outlived pod %s/%s have stopped.", pod.Namespace, pod.Name)
		if err := e.create(ctx, w, &event); err != nil && !apierrors.IsAlreadyExists(err) && !namespaceClosed(err) {
			return err
		}
		delete(e.open[uid], namespace)
	}
	delete(e.open, uid)
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.stopped, uid)
	return nil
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
	maps.DeleteFunc(e.sent, func(_ string, sent written) bool {
		return len(e.last) == 0 || e.options.Now().Sub(sent.at) > api.StaleAfter
	})
	maps.DeleteFunc(e.closed, func(_ string, at time.Time) bool { return len(e.last) == 0 || time.Since(at) > api.StaleAfter })
}

func (e *events) members(g group) []api.Finding {
	return slices.DeleteFunc(e.blocked(), func(f api.Finding) bool { return groupOf(f) != g })
}

func podReference(f api.Finding) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: f.Namespace, Name: f.Name, UID: f.UID}
}

// eventName makes a second Event of the same finding impossible, whichever agent tries. An Event's note cannot be
// changed, so a finding that names another process gets a new Event, and the old one is left to expire.
func eventName(f api.Finding) string {
	deciding, _ := f.Safety.Deciding()
	var command string
	if len(f.NextSteps) > 0 {
		command = f.NextSteps[0].Command
	}
	parts := []string{string(f.UID), string(f.Reason), string(f.ForceDelete), f.Culprit.Name, f.Culprit.PID.String(), deciding.Detail, command}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("pastgrace.%x", sum[:10])
}

func (e *events) podEvent(f api.Finding) *eventsv1.Event {
	return &eventsv1.Event{
		ObjectMeta:          metav1.ObjectMeta{Namespace: f.Namespace, Name: eventName(f)},
		EventTime:           metav1.NewMicroTime(f.ObservedAt),
		ReportingController: api.EventController,
		ReportingInstance:   lifecycle.AgentInstance(e.options.Node),
		Action:              eventAction,
		Type:                corev1.EventTypeWarning,
		Reason:              string(f.Reason),
		Note:                message.Format(f),
		Regarding:           podReference(f),
	}
}

// subjectFor returns the finding that speaks for a pod's group on the Node.
func (e *events) subjectFor(f api.Finding) api.Finding {
	if members := e.members(groupOf(f)); len(members) > 0 {
		// A new subject is the pod that is stuck longest, whom a restarted agent chooses again.
		f = members[max(0, slices.IndexFunc(members, func(m api.Finding) bool { return m.UID == e.subjects[groupOf(f)] }))]
	}
	e.subjects[groupOf(f)] = f.UID
	return f
}

// nodeEvent is the Event for a pod that cannot take one, and for the rest of its group.
func (e *events) nodeEvent(f api.Finding) *eventsv1.Event {
	others := ""
	if members := len(e.members(groupOf(f))); members > 1 {
		others = fmt.Sprintf(" (and %d more in its namespace)", members-1)
	}
	f.Summary = fmt.Sprintf("Pod %s/%s%s: %s", f.Namespace, f.Name, others, f.Summary)
	event := e.podEvent(f)
	event.Namespace, event.Name = api.NodeEventNamespace, event.Name+onNodeSuffix
	// kubectl describe looks for a node's Events under a UID that is its name.
	event.Regarding = corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: e.options.Node, UID: types.UID(e.options.Node)}
	event.Related = new(podReference(f))
	return event
}
