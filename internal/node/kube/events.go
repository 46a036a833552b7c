package kube

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/node/logparse"
	"github.com/pastgrace/pastgrace/internal/text"
)

const (
	// Events have no index and no cache, so each list scans its namespace in etcd.
	eventsLifetime    = time.Minute
	namespacesPerPass = 8
	eventsPerPage     = "500"
	pagesPerList      = 4
)

// EventReader reads the kubelet's Events about stuck pods.
type EventReader struct {
	client *Client
	known  map[types.UID]podEvents
}

type podEvents struct {
	read     time.Time
	messages []evidence.Message
}

// NewEventReader returns a reader with nothing remembered.
func NewEventReader(client *Client) *EventReader {
	return &EventReader{client: client, known: map[types.UID]podEvents{}}
}

// Read returns the pods' Events, with one list for all the pods of a namespace.
// Pods whose namespace has to wait for a later pass are left out.
func (r *EventReader) Read(ctx context.Context, pods []evidence.Pod) (map[types.UID][]evidence.Message, error) {
	byNamespace := map[string][]evidence.Pod{}
	oldestRead := map[string]time.Time{}
	for _, pod := range pods {
		byNamespace[pod.Namespace] = append(byNamespace[pod.Namespace], pod)
		if oldest, ok := oldestRead[pod.Namespace]; !ok || r.known[pod.UID].read.Before(oldest) {
			oldestRead[pod.Namespace] = r.known[pod.UID].read
		}
	}
	due := slices.SortedFunc(maps.Keys(byNamespace), func(a, b string) int { return oldestRead[a].Compare(oldestRead[b]) })
	var failure error
	for _, namespace := range due[:min(len(due), namespacesPerPass)] {
		if failure == nil && time.Since(oldestRead[namespace]) >= eventsLifetime {
			failure = r.list(ctx, namespace, byNamespace[namespace])
		}
	}
	kept := map[types.UID]podEvents{}
	events := map[types.UID][]evidence.Message{}
	for _, pod := range pods {
		if known, ok := r.known[pod.UID]; ok {
			kept[pod.UID], events[pod.UID] = known, known.messages
		}
	}
	r.known = kept
	return events, failure
}

func (r *EventReader) list(ctx context.Context, namespace string, pods []evidence.Pod) error {
	selector := fields.Set{"involvedObject.kind": "Pod", "source": "kubelet"}
	if len(pods) == 1 {
		selector["involvedObject.uid"] = string(pods[0].UID)
	}
	// Events expire, and a namespace's deletion removes them, so what was read before stays.
	found := map[types.UID][]evidence.Message{}
	for _, pod := range pods {
		found[pod.UID] = append([]evidence.Message{}, r.known[pod.UID].messages...)
	}
	var list corev1.EventList
	for page := 0; page == 0 || page < pagesPerList && list.Continue != ""; page++ {
		request := r.client.get().Namespace(namespace).Resource("events").Param("fieldSelector", selector.String()).Param("limit", eventsPerPage).Param("continue", list.Continue)
		list = corev1.EventList{}
		if err := request.Do(ctx).Into(&list); err != nil {
			return err
		}
		for i := range list.Items {
			uid := list.Items[i].InvolvedObject.UID
			if message, ok := messageOf(&list.Items[i]); ok && found[uid] != nil {
				found[uid] = logparse.KeepLatest(found[uid], message)
			}
		}
	}
	for uid, messages := range found {
		r.known[uid] = podEvents{time.Now(), messages}
	}
	return nil
}

var imageName = regexp.MustCompile(`image "([^"]+)"`)

// messageOf keeps no Event's text but FailedKillPod's: others quote hooks' output.
func messageOf(event *corev1.Event) (evidence.Message, bool) {
	message := evidence.Message{At: event.LastTimestamp.Time}
	switch image := imageName.FindStringSubmatch(event.Message); {
	case event.Reason == "FailedKillPod":
		return logparse.ParseFailure(message.At, event.Message, "")
	case lifecycle.AnnouncesStop(event.Reason, event.Message):
		message.Topic = evidence.TopicKilling
	case image != nil && event.Reason == "Pulling":
		message.Topic, message.Subject = evidence.TopicPulling, text.Excerpt(image[1])
	case image != nil && (event.Reason == "Pulled" || event.Reason == "Failed"):
		message.Topic, message.Subject = evidence.TopicPullEnded, text.Excerpt(image[1])
	}
	return message, message.Topic != ""
}
