package probe

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/kube"
)

func TestAPodIsOnlyQueuedIfTheKubeletFinishedAnotherDuringTheProbe(t *testing.T) {
	now := time.Now()
	deleted := now.Add(-time.Minute)
	lists := make(chan corev1.PodList, 1)
	lists <- corev1.PodList{Items: []corev1.Pod{{
		ObjectMeta: metav1.ObjectMeta{UID: "other", DeletionTimestamp: &metav1.Time{Time: deleted}, DeletionGracePeriodSeconds: new(int64(5))},
		Status:     corev1.PodStatus{Phase: corev1.PodSucceeded},
	}}}
	close(lists)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		_ = json.NewEncoder(w).Encode(<-lists)
	}))
	defer server.Close()
	client, err := kube.NewClient(&rest.Config{Host: server.URL}, "worker-1")
	if err != nil {
		t.Fatal(err)
	}
	pods := kube.NewPods(client)

	for _, wantStuck := range []int{1, 0} {
		if err := pods.List(t.Context()); err != nil {
			t.Fatal(err)
		}
		seen := evidence.Evidence{Node: "worker-1", StuckAfter: metav1.Duration{Duration: 30 * time.Second}, OneShot: true, Current: evidence.Sample{
			Time: now, Thorough: true, PodsListed: true, API: &evidence.API{Reached: true},
			Pods: []evidence.Pod{{
				UID: "queued", Presence: evidence.Terminating, Phase: corev1.PodSucceeded, Delete: evidence.Delete{Deadline: deleted, GraceSeconds: 5},
			}},
		}}
		if status := reportOf(seen, &evidence.Lease{Renewed: now, Seconds: 40}, pods).Status; status.Stuck != wantStuck {
			t.Errorf("want %d stuck, got %+v", wantStuck, status.Findings)
		}
	}
}
