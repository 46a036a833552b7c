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
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

const settle = time.Minute

type writeKind string

const (
	patchPod     writeKind = "patch pod"
	createEvent  writeKind = "create Event"
	renewEvent   writeKind = "renew Event"
	createReport writeKind = "create report"
	patchReport  writeKind = "patch report"
)

// write is a request that the fake API server got.
type write struct {
	kind     writeKind
	at       time.Time
	accepted bool
	pod      corev1.Pod
	event    eventsv1.Event
	report   api.NodeReport
	size     int
}

func (w write) condition() corev1.PodCondition { return w.pod.Status.Conditions[0] }

// fakeAPI is one node's pods and Events, in memory so that time can be faked.
// The tests in test/agent check the same writes against a real API server.
type fakeAPI struct {
	mu     sync.Mutex
	pods   map[types.UID]*Pod
	events map[string]bool
	writes []write
	// report is the stored NodeReport, and watcher is told of each change to it.
	report             *api.NodeReport
	watcher            *Reporter
	missingPermissions []string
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
		Fetch:   func(_ context.Context, _, _ string, uid types.UID) (*Pod, error) { return a.pod(uid), nil },
		NodeUID: func(context.Context) (types.UID, error) { return "uid-node-1", nil },
		MissingRights: func(context.Context) (missing []string, _ error) {
			a.with(func() { missing = a.missingPermissions })
			return missing, nil
		},
	})
	go r.Run(ctx)
	return r
}

// watchReport does what the agent's watch does once the CRD is there.
func (a *fakeAPI) watchReport(r *Reporter) *Reporter {
	var stored *api.NodeReport
	a.with(func() { a.watcher, stored = r, a.report.DeepCopy() })
	r.ReportStored(stored)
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
	meta := metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID("uid-" + name), ResourceVersion: "7"}
	meta.DeletionGracePeriodSeconds = new(int64(30))
	a.with(func() { a.pods[meta.UID] = &Pod{ObjectMeta: meta} })
	return api.Finding{
		Kind: api.KindPod, Namespace: meta.Namespace, Name: name, UID: meta.UID, Since: time.Now(),
		Blocker: api.BlockerKubelet, Reason: api.KubeletVolumeTeardownBlocked, ForceDelete: api.Leaky,
		Culprit: api.Culprit{Name: "data", PID: 1}, Summary: "Volume data remains",
	}
}

func decodeWrite(request *http.Request) (write, error) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return write{}, err
	}
	w := write{at: time.Now(), size: len(body)}
	switch isReport, creates := strings.Contains(request.URL.Path, api.NodeReportResource), request.Method == http.MethodPost; {
	case isReport && creates:
		w.kind, err = createReport, json.Unmarshal(body, &w.report)
	case isReport:
		operations := []struct{ Value *api.NodeReportStatus }{{&w.report.Status}}
		w.kind, err = patchReport, json.Unmarshal(body, &operations)
	case path.Base(request.URL.Path) == "status":
		w.kind, err = patchPod, json.Unmarshal(body, &w.pod)
	case creates:
		w.kind, err = createEvent, json.Unmarshal(body, &w.event)
	default:
		w.kind, err = renewEvent, json.Unmarshal(body, &w.event)
		w.event.Name = path.Base(request.URL.Path)
	}
	return w, err
}

func (a *fakeAPI) RoundTrip(request *http.Request) (*http.Response, error) {
	w, err := decodeWrite(request)
	if err != nil {
		return nil, err
	}
	var failure *apierrors.StatusError
	var watcher *Reporter
	a.with(func() {
		failure, watcher = a.apply(w), a.watcher
		w.accepted = failure == nil
		a.writes = append(a.writes, w)
	})
	if w.accepted && (w.kind == createReport || w.kind == patchReport) {
		a.watchReport(watcher)
	}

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
	case w.kind == patchPod && pod == nil, w.kind == renewEvent && !exists, w.kind == patchReport && a.report == nil:
		return apierrors.NewNotFound(corev1.Resource("object"), "")
	case w.kind == createEvent && exists:
		return apierrors.NewAlreadyExists(eventsv1.Resource("events"), w.event.Name)
	case w.kind == createReport:
		a.report = w.report.DeepCopy()
		a.report.UID = types.UID(w.at.String())
	case w.kind == patchReport:
		a.report.Status = w.report.Status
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

// logged returns the findings of the log's "finding" records.
func (a *fakeAPI) logged(t *testing.T) (findings []api.Finding) {
	t.Helper()
	synctest.Wait()
	for line := range strings.Lines(a.log.String()) {
		var record struct {
			Msg     string
			Finding api.Finding
		}
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatal(err)
		}
		if record.Msg == "finding" {
			findings = append(findings, record.Finding)
		}
	}
	return findings
}

// keepSeeing reports a finding now and twice a minute from now on, as the agent's passes do.
func keepSeeing(ctx context.Context, r *Reporter, f api.Finding) {
	r.Report(f)
	go wait.Until(func() { r.Report(f) }, 30*time.Second, ctx.Done())
	synctest.Wait()
}

func withVerdict(f api.Finding, verdict api.Verdict) api.Finding {
	f.ForceDelete = verdict
	return f
}

func moving(f api.Finding) api.Finding {
	f.Blocker, f.Reason = api.BlockerNone, api.Progressing
	return f
}
