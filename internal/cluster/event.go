package cluster

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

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
