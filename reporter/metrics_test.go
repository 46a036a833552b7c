package reporter

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
)

func wantCounts(t *testing.T, text string, counts map[string]int) {
	t.Helper()
	for part, want := range counts {
		if got := strings.Count(text, part); got != want {
			t.Errorf("%q appears %d times, want %d", part, got, want)
		}
	}
}

func scrape(t *testing.T, r *Reporter) string {
	t.Helper()
	reply := httptest.NewRecorder()
	r.Metrics().ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", http.NoBody))
	return reply.Body.String()
}

func TestSeriesAreCappedAndGoWithTheirPods(t *testing.T) {
	inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		const pods = podSeriesLimit + 5
		var uids []types.UID
		for i := range pods {
			f := server.add(fmt.Sprint("pod-", i))
			r.Report(f)
			uids = append(uids, f.UID)
			time.Sleep(time.Second)
		}
		wantCounts(t, scrape(t, r), map[string]int{
			"pastgrace_pod_stuck_info{": podSeriesLimit, `pastgrace_pod_series_omitted{node="node-1"} 5`: 1,
			fmt.Sprintf(`reason="KubeletVolumeTeardownBlocked"} %d`, pods): 1, `pod="pod-0"`: 3, `pod="pod-104"`: 0,
		})
		for _, uid := range uids {
			r.Removed(uid, time.Minute, false)
		}
		wantCounts(t, scrape(t, r), map[string]int{`pod="`: 0, fmt.Sprintf(`pastgrace_teardown_duration_seconds_count{node="node-1"} %d`, pods): 1})
	})
}

func TestSourceIsLoggedOnlyWhenItChanges(t *testing.T) {
	inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		for _, failure := range []string{"", "refused", "timed out", "", ""} {
			r.Probed([]evidence.Probe{{Source: api.SourceCRI, Failure: failure}, {Source: api.SourceSystemd, Failure: "none here", Absent: true}})
		}
		wantCounts(t, server.log.String(), map[string]int{"source failed": 1, "source recovered": 1})
		wantCounts(t, scrape(t, r), map[string]int{`pastgrace_source_success{node="node-1",source="cri"} 1`: 1, `source="systemd"`: 0})
	})
}

func TestClosingRecordCoversEveryCause(t *testing.T) {
	for how, end := range map[api.Outcome]func(*Reporter, api.Finding){
		api.OutcomeDeleted: func(r *Reporter, f api.Finding) { r.Removed(f.UID, 0, false) },
		api.OutcomeForced:  func(r *Reporter, f api.Finding) { r.Removed(f.UID, 0, true) },
		api.OutcomeResumed: func(r *Reporter, f api.Finding) { r.Report(moving(f)) },
		api.OutcomeStopped: func(r *Reporter, _ api.Finding) { r.Retain(func(types.UID) bool { return false }) },
	} {
		inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
			f := server.add("db")
			r.Report(f)
			time.Sleep(time.Minute)
			f.Reason, f.Since = api.ContainersOutlivePod, time.Now()
			r.Report(f)
			time.Sleep(time.Minute)
			end(r, f)
			r.Removed(f.UID, 0, false)
			synctest.Wait()
			wantCounts(t, server.log.String(), map[string]int{`"msg":"finding"`: 2, `"msg":"resolved"`: 1, fmt.Sprintf(`"outcome":%q,"durationSeconds":120`, how): 1})
		})
	}
}
