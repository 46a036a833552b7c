package live

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/triage"
)

// test/triage covers the reader against a real API server. These are the
// answers that one does not give on request.

const (
	firstPage = `{"apiVersion": "v1", "kind": "PodList", "metadata": {"continue": "next"}, "items": [{"metadata": {"name": "healthy"}}]}`
	lastPage  = `{"apiVersion": "v1", "kind": "PodList", ` +
		`"items": [{"metadata": {"name": "stuck", "deletionTimestamp": "2030-01-01T00:00:00Z"}, "spec": {"nodeName": "n"}}]}`
)

// readPages reads from a server that has the pages of pods, and nothing else.
func readPages(t *testing.T, pages map[string]string) (*triage.Answer, error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, found := pages[r.URL.Query().Get("continue")]
		w.Header().Set("Date", "Tue, 01 Jan 2030 00:05:00 GMT")
		if r.URL.Path != "/api/v1/pods" || !found {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, page)
	}))
	defer server.Close()
	return ask(t, Cluster{Config: &rest.Config{Host: server.URL}, Progress: func(string) {}}, triage.Scope{}.Answer)
}

func ask[A any](t *testing.T, target Cluster, question func(cluster.Reader) (A, error)) (answer A, err error) {
	session, err := target.Open(t.Context(), cluster.DefaultStuckAfter)
	if err != nil {
		return answer, err
	}
	defer session.Close()
	return cluster.Ask(t.Context(), session.Snapshot, question)
}

func TestReadThroughAProxy(t *testing.T) {
	s, err := readPages(t, map[string]string{"": firstPage, "next": lastPage})
	if err != nil {
		t.Fatal(err)
	}
	if pods := s.Nodes; s.PodsRead != 2 || len(pods) != 1 || pods[0].Name != "stuck" {
		t.Errorf("want only the terminating pod of 2, got %v of %d", pods, s.PodsRead)
	}
	if got := text.Timestamp(s.Clock.Now); got != "2030-01-01T00:05:00Z" {
		t.Errorf("want the server's time, got %s", got)
	}
	if got := s.Nodes[0]; got.Reason == api.KubeletUnreachable || !slices.ContainsFunc(s.Unseen, func(u api.Unseen) bool { return u.Source == "nodes" }) {
		t.Errorf("a proxy's 404 must leave the node unseen, got %+v", got)
	}
}

func TestAPartialListIsAnError(t *testing.T) {
	for name, pages := range map[string]map[string]string{
		"a page is lost": {"": firstPage},
		"a sign-in page": {"": "<html>Sign in</html>"},
		"another kind":   {"": `{"apiVersion": "v1", "kind": "NodeList", "items": [{}]}`},
	} {
		if _, err := readPages(t, pages); err == nil || !strings.Contains(err.Error(), "cannot list pods") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
