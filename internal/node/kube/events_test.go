package kube

import (
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/evidence"
)

var stuckPods = []evidence.Pod{{Namespace: "shop", Name: "db", UID: "uid-db"}}

func pulling(more string) *corev1.EventList {
	return &corev1.EventList{ListMeta: metav1.ListMeta{Continue: more}, Items: []corev1.Event{
		{InvolvedObject: corev1.ObjectReference{UID: "uid-db"}, Reason: "Pulling", Message: `Pulling image "db"`},
	}}
}

func TestAFailingEventsListIsNoOutageAndIsTriedLessAndLess(t *testing.T) {
	inBubble(t, func(t *testing.T, server *stub, client *Client) {
		if _, err := NewNodeReader(client).Heartbeat(t.Context()); err != nil {
			t.Fatal(err)
		}
		reader := NewEventReader(client)
		server.status, server.requests = http.StatusTooManyRequests, nil
		for range time.Hour / (3 * time.Second) {
			if events, err := reader.Read(t.Context(), stuckPods); err == nil || len(events) > 0 || !client.Reached() {
				t.Fatalf("got %v and %v; reached is %t", events, err, client.Reached())
			}
			time.Sleep(3 * time.Second)
		}
		if len(server.requests) > 11 {
			t.Errorf("made %d requests in an hour", len(server.requests))
		}

		server.status, server.object = http.StatusOK, pulling("")
		time.Sleep(2 * maxEventsBackoff)
		if events, err := reader.Read(t.Context(), stuckPods); err != nil || len(events["uid-db"]) != 1 {
			t.Errorf("got %v and %v", events, err)
		}
	})
}

// The Event that ends the pull may be on a page that was not read.
func TestEventsThatWereNotAllReadAreNotSeen(t *testing.T) {
	inBubble(t, func(t *testing.T, server *stub, client *Client) {
		reader := NewEventReader(client)
		server.object = pulling("")
		if events, err := reader.Read(t.Context(), stuckPods); err != nil || len(events["uid-db"]) != 1 {
			t.Fatalf("got %v and %v", events, err)
		}
		time.Sleep(eventsLifetime)
		server.object, server.requests = pulling("more"), nil
		events, err := reader.Read(t.Context(), stuckPods)
		if _, seen := events["uid-db"]; seen || err == nil || !strings.Contains(err.Error(), "pages") || len(server.requests) != pagesPerList {
			t.Errorf("got %v and %v after %d requests", events, err, len(server.requests))
		}
	})
}
