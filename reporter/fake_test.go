package reporter

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

const settle = time.Minute

type writeKind string

const (
	patchPod    writeKind = "patch pod"
	createEvent writeKind = "create Event"
	renewEvent  writeKind = "renew Event"
)

// write is a request that the fake API server got.
type write struct {
	kind     writeKind
	at       time.Time
	accepted bool
	pod      corev1.Pod
	event    eventsv1.Event
}

func (w write) condition() corev1.PodCondition { return w.pod.Status.Conditions[0] }

// fakeAPI is one node's pods and Events, in memory so that time can be faked.
// The tests in test/agent hold the same writes against a real API server.
type fakeAPI struct {
	mu     sync.Mutex
	pods   map[types.UID]*Pod
	events map[string]bool
	writes []write
	// away makes reads fail, and no more.
	away bool
	// refuse may answer a write with an error.
	refuse func(write) *apierrors.StatusError
	log    strings.Builder
}

// inBubble runs a test in fake time.
func inBubble(t *testing.T, test func(*testing.T, *fakeAPI, *Reporter)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		server := newFakeAPI()
		test(t, server, server.start(t.Context(), t))
	})
}

func newFakeAPI() *fakeAPI { return &fakeAPI{pods: map[types.UID]*Pod{}, events: map[string]bool{}} }

var statusCodecs = func() runtime.NegotiatedSerializer {
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)
	return serializer.NewCodecFactory(scheme).WithoutConversion()
}()

// start runs a reporter until ctx ends.
func (a *fakeAPI) start(ctx context.Context, t *testing.T) *Reporter {
	t.Helper()
	client, err := rest.RESTClientFor(&rest.Config{
		Host: "http://api.invalid", APIPath: "/api", Transport: a, QPS: -1,
		ContentConfig: rest.ContentConfig{GroupVersion: &corev1.SchemeGroupVersion, NegotiatedSerializer: statusCodecs},
	})
	if err != nil {
		t.Fatal(err)
	}
	r := New(Options{
		Node: "node-1", Log: slog.New(slog.NewJSONHandler(a, nil)), API: client, Now: time.Now, Settle: settle,
		Reached: a.reached, Cached: a.pod,
		Fetch: func(_ context.Context, _, _ string, uid types.UID) (*Pod, error) { return a.pod(uid), nil },
	})
	go r.Run(ctx)
	return r
}

func (a *fakeAPI) with(do func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	do()
}

func (a *fakeAPI) Write(line []byte) (n int, err error) {
	a.with(func() { n, err = a.log.Write(line) })
	return n, err
}

func (a *fakeAPI) reached() (reached bool) {
	a.with(func() { reached = !a.away })
	return reached
}

func (a *fakeAPI) pod(uid types.UID) (pod *Pod) {
	a.with(func() {
		if stored := a.pods[uid]; stored != nil {
			pod = new(*stored)
		}
	})
	return pod
}

// add stores a terminating pod, and returns a finding about it.
func (a *fakeAPI) add(name string) api.Finding {
	meta := metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID("uid-" + name), ResourceVersion: "7", DeletionGracePeriodSeconds: new(int64(30))}
	a.with(func() { a.pods[meta.UID] = &Pod{ObjectMeta: meta} })
	return api.Finding{
		Kind: api.KindPod, Namespace: meta.Namespace, Name: name, UID: meta.UID, Since: time.Now(),
		Blocker: api.BlockerKubelet, Reason: api.KubeletVolumeTeardownBlocked, ForceDelete: api.Leaky,
		Culprit: api.Culprit{Name: "data", PID: 1}, Summary: "Volume data remains",
	}
}

func (a *fakeAPI) RoundTrip(request *http.Request) (*http.Response, error) {
	w := write{kind: renewEvent, at: time.Now()}
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	if path.Base(request.URL.Path) == "status" {
		w.kind, err = patchPod, json.Unmarshal(body, &w.pod)
	} else if err = json.Unmarshal(body, &w.event); request.Method == http.MethodPost {
		w.kind = createEvent
	} else {
		w.event.Name = path.Base(request.URL.Path)
	}
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	failure := a.apply(w)
	w.accepted = failure == nil
	a.writes = append(a.writes, w)

	reply := httptest.NewRecorder()
	reply.Header().Set("Content-Type", runtime.ContentTypeJSON)
	if failure != nil {
		status := failure.Status()
		status.APIVersion, status.Kind = "v1", "Status"
		reply.WriteHeader(int(status.Code))
		err = json.NewEncoder(reply).Encode(status)
	}
	return reply.Result(), err
}

func (a *fakeAPI) apply(w write) *apierrors.StatusError {
	if a.refuse != nil {
		if failure := a.refuse(w); failure != nil {
			return failure
		}
	}
	switch pod, exists := a.pods[w.pod.UID], a.events[w.event.Name]; {
	case w.kind == patchPod && pod == nil, w.kind == renewEvent && !exists:
		return apierrors.NewNotFound(corev1.Resource("object"), "")
	case w.kind == createEvent && exists:
		return apierrors.NewAlreadyExists(eventsv1.Resource("events"), w.event.Name)
	case w.kind == patchPod:
		pod.Condition = new(w.condition())
	default:
		a.events[w.event.Name] = true
	}
	return nil
}

// take returns the writes since it was last called.
func (a *fakeAPI) take() (writes []write) {
	synctest.Wait()
	a.with(func() { writes, a.writes = a.writes, nil })
	return writes
}

// want checks which writes were accepted since the last check, and returns them in the order of kinds.
func (a *fakeAPI) want(t *testing.T, kinds ...writeKind) []write {
	t.Helper()
	writes := slices.DeleteFunc(a.take(), func(w write) bool { return !w.accepted })
	slices.SortStableFunc(writes, func(a, b write) int { return slices.Index(kinds, a.kind) - slices.Index(kinds, b.kind) })
	var got []writeKind
	for _, w := range writes {
		got = append(got, w.kind)
	}
	if !slices.Equal(got, kinds) {
		t.Fatalf("accepted writes are %q, want %q", got, kinds)
	}
	return writes
}

func withVerdict(f api.Finding, verdict api.Verdict) api.Finding {
	f.ForceDelete = verdict
	return f
}

func moving(f api.Finding) api.Finding {
	f.Blocker, f.Reason = api.BlockerNone, api.Progressing
	return f
}
