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
	"github.com/pastgrace/pastgrace/internal/telemetry"
)

const (
	eventAction  = "Diagnose"
	onNodeSuffix = ".node"
)

// events writes Events directly. client-go's recorders silently drop Events for a terminating namespace, and merge Events
// whose notes differ.
type events struct {
	*Reporter
	last map[types.UID]written
	// sent holds the last write of each Event, by name.
	sent map[string]written
	// rejected is when each namespace last rejected an Event because it is terminating.
	rejected map[string]time.Time
	// subjects holds the pod that each group's Node Event describes.
	subjects map[group]types.UID
	// open holds the ContainersOutlivePod Events that have no ContainersStopped Event yet, by pod and namespace.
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
		rejected: map[string]time.Time{}, subjects: map[group]types.UID{}, open: map[types.UID]map[string]*eventsv1.Event{},
	}
}

func (e *events) reconcile(ctx context.Context, w *writer, uid types.UID) (time.Duration, error) {
	f, known := e.finding(uid)
	e.replaceSubject(w, uid, f)
	if !known {
		e.forget(uid)
		return 0, e.recordStopped(ctx, w, uid)
	}
	if !f.Blocked() {
		return 0, nil
	}
	if wait := e.last[uid].wait(f, e.options.Now()); wait > 0 {
		return wait, nil
	}
	// Readers use the latest Event, so a finding that recurs renews its Event at once.
	changed := !e.last[uid].at.IsZero() && e.last[uid].Fingerprint != telemetry.FingerprintOf(f)
	// A deleted pod may have a duplicate running, so both its namespace and the Node get an Event.
	gone := e.options.Cached(uid) == nil
	inNamespace := (!gone || objectGone(f)) && time.Since(e.rejected[f.Namespace]) > rewriteEvery
	var ownErr, nodeErr error
	if inNamespace {
		if ownErr = e.publish(ctx, w, e.podEvent(f), f, changed); namespaceTerminating(ownErr) {
			e.rejected[f.Namespace], inNamespace, ownErr = time.Now(), false, nil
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

func namespaceTerminating(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) || apierrors.IsNotFound(err)
}

// recordStopped follows each ContainersOutlivePod Event of a pod with a ContainersStopped Event, since an Event cannot be
// withdrawn.
func (e *events) recordStopped(ctx context.Context, w *writer, uid types.UID) error {
	e.mu.Lock()
	stopped := e.stopped[uid]
	e.mu.Unlock()
	for namespace, warning := range e.open[uid] {
		if e.options.Now().Sub(stopped) > api.StaleAfter {
			break // readers already ignore the Warning as stale
		}
		event, pod := *warning, cmp.Or(warning.Related, &warning.Regarding)
		event.Name, event.EventTime = warning.Name+".stopped", metav1.NewMicroTime(stopped)
		event.Type, event.Reason = corev1.EventTypeNormal, api.ContainersStoppedReason
		event.Note = fmt.Sprintf("The containers that outlived pod %s/%s have stopped.", pod.Namespace, pod.Name)
		if err := e.create(ctx, w, &event); err != nil && !apierrors.IsAlreadyExists(err) && !namespaceTerminating(err) {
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

// replaceSubject picks another pod for a group's Event when its subject leaves the group. It waits first, because the other
// pods are usually about to leave too.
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
	maps.DeleteFunc(e.rejected, func(_ string, at time.Time) bool { return len(e.last) == 0 || time.Since(at) > api.StaleAfter })
}

func (e *events) members(g group) []api.Finding {
	return slices.DeleteFunc(e.blocked(), func(f api.Finding) bool { return groupOf(f) != g })
}

func podReference(f api.Finding) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: f.Namespace, Name: f.Name, UID: f.UID}
}

// eventName is deterministic, so that a restarted agent creates no duplicate. An Event's note is immutable, so a finding
// that names another process gets a new Event, and the old one expires.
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

// subjectFor returns the finding that represents a pod's group in the Node Event.
func (e *events) subjectFor(f api.Finding) api.Finding {
	if members := e.members(groupOf(f)); len(members) > 0 {
		// A new subject is the pod that has been stuck longest, so a restarted agent picks the same one.
		f = members[max(0, slices.IndexFunc(members, func(m api.Finding) bool { return m.UID == e.subjects[groupOf(f)] }))]
	}
	e.subjects[groupOf(f)] = f.UID
	return f
}

// nodeEvent is the Event for a group of pods whose namespace cannot store one.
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
