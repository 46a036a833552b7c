package live

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

// dates notes the API server's time at its first and its latest answer. Deadlines are on that clock, and evaluating a long
// scan by its start never makes a pod look late.
type dates struct {
	next          http.RoundTripper
	first, latest atomic.Pointer[dated]
}

// dated is the server's time at a moment of this machine's.
type dated struct{ server, local time.Time }

func (d *dates) wrap(next http.RoundTripper) http.RoundTripper {
	d.next = next
	return d
}

func (d *dates) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := d.next.RoundTrip(request)
	if err == nil {
		if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
			answer := &dated{date, time.Now()}
			d.latest.Store(answer)
			d.first.CompareAndSwap(nil, answer)
		}
	}
	return response, err
}

// WrappedRoundTripper lets client-go cancel a request that has timed out.
func (d *dates) WrappedRoundTripper() http.RoundTripper { return d.next }

func (d *dates) set(clock *cluster.Clock) {
	first, latest := d.first.Load(), d.latest.Load()
	if first == nil {
		clock.Now, clock.Basis = time.Now().UTC().Truncate(time.Second), "this machine's clock"
		return
	}
	// A watch goes on long after its Date.
	clock.Now, clock.ReadUntil, clock.Basis = first.server, latest.server.Add(time.Since(latest.local)), "the API server's clock"
}

// UpdateClock notes the time that has passed since the last request.
func (s *Session) UpdateClock() { s.client.dates.set(&s.Clock) }
