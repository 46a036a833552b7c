package kube

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

// stub is an API server in memory, so that time can be faked. The tests in
// test/agent make the same requests of a real one.
type stub struct {
	status   int
	err      error
	skew     time.Duration
	object   runtime.Object
	requests []*http.Request
}

func (s *stub) RoundTrip(request *http.Request) (*http.Response, error) {
	s.requests = append(s.requests, request)
	if s.err != nil {
		return nil, s.err
	}
	body, err := json.Marshal(s.object)
	return &http.Response{StatusCode: s.status, Status: http.StatusText(s.status), Body: io.NopCloser(bytes.NewReader(body)), Header: http.Header{
		"Content-Type": {runtime.ContentTypeJSON}, "Retry-After": {"1"}, "Date": {time.Now().Add(s.skew).UTC().Format(http.TimeFormat)},
	}}, err
}

func inBubble(t *testing.T, test func(*testing.T, *stub, *Client)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		server := &stub{status: http.StatusOK, object: &coordinationv1.Lease{}}
		client, err := NewClient(&rest.Config{Host: "http://api.invalid", Transport: server}, "node-1")
		if err != nil {
			t.Fatal(err)
		}
		test(t, server, client)
	})
}

func TestOutageIsToldFromTheAgentsOwnTrouble(t *testing.T) {
	for status, want := range map[int]struct{ reached, outage, fails bool }{
		http.StatusOK:                  {reached: true},
		http.StatusNotFound:            {reached: true},
		http.StatusForbidden:           {reached: true, fails: true},
		http.StatusUnauthorized:        {fails: true},
		http.StatusTooManyRequests:     {outage: true, fails: true},
		http.StatusInternalServerError: {outage: true, fails: true},
	} {
		inBubble(t, func(t *testing.T, server *stub, client *Client) {
			server.status = status
			api, err := NewNodeReader(client).Heartbeat(t.Context())
			if api.Reached != want.reached || (api.Outage != "") != want.outage || (err != nil) != want.fails || len(server.requests) != 1 {
				t.Errorf("status %d gave %+v and %v, after %d requests", status, api, err, len(server.requests))
			}
		})
	}
}

func TestOutageIsDated(t *testing.T) {
	inBubble(t, func(t *testing.T, server *stub, client *Client) {
		reader, began := NewNodeReader(client), time.Now()
		server.err = errors.New("no route to host")
		for range 3 {
			if api, _ := reader.Heartbeat(t.Context()); !api.OutageSince.Equal(began) || client.Reached() {
				t.Errorf("got %+v", api)
			}
			time.Sleep(time.Minute)
		}
		server.err = nil
		if api, _ := reader.Heartbeat(t.Context()); !api.OutageSince.IsZero() || !api.Returned.Equal(time.Now()) {
			t.Errorf("got %+v", api)
		}

		server.status = http.StatusInternalServerError
		if err := client.REST().Post().Resource("events").MaxRetries(0).Do(t.Context()).Error(); err == nil || !client.Reached() {
			t.Errorf("a write that ended with %v was taken for an outage", err)
		}
	})
}

func TestSkewIsLearntOnlyBeyondTheHeadersPrecision(t *testing.T) {
	inBubble(t, func(t *testing.T, server *stub, client *Client) {
		for _, skew := range []time.Duration{0, 10 * time.Minute, -10 * time.Minute, 0} {
			server.skew = skew
			api, err := NewNodeReader(client).Heartbeat(t.Context())
			if err != nil || (api.Skew == 0) != (skew == 0) || (time.Until(client.Now())-skew).Abs() > time.Second {
				t.Errorf("a skew of %s was read as %s, %v", skew, api.Skew, err)
			}
		}
	})
}

func TestLeaseIsReadOnlyWhenItCouldHaveLapsed(t *testing.T) {
	inBubble(t, func(t *testing.T, server *stub, client *Client) {
		server.object = &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(40))}}
		reader := NewNodeReader(client)
		for _, want := range []int{1, 1, 1, 2, 3} {
			if api, err := reader.Heartbeat(t.Context()); err != nil || api.Lease == nil || len(server.requests) != want {
				t.Fatalf("got %+v and %v after %d requests, want %d", api, err, len(server.requests), want)
			}
			time.Sleep(7 * time.Second)
		}
	})
}

func TestAPIServerIsNotReachedUntilTheWatchIsBack(t *testing.T) {
	inBubble(t, func(t *testing.T, server *stub, client *Client) {
		watchFor := func(lasts time.Duration) io.Closer {
			response, err := client.link.observe(server).RoundTrip(httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/api/v1/pods?watch=true", http.NoBody))
			if err != nil {
				t.Fatal(err)
			}
			time.Sleep(lasts)
			return response.Body
		}
		want := func(when string, reached bool) {
			t.Helper()
			if api, err := NewNodeReader(client).Heartbeat(t.Context()); api.Reached != reached || client.Reached() != reached || (err == nil) != reached || api.Outage != "" {
				t.Errorf("%s: got %+v and %v", when, api, err)
			}
		}
		_ = watchFor(10 * time.Minute).Close()
		want("between two watches", true)
		time.Sleep(time.Minute)
		want("while the watch backs off", false)
		_ = watchFor(10 * time.Millisecond).Close()
		want("after a watch that had expired", false)
		watchFor(2 * time.Second)
		want("with the watch back", true)
	})
}
