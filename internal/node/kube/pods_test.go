package kube

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/dump"

	"github.com/pastgrace/pastgrace/evidence"
)

const secret = "hunter2"

func runningPod(uid types.UID) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db", UID: uid, Annotations: map[string]string{"note": secret}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: "app", Args: []string{secret}, Env: []corev1.EnvVar{{Name: "PASSWORD", Value: secret}},
			Lifecycle: &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{secret}}}},
		}}},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{
			{Name: "app", ContainerID: "cri-o://abc", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
		}},
	}
}

func deleted(pod *corev1.Pod, graceSeconds int64) *corev1.Pod {
	pod.DeletionTimestamp = new(metav1.NewTime(time.Now().Add(time.Duration(graceSeconds) * time.Second)))
	pod.DeletionGracePeriodSeconds = &graceSeconds
	return pod
}

func TestALivingPodKeepsWhatItsLeftoversAreSoughtBy(t *testing.T) {
	object := runningPod("a")
	object.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{NFS: &corev1.NFSVolumeSource{Server: "filer"}}}}
	if facts := newPod(object).facts; facts.Hostname != "db" || len(facts.PersistentVolumes) != 1 {
		t.Errorf("kept %+v", facts)
	}
}

func TestPodKeepsFactsAndNoSecret(t *testing.T) {
	object := deleted(runningPod("a"), 30)
	object.Finalizers = []string{"example.com/backup"}
	object.ManagedFields = []metav1.ManagedFieldsEntry{
		{Manager: "other", FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:finalizers":{"v:\"example.com/backup-2\"":{}}}}`)},
		{Manager: "backup-operator", FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:finalizers":{"v:\"example.com/backup\"":{}}}}`)},
	}
	object.Annotations[corev1.MirrorPodAnnotationKey] = "../../etc"
	object.Spec.Volumes = []corev1.Volume{
		{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		{Name: "claimed", VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}},
	}
	pod := newPod(object)
	if kept := dump.Pretty(pod); strings.Contains(kept, secret) {
		t.Errorf("kept a secret in %s", kept)
	}
	if facts := pod.facts; facts.Finalizers[0].Manager != "backup-operator" || facts.StaticUID != "" || !slices.Equal(facts.EphemeralVolumes, []string{"scratch"}) ||
		!slices.Equal(facts.Containers, []evidence.PodContainer{{Name: "app", ID: "abc", Running: true, PreStop: true}}) {
		t.Errorf("kept %+v", facts)
	}
}

func TestFirstDeleteOutlastsAShorterOne(t *testing.T) {
	inBubble(t, func(t *testing.T, _ *stub, client *Client) {
		pods, object := NewPods(client), runningPod("a")
		pods.store(newPod(object))
		if len(pods.Changed()) > 0 {
			t.Error("a running pod woke the agent")
		}
		pods.store(newPod(deleted(object, 600)))
		time.Sleep(time.Minute)
		object.Status.Phase = corev1.PodSucceeded
		last := newPod(deleted(object, 0))
		pods.store(last)

		client.link.state.Skew = time.Hour
		terminating, _ := pods.Terminating()
		if pod := terminating[0]; pod.FirstDelete.GraceSeconds != 600 || !pod.FirstDeleteCertain || time.Since(pod.Delete.Deadline) != time.Hour || !pods.LastFinished().Equal(time.Now()) {
			t.Errorf("got %+v", pod)
		}
		client.link.state.Skew = 0
		pods.remove(last)
		got := pods.TakeDepartures()
		want := []Departure{{UID: "a", At: time.Now(), Took: time.Minute, Pod: got[0].Pod}}
		if !reflect.DeepEqual(got, want) || got[0].Pod.UID != "a" || pods.Len() > 0 {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

func TestNewPodUnderAnOldNameIsADeparture(t *testing.T) {
	inBubble(t, func(t *testing.T, _ *stub, client *Client) {
		pods, old := NewPods(client), newPod(runningPod("old"))
		pods.store(old)
		pods.replace(old, newPod(runningPod("new")))
		if got := pods.TakeDepartures(); len(got) != 1 || got[0].UID != "old" || !got[0].Forced || pods.Get("old") != nil || pods.Get("new") == nil {
			t.Errorf("got %+v", got)
		}
	})
}

func TestListDropsPodsThatHaveGoneAndCreditsTheKubeletOnlyForItsOwn(t *testing.T) {
	for name, test := range map[string]struct {
		phase    corev1.PodPhase
		grace    int64
		finished bool
	}{
		"awaited the final delete": {corev1.PodSucceeded, 30, true},
		"awaited a finalizer":      {corev1.PodSucceeded, 0, false},
		"may have been forced":     {corev1.PodRunning, 30, false},
	} {
		inBubble(t, func(t *testing.T, server *stub, client *Client) {
			pods, gone := NewPods(client), deleted(runningPod("gone"), test.grace)
			gone.Status.Phase = test.phase
			for _, items := range [][]corev1.Pod{{*gone, *runningPod("kept")}, {*runningPod("kept")}} {
				server.object = &corev1.PodList{Items: items}
				if err := pods.List(t.Context()); err != nil {
					t.Fatal(err)
				}
			}
			if finished := !pods.LastFinished().IsZero(); pods.Get("gone") != nil || pods.Get("kept") == nil || finished != test.finished {
				t.Errorf("a pod that %s: %d pods are left, and finished is %t", name, pods.Len(), finished)
			}
		})
	}
}

func TestFetchTakesAPodForGoneOnlyOnTheAPIServersWord(t *testing.T) {
	inBubble(t, func(t *testing.T, server *stub, client *Client) {
		for _, test := range []struct {
			status       int
			uid          types.UID
			found, fails bool
		}{
			{http.StatusOK, "a", true, false},
			{http.StatusOK, "successor", false, false},
			{http.StatusNotFound, "", false, false},
			{http.StatusForbidden, "", false, true},
		} {
			server.status, server.object = test.status, runningPod(test.uid)
			if pod, err := NewPods(client).Fetch(t.Context(), "shop", "db", "a"); (pod != nil) != test.found || (err != nil) != test.fails {
				t.Errorf("%+v gave %v and %v", test, pod, err)
			}
		}
	})
}

func TestEventsAreListedSparinglyAndRemembered(t *testing.T) {
	inBubble(t, func(t *testing.T, server *stub, client *Client) {
		about := func(reason, message string) corev1.Event {
			return corev1.Event{InvolvedObject: corev1.ObjectReference{UID: "0"}, Reason: reason, Message: message, LastTimestamp: metav1.Now()}
		}
		server.object = &corev1.EventList{Items: []corev1.Event{
			about("Killing", "Container app failed liveness probe, will be restarted"),
			about("FailedPreStopHook", secret),
			about("Killing", "Stopping container app"),
		}}
		const namespaces = namespacesPerPass + 2
		var pods []evidence.Pod
		for i := range 3 * namespaces {
			pods = append(pods, evidence.Pod{Namespace: fmt.Sprint("team-", i%namespaces), UID: types.UID(fmt.Sprint(i))})
		}
		reader := NewEventReader(client)
		read := func(wantLists int) []evidence.Message {
			t.Helper()
			events, err := reader.Read(t.Context(), pods)
			if err != nil || len(server.requests) != wantLists {
				t.Fatalf("got %v after %d lists, want %d", err, len(server.requests), wantLists)
			}
			return events["0"]
		}
		read(namespacesPerPass)
		read(namespaces)
		read(namespaces)

		server.object = &corev1.EventList{}
		time.Sleep(eventsLifetime)
		read(namespaces + namespacesPerPass)
		if messages := read(2 * namespaces); len(messages) != 1 || messages[0].Topic != evidence.TopicKilling {
			t.Errorf("remembered %+v", messages)
		}
	})
}
