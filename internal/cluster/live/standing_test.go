package live

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

// hangingServer serves Nodes in memory, so that time can be faked. Its watches never give an event.
type hangingServer struct {
	// The first withholds a watch's headers, and the second has it end when it is due to.
	withholdsHeaders, endsWatches bool

	listsHang    atomic.Bool
	nodes, lists atomic.Int32
}

func (s *hangingServer) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, isWatch := request.Context(), request.URL.Query().Has("watch")
	reply := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}}
	switch {
	case isWatch && s.withholdsHeaders, !isWatch && s.listsHang.Load():
		<-ctx.Done()
		return nil, ctx.Err()
	case isWatch:
		lasts, err := time.ParseDuration(request.URL.Query().Get("timeoutSeconds") + "s")
		if !s.endsWatches {
			lasts = 24 * time.Hour
		}
		body, stream := io.Pipe()
		go func() {
			select {
			case <-ctx.Done():
			case <-time.After(lasts):
			}
			stream.CloseWithError(ctx.Err())
		}()
		reply.Body = body
		return reply, err
	}
	s.lists.Add(1)
	var items []string
	for i := range s.nodes.Load() {
		items = append(items, fmt.Sprintf(`{"metadata": {"name": "node-%d"}}`, i))
	}
	reply.Body = io.NopCloser(strings.NewReader(
		`{"apiVersion": "v1", "kind": "NodeList", "metadata": {"resourceVersion": "7"}, "items": [` + strings.Join(items, ",") + `]}`))
	return reply, nil
}

// mirrorNodes starts a watch, and returns a function that reads from it.
func mirrorNodes(t *testing.T, server http.RoundTripper) func() (int, cluster.Outcome) {
	mirror, err := NewMirror(t.Context(), &rest.Config{Host: "http://api.invalid", Transport: server})
	if err != nil {
		t.Fatal(err)
	}
	read := func() (int, cluster.Outcome) {
		objects, coverage, _ := mirror.answer(t.Context(), cluster.Query{Kind: cluster.Nodes})
		return len(objects), coverage.Outcome
	}
	read()
	return read
}

func TestAWatchThatHangsLeavesTheMirrorNeitherBlindNorSilent(t *testing.T) {
	for _, withholdsHeaders := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			server := &hangingServer{withholdsHeaders: withholdsHeaders}
			read := mirrorNodes(t, server)
			server.nodes.Store(1)
			time.Sleep(2 * time.Minute)
			if nodes, _ := read(); nodes != 1 {
				t.Error("a new Node is still missing after two minutes")
			}
			server.listsHang.Store(true)
			time.Sleep(2 * time.Minute)
			if nodes, outcome := read(); nodes != 1 || outcome != cluster.Failed {
				t.Errorf("while lists hang too, want the last Node and a failure; got %d and %v", nodes, outcome)
			}
			server.listsHang.Store(false)
			server.nodes.Store(2)
			time.Sleep(2 * time.Minute)
			if nodes, _ := read(); nodes != 2 {
				t.Error("the mirror has not recovered")
			}
		})
	}
}

func TestAQuietWatchIsNotTakenForHung(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &hangingServer{endsWatches: true}
		read := mirrorNodes(t, server)
		for range 3600 {
			time.Sleep(time.Second)
			if _, outcome := read(); outcome != cluster.Seen || server.lists.Load() != 1 {
				t.Fatalf("the outcome is %v after %d lists", outcome, server.lists.Load())
			}
		}
	})
}

// scriptedServer answers the nth watch with the nth script: an HTTP status, or a body that ends at once.
type scriptedServer struct {
	hangingServer
	scripts []string

	mu       sync.Mutex
	versions []string
}

func (s *scriptedServer) RoundTrip(request *http.Request) (*http.Response, error) {
	s.mu.Lock()
	n := len(s.versions)
	if request.URL.Query().Has("watch") {
		s.versions = append(s.versions, request.URL.Query().Get("resourceVersion"))
	}
	s.mu.Unlock()
	if !request.URL.Query().Has("watch") || n >= len(s.scripts) {
		return s.hangingServer.RoundTrip(request)
	}
	status, _ := strconv.Atoi(s.scripts[n])
	return &http.Response{
		StatusCode: cmp.Or(status, http.StatusOK), Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(strings.NewReader(s.scripts[n])),
	}, nil
}

func TestAWatchResumesOrListsAgain(t *testing.T) {
	const added = `{"type": "ADDED", "object": {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "new", "resourceVersion": "8"}}}`
	const failed = `{"type": "ERROR", "object": {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d}}`
	for name, test := range map[string]struct {
		second  string
		resumes bool
		outcome cluster.Outcome
	}{
		"ended":            {"", true, cluster.Seen},
		"unavailable":      {"503", true, cluster.Failed},
		"expired":          {"410", false, cluster.Seen},
		"expired midway":   {fmt.Sprintf(failed, http.StatusGone), false, cluster.Seen},
		"conversion fails": {fmt.Sprintf(failed, http.StatusInternalServerError), false, cluster.Broken},
	} {
		synctest.Test(t, func(t *testing.T) {
			server := &scriptedServer{scripts: []string{added, test.second}}
			read := mirrorNodes(t, server)
			time.Sleep(1500 * time.Millisecond)
			if nodes, outcome := read(); nodes != 1 || outcome != test.outcome {
				t.Errorf("%s: got %d Nodes and the outcome %v", name, nodes, outcome)
			}
			time.Sleep(10 * time.Second)
			want := map[bool][]string{true: {"7", "8", "8"}, false: {"7", "8", "7"}}[test.resumes]
			server.mu.Lock()
			defer server.mu.Unlock()
			if _, outcome := read(); outcome != cluster.Seen || !slices.Equal(server.versions, want) {
				t.Errorf("%s: watched from %v, want %v; the outcome is %v", name, server.versions, want, outcome)
			}
		})
	}
}
