// Package teardown is a read-only view of evidence: how far each pod is in its teardown, and what is left of it.
// It states facts and decides nothing. The packages cause, safety and timing query it.
package teardown

import (
	"time"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Node is the node as a whole.
type Node struct {
	Now        time.Time
	StuckAfter time.Duration
	// Earlier tells a thread that is stuck from one that was caught waiting.
	Earlier, Current *evidence.Sample

	// These are the current sample's, with a source that was not seen left empty.
	API     evidence.API
	Units   evidence.Units
	Daemons evidence.Daemons
	Journal evidence.Journal
}

// NewNode returns the view of the evidence.
func NewNode(e evidence.Evidence) *Node {
	return &Node{
		Now: e.Current.Time, StuckAfter: e.StuckAfter.Duration, Earlier: &e.Earlier, Current: &e.Current,
		API:     values.OrZero(e.Current.API),
		Units:   values.OrZero(e.Current.Units),
		Daemons: values.OrZero(e.Current.Daemons),
		Journal: values.OrZero(e.Current.Journal),
	}
}

// LeaseLapsedAt returns when the kubelet first missed a renewal, or zero while its Lease is fresh or was not seen.
func (n *Node) LeaseLapsedAt() time.Time {
	lease := n.API.Lease
	if lease == nil || !n.API.Reached || !lifecycle.LeaseLapsed(*lease, n.Now) {
		return time.Time{}
	}
	return lease.Renewed.Add(lease.Period())
}

// LeaseFresh reports whether the kubelet's Lease was seen, and has not lapsed.
func (n *Node) LeaseFresh() bool {
	return n.API.Lease != nil && n.API.Reached && n.LeaseLapsedAt().IsZero()
}

// KubeletStarted is when the kubelet's process started, or zero.
func (n *Node) KubeletStarted() time.Time { return values.OrZero(n.Daemons.Kubelet).Started }

// EarlierDaemons returns the daemons of the earlier sample.
func (n *Node) EarlierDaemons() evidence.Daemons { return values.OrZero(n.Earlier.Daemons) }

// Elapsed is the time between the two samples.
func (n *Node) Elapsed() time.Duration { return n.Now.Sub(n.Earlier.Time) }

// OneUnitHoldsBoth reports whether the kubelet's unit runs the runtime too, as in k3s.
func (n *Node) OneUnitHoldsBoth() bool {
	layout := n.Current.Layout
	return layout.KubeletUnit != "" && layout.KubeletUnit == layout.RuntimeUnit
}

// OnCRIO reports whether the runtime is CRI-O.
func (n *Node) OnCRIO() bool { return values.OrZero(n.Current.Runtime).Name == evidence.CRIO }

// OnAPIClock moves a time to the API server's clock, which is the one that kubectl shows.
func (n *Node) OnAPIClock(t time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	return t.Add(n.API.Skew).UTC().Truncate(time.Second)
}

// Timestamp describes a time on the API server's clock.
func (n *Node) Timestamp(t time.Time) string { return n.OnAPIClock(t).Format(time.RFC3339) }

// Onset is what a sample shows of when a fault of the whole node began.
type Onset struct {
	Kind evidence.FaultKind
	// Since is zero where the fault leaves no timestamp.
	Since time.Time
	// NotBefore is the last proof that the component did its work, or the time of its start.
	NotBefore time.Time
	Excuse    Excuse
}

// Excuse names something in the node's history that would account for the same signs as a fault.
type Excuse int

const (
	// NoExcuse is for signs that only the fault gives.
	NoExcuse Excuse = iota
	// RuntimeWasAway excuses a kubelet that exits for want of its runtime, and needs a start or two to recover.
	RuntimeWasAway
	// NodeJustRecovered excuses a kubelet that has yet to reconnect after another fault.
	NodeJustRecovered
	// PodsAdvance excuses a runtime that times out and still finishes pods, and so is only slow.
	PodsAdvance
)
