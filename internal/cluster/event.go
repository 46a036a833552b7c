package cluster

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// FirstSeen returns when an Event first happened, whichever API wrote it.
func FirstSeen(e *corev1.Event) time.Time {
	return cmp.Or(e.EventTime.Time, e.FirstTimestamp.Time, e.CreationTimestamp.Time)
}

// LastSeen returns when an Event last happened.
func LastSeen(e *corev1.Event) time.Time {
	return values.Latest(FirstSeen(e), e.LastTimestamp.Time, values.OrZero(e.Series).LastObservedTime.Time)
}

// AuthorOf returns the component that an Event says has written it, which may be empty.
func AuthorOf(e *corev1.Event) string { return cmp.Or(e.ReportingController, e.Source.Component) }

// EventsWith asks for the Events that have a value in a field, in one namespace or, for "", in all.
func EventsWith(namespace, field, value string) Query {
	return Query{Kind: Events, Namespace: namespace, Fields: fields.OneTermEqualSelector(field, value).String()}
}

// EventsAbout returns the Events about an object that match a field selector, newest first. Those of a cluster-scoped
// object are in the default namespace. Requiring the namespace keeps one tenant from writing about another's objects.
func EventsAbout(r Reader, object Object, selector string) ([]*corev1.Event, Coverage) {
	home := cmp.Or(object.Namespace, metav1.NamespaceDefault)
	events, coverage := List[corev1.Event](r, Query{Kind: Events, Namespace: home, Fields: selector, By: EventsByObject, Key: object.Name})
	events = values.Filter(events, func(e *corev1.Event) bool {
		about := e.InvolvedObject
		return about.Kind == object.Kind.Kind && about.Namespace == object.Namespace && (about.UID == "" || about.UID == object.UID)
	})
	SortNewestFirst(events)
	return events, coverage
}

// Warnings is the field selector for Warning Events.
const Warnings = "type=" + corev1.EventTypeWarning

// SortNewestFirst sorts Events by when they last happened.
func SortNewestFirst(events []*corev1.Event) {
	slices.SortStableFunc(events, func(a, b *corev1.Event) int { return LastSeen(b).Compare(LastSeen(a)) })
}

// EventLabel names an Event by its reason and its author.
func EventLabel(e *corev1.Event) string {
	if AuthorOf(e) == "" {
		return "Event " + text.NameOrQuote(e.Reason)
	}
	return "Event " + text.NameOrQuote(e.Reason) + " from " + text.NameOrQuote(AuthorOf(e))
}
