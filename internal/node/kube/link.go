package kube

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
)

// link tracks whether the API server is reachable, and its clock skew.
type link struct {
	mu    sync.Mutex
	state evidence.API
	watch watchState
	// forbidden is when any request was last answered with 403.
	forbidden time.Time
}

// showsReachability is true of the list and the watch of the node's pods, and of its Lease. Anything else can fail by
// itself: a write in one pod's webhook, or a list of Events that is too much for etcd.
func showsReachability(request *http.Request) bool {
	path := request.URL.Path
	return request.Method == http.MethodGet && (strings.HasSuffix(path, "/api/v1/pods") || strings.Contains(path, leasesAPI))
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (l *link) observe(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		sent := time.Now()
		response, err := next.RoundTrip(request)
		if err == nil && response.StatusCode == http.StatusForbidden {
			l.recordForbidden()
		}
		if !showsReachability(request) {
			return response, err
		}
		if !errors.Is(request.Context().Err(), context.Canceled) {
			l.record(sent, response, err)
		}
		if err == nil && response.StatusCode == http.StatusOK && request.URL.Query().Has("watch") {
			response.Body = l.watch.follow(response.Body)
		}
		return response, err
	})
}

func (l *link) record(sent time.Time, response *http.Response, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := &l.state
	s.Outage = ""
	switch {
	case err != nil:
		s.Outage = text.Excerpt(err.Error())
	case response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusTooManyRequests:
		s.Outage = "it returns " + text.Excerpt(response.Status)
	default:
		l.learnSkew(sent, response)
	}
	s.Reached = s.Outage == "" && response.StatusCode != http.StatusUnauthorized
	switch {
	case s.Outage != "" && s.OutageSince.IsZero():
		s.OutageSince = sent
	case s.Outage == "" && !s.OutageSince.IsZero():
		s.OutageSince, s.Returned = time.Time{}, time.Now()
	}
}

// learnSkew reads the Date header. It is in whole seconds and was set at some
// time during the request, so only a difference beyond both counts.
func (l *link) learnSkew(sent time.Time, response *http.Response) {
	date, err := http.ParseTime(response.Header.Get("Date"))
	if err != nil {
		return
	}
	roundTrip := time.Since(sent)
	measured := date.Add(time.Second / 2).Sub(sent.Add(roundTrip / 2))
	uncertainty := time.Second + roundTrip/2
	switch {
	case (measured - l.state.Skew).Abs() <= uncertainty:
	case measured.Abs() <= uncertainty:
		l.state.Skew = 0
	default:
		l.state.Skew = measured
	}
}

func (l *link) recordForbidden() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.forbidden = time.Now()
}

func (l *link) lastForbidden() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.forbidden
}

func (l *link) current() evidence.API {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state
}

// Reached reports whether the API server answers, and the watch has kept up with it.
func (c *Client) Reached() bool { return c.link.current().Reached && !c.link.watch.behind() }

// Now is the time on the API server's clock.
func (c *Client) Now() time.Time { return time.Now().Add(c.link.current().Skew) }
