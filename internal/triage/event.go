package triage

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// KillingReason is the reason of the Event with which a kubelet begins to stop a container.
const KillingReason = "Killing"

// Event is an Event about a pod.
type Event struct {
	Pod corev1.ObjectReference
	// Node is set when an agent had to write the Event on its Node instead.
	Node        string
	Reason      string
	Message     string
	FromAgent   bool
	Warning     bool
	First, Last time.Time
}

// NewEvent keeps what triage reads of an Event, or reports false if that is nothing.
func NewEvent(e *corev1.Event) (Event, bool) {
	event := Event{
		Pod:       e.InvolvedObject,
		Reason:    e.Reason,
		Message:   e.Message,
		FromAgent: e.ReportingController == api.EventController,
		Warning:   e.Type == corev1.EventTypeWarning,
		First:     cmp.Or(e.EventTime.Time, e.FirstTimestamp.Time, e.CreationTimestamp.Time),
	}
	event.Last = Latest(event.First, e.LastTimestamp.Time)
	if e.Series != nil {
		event.Last = Latest(event.Last, e.Series.LastObservedTime.Time)
	}
	// Only this namespace is trusted to speak of pods in others.
	if event.FromAgent && e.InvolvedObject.Kind == "Node" && e.Related != nil && e.Namespace == api.NodeEventNamespace {
		event.Pod, event.Node = *e.Related, e.InvolvedObject.Name
	} else if e.InvolvedObject.Namespace != e.Namespace {
		return Event{}, false
	}
	return event, event.Pod.Kind == "Pod" && (event.FromAgent || event.Warning || event.Reason == KillingReason)
}

// Latest returns the latest of some times.
func Latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
