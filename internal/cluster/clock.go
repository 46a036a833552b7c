package cluster

import (
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/pastgrace/pastgrace/internal/values"
)

// Clock is the moment at which a snapshot is judged.
type Clock struct {
	Now time.Time `json:"time"`
	// Basis words where the time comes from.
	Basis string `json:"basis"`
	// ReadUntil is when the reading ended, if that was later than Now.
	ReadUntil time.Time `json:"-"`
}

// InFuture reports whether a time is later than anything in the snapshot can be.
func (c Clock) InFuture(t time.Time) bool {
	// A dump is dated by Leases that are up to 10 seconds old, and takes some more to save.
	const slack = 30 * time.Second
	return t.After(values.Latest(c.Now, c.ReadUntil).Add(slack))
}

// Age words how long before the clock's time something was.
func (c Clock) Age(t time.Time) string { return duration.HumanDuration(c.Now.Sub(t).Abs()) }

// Relative words a time as "5m ago" or "in 5m".
func (c Clock) Relative(t time.Time) string {
	if t.After(c.Now) {
		return "in " + c.Age(t)
	}
	return c.Age(t) + " ago"
}
