package kube

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/internal/diagnosis"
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
	read    time.Time
	remarks []diagnosis.Remark
}

// NewEventReader returns a reader with nothing remembered.
func NewEventReader(client *Client) *EventReader {
	return &EventReader{client: client, known: map[types.UID]podEvents{}}
}

// Read returns the pods' Events, with one list for all the pods of a namespace.
// Pods whose namespace has to wait for a later pass are left out.
func (r *EventReader) Read(ctx context.Context, pods []diagnosis.Pod) (map[types.UID][]diagnosis.Remark, error) {
	byNamespace := map[string][]diagnosis.Pod{}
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
	events := map[types.UID][]diagnosis.Remark{}
	for _, pod := range pods {
		if known, ok := r.known[pod.UID]; ok {
			kept[pod.UID], events[pod.UID] = known, known.remarks
		}
	}
	r.known = kept
	return events, failure
}

func (r *EventReader) list(ctx context.Context, namespace string, pods []diagnosis.Pod) error {
	selector := fields.Set{"involvedObject.kind": "Pod", "source": "kubelet"}
	if len(pods) == 1 {
		selector["involvedObject.uid"] = string(pods[0].UID)
	}
	// Events expire, and a namespace's deletion removes them, so what was read before stays.
	found := map[types.UID][]diagnosis.Remark{}
	for _, pod := range pods {
		found[pod.UID] = append([]diagnosis.Remark{}, r.known[pod.UID].remarks...)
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
			if remark, ok := remarkOf(&list.Items[i]); ok && found[uid] != nil {
				found[uid] = diagnosis.KeepLatest(found[uid], remark)
			}
		}
	}
	for uid, remarks := range found {
		r.known[uid] = podEvents{time.Now(), remarks}
	}
	return nil
}

var imageName = regexp.MustCompile(`image "([^"]+)"`)

// remarkOf keeps no Event's text but FailedKillPod's: others quote hooks' output.
func remarkOf(event *corev1.Event) (diagnosis.Remark, bool) {
	remark := diagnosis.Remark{At: event.LastTimestamp.Time}
	switch image := imageName.FindStringSubmatch(event.Message); {
	case event.Reason == "FailedKillPod":
		return diagnosis.ParseFailure(remark.At, event.Message, "")
	case event.Reason == "Killing" && strings.HasPrefix(event.Message, "Stopping container"): // not a probe's restart
		remark.Topic = diagnosis.TopicKilling
	case image != nil && event.Reason == "Pulling":
		remark.Topic, remark.Subject = diagnosis.TopicPulling, diagnosis.Excerpt(image[1])
	case image != nil && (event.Reason == "Pulled" || event.Reason == "Failed"):
		remark.Topic, remark.Subject = diagnosis.TopicPullEnded, diagnosis.Excerpt(image[1])
	}
	return remark, remark.Topic != ""
}
