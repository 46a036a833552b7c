package live

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/triage"
)

func serve(t *testing.T, handler http.HandlerFunc) Cluster {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Date", "Tue, 01 Jan 2030 00:05:00 GMT")
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return Cluster{Config: &rest.Config{Host: server.URL}, Progress: func(string) {}}
}

func refuse(w http.ResponseWriter, code int, token string) {
	w.WriteHeader(code)
	fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "metadata": {"continue": %q}}`, code, token)
}

func TestAListGoesOnAfterAFailure(t *testing.T) {
	for name, failure := range map[string]struct {
		code  int
		token string
	}{
		"expired":                  {http.StatusGone, "newer"},
		"expired, without a token": {http.StatusGone, ""},
		"internal error":           {http.StatusInternalServerError, ""},
	} {
		var failed atomic.Bool
		s, err := ask(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			switch token := r.URL.Query().Get("continue"); {
			case r.URL.Path != "/api/v1/pods":
				http.NotFound(w, r)
			case token == "":
				fmt.Fprint(w, firstPage)
			case !failed.Swap(true), failure.token != "" && token != failure.token:
				refuse(w, failure.code, failure.token)
			default:
				fmt.Fprint(w, lastPage)
			}
		}), triage.Scope{}.Answer)
		if err != nil || s.PodsRead != 2 || len(s.Nodes) != 1 {
			t.Errorf("%s: want each of 2 pods once, got %+v, %v", name, s, err)
		}
	}
}

func TestAHangingResourceIsAskedOnce(t *testing.T) {
	var asked atomic.Int32
	var statuses []string
	told := make(chan struct{})
	target := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		select {
		case <-told:
		case <-time.After(time.Minute):
		}
		refuse(w, http.StatusGatewayTimeout, "")
	})
	target.Progress = func(status string) {
		if strings.HasPrefix(status, "Waiting") {
			if statuses = append(statuses, status); len(statuses) == 1 {
				close(told)
			}
		}
	}
	var queries []cluster.Query
	for i := range 40 {
		queries = append(queries, cluster.Query{Kind: cluster.Services, Namespace: fmt.Sprint("team-", i)})
	}
	outcomes, err := ask(t, target, func(r cluster.Reader) (sets.Set[cluster.Outcome], error) {
		outcomes := sets.New[cluster.Outcome]()
		for _, query := range queries {
			_, coverage := r.List(query)
			outcomes.Insert(coverage.Outcome)
		}
		return outcomes, nil
	})
	if err != nil || asked.Load() != 1 || !outcomes.Equal(sets.New(cluster.Failed)) {
		t.Errorf("want one request and every query failed, got %d requests, %v", asked.Load(), err)
	}
	if len(statuses) == 0 || !strings.Contains(statuses[0], "services") {
		t.Errorf("want the wait reported, got %q", statuses)
	}
}

func TestNamespacesThatCannotBeListedLeaveAGap(t *testing.T) {
	_, err := ask(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/v1/pods" {
			fmt.Fprint(w, `{"apiVersion": "v1", "kind": "PodList", "items": []}`)
		} else {
			refuse(w, http.StatusForbidden, "")
		}
	}), triage.Scope{}.Answer)
	if err == nil || !strings.Contains(err.Error(), "cannot list namespaces") {
		t.Errorf("got %v", err)
	}
}
