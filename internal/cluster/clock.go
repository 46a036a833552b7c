package cluster

import (
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/pastgrace/pastgrace/internal/values"
)

// DefaultStuckAfter is how long past its deadline a deletion may take.
const DefaultStuckAfter = 30 * time.Second

// Clock is the moment at which a snapshot is evaluated.
type Clock struct {
	Now time.Time `json:"time"`
	// Basis says where the time comes from.
	Basis string `json:"basis"`
	// ReadUntil is when the reading ended, if that was later than Now.
	ReadUntil time.Time `json:"-"`
	// LeasesRead is when a dump's Leases were saved, if that is known.
	LeasesRead time.Time `json:"-"`
	// StuckAfter is how long past its deadline a deletion may take.
	StuckAfter time.Duration `json:"-"`
}

// Overdue reports whether a deletion with this deadline counts as stuck.
func (c Clock) Overdue(deadline time.Time) bool { return c.Now.Sub(deadline) >= c.StuckAfter }

// InFuture reports whether a time is later than anything in the snapshot can be.
func (c Clock) InFuture(t time.Time) bool {
	// A dump is dated by Leases that are up to 10 seconds old, and takes some more to save.
	const slack = 30 * time.Second
	return t.After(values.Latest(c.Now, c.ReadUntil).Add(slack))
}

// Age formats how long before the clock's time something was.
func (c Clock) Age(t time.Time) string { return duration.HumanDuration(c.Now.Sub(t).Abs()) }

// Relative formats a time as "5m ago" or "in 5m".
func (c Clock) Relative(t time.Time) string {
	if t.After(c.Now) {
		return "in " + c.Age(t)
	}
	return c.Age(t) + " ago"
}
