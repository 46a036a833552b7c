package watcher

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

func scrape(t *testing.T, v *view) string {
	t.Helper()
	reply := httptest.NewRecorder()
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", http.NoBody)
	if promhttp.HandlerFor(newRegistry(v), promhttp.HandlerOpts{}).ServeHTTP(reply, request); reply.Code != http.StatusOK {
		t.Fatal(reply.Body)
	}
	return reply.Body.String()
}

// crowdOf has that many pods of one workload, each on a node without an agent, and as many claims. Then comes a young pod of its own.
func crowdOf(size int) *status {
	crowd := &status{}
	for i := range size {
		name := fmt.Sprint("n", i)
		pod := api.Finding{
			APIVersion: "v1", Kind: api.KindPod, Namespace: "shop", Name: name, UID: types.UID(name), Node: name, Reason: api.KubeletUnreachable,
			Workload: api.Workload{Kind: "DaemonSet", Name: "logs"},
		}
		claim := api.Finding{Kind: "PersistentVolumeClaim", Namespace: "shop", Name: name, UID: pod.UID + "-claim", Reason: api.VolumeInUse}
		crowd.Stuck, crowd.WithoutAgent = append(crowd.Stuck, &pod, &claim), append(crowd.WithoutAgent, nodeWithoutAgent{Name: name})
	}
	late := *crowd.Stuck[0]
	late.UID, late.Since, late.Workload.Name = "late", time.Unix(1, 0), "late"
	crowd.Stuck = append(crowd.Stuck, &late)
	return crowd
}

func TestSeriesAreCappedAndACrowdHidesNoOtherWorkload(t *testing.T) {
	v := newView(slog.New(slog.DiscardHandler))
	v.replace(crowdOf(2 * SeriesLimit))
	few := scrape(t, v)
	v.replace(crowdOf(20 * SeriesLimit))
	many := scrape(t, v)
	if got, want := strings.Count(many, "\npastgrace_"), strings.Count(few, "\npastgrace_"); got != want {
		t.Errorf("ten times the objects give %d series, and not %d", got, want)
	}
	for _, want := range []string{
		`workload="late"`, "pastgrace_nodes_without_agent 10000", `pastgrace_stuck_objects{kind="PersistentVolumeClaim"} 10000`,
		`node="",reason="KubeletUnreachable"} 9500`, `pastgrace_pod_series_omitted{node=""} 9501`, "pastgrace_object_series_omitted 9500",
	} {
		if !strings.Contains(many, want) {
			t.Errorf("no series has %s", want)
		}
	}
}

func TestAViewOutlastsItsLeaseUntilAnotherLeads(t *testing.T) {
	v := newView(slog.New(slog.DiscardHandler))
	v.setLeader(true)
	v.replace(crowdOf(1))
	v.setLeader(false)
	if got := scrape(t, v); !strings.Contains(got, "pastgrace_watcher_stale 1") || !strings.Contains(got, `pod="n0"`) {
		t.Errorf("without the Lease:\n%s", got)
	}
	v.drop()
	if got := scrape(t, v); strings.Contains(got, "pastgrace_stuck") || strings.Contains(got, "pastgrace_nodes") {
		t.Errorf("standing by:\n%s", got)
	}
}
