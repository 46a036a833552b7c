package kube

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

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
	// maxEventsBackoff bounds the backoff from a list that fails.
	maxEventsBackoff = 10 * time.Minute
)

// EventReader reads the kubelet's Events about stuck pods.
type EventReader struct {
	client *Client
	known  map[types.UID]podEvents
	// failed holds the namespaces whose last list failed.
	failed map[string]failedList
}

type failedList struct {
	err   error
	pause time.Duration
	retry time.Time
}

type podEvents struct {
	read     time.Time
	messages []evidence.Message
}

// NewEventReader returns a reader with nothing remembered.
func NewEventReader(client *Client) *EventReader {
	return &EventReader{client: client, known: map[types.UID]podEvents{}, failed: map[string]failedList{}}
}

// Read returns the pods' Events, with one list for all the pods of a namespace. A pod is left out while its namespace
// has to wait for a later pass, or cannot be listed in full: a missing Event can change the meaning of another.
func (r *EventReader) Read(ctx context.Context, pods []evidence.Pod) (map[types.UID][]evidence.Message, error) {
	byNamespace := map[string][]evidence.Pod{}
	for _, pod := range pods {
		byNamespace[pod.Namespace] = append(byNamespace[pod.Namespace], pod)
	}
	// A failure is kept for a while after its pods, or each new pod would start the backoff anew.
	maps.DeleteFunc(r.failed, func(_ string, f failedList) bool { return time.Since(f.retry) > maxEventsBackoff })
	for _, namespace := range r.due(byNamespace) {
		if err := r.list(ctx, namespace, byNamespace[namespace]); err != nil {
			r.backOff(namespace, err)
			break // stop after one failure, to limit the load on the API server
		}
		delete(r.failed, namespace)
	}
	kept := map[types.UID]podEvents{}
	events := map[types.UID][]evidence.Message{}
	var failure error
	for _, pod := range pods {
		known, read := r.known[pod.UID]
		if read {
			kept[pod.UID] = known
		}
		if failed, failing := r.failed[pod.Namespace]; failing {
			failure = cmp.Or(failure, failed.err)
		} else if read {
			events[pod.UID] = known.messages
		}
	}
	r.known = kept
	return events, failure
}

// due returns the namespaces to list in this pass, those with the oldest Events first.
func (r *EventReader) due(byNamespace map[string][]evidence.Pod) []string {
	oldestRead := map[string]time.Time{}
	for namespace, pods := range byNamespace {
		oldest := slices.MinFunc(pods, func(a, b evidence.Pod) int { return r.known[a.UID].read.Compare(r.known[b.UID].read) })
		if read := r.known[oldest.UID].read; time.Since(read) >= eventsLifetime && !time.Now().Before(r.failed[namespace].retry) {
			oldestRead[namespace] = read
		}
	}
	due := slices.SortedFunc(maps.Keys(oldestRead), func(a, b string) int { return oldestRead[a].Compare(oldestRead[b]) })
	return due[:min(len(due), namespacesPerPass)]
}

func (r *EventReader) backOff(namespace string, err error) {
	pause := min(max(2*r.failed[namespace].pause, eventsLifetime/2), maxEventsBackoff)
	err = fmt.Errorf("cannot list the kubelet's Events in namespace %s: %w", namespace, err)
	r.failed[namespace] = failedList{err, pause, time.Now().Add(wait.Jitter(pause, 0.5))}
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
	for page := 0; page == 0 || list.Continue != ""; page++ {
		if page == pagesPerList {
			return fmt.Errorf("there are more than %d pages of %s", pagesPerList, eventsPerPage)
		}
		request := r.client.get().Namespace(namespace).Resource("events").
			Param("fieldSelector", selector.String()).Param("limit", eventsPerPage).Param("continue", list.Continue)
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
