package cluster

import (
	"cmp"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Coverage says whether the answer to a query is complete, and if not, why.
type Coverage struct {
	Outcome Outcome
	// Err is the cause of any outcome but Seen. A dump leaves it nil for what nobody would expect it to contain.
	Err error
	// PodsByNode counts every pod that a list of Terminating pods has passed over or returned.
	PodsByNode map[string]int
}

// Outcome is how a query went.
type Outcome int

// The outcomes.
const (
	// Pending has not been sent to the source yet. No final answer rests on it.
	Pending Outcome = iota
	Seen
	// Absent means that the API server says that the named object does not exist.
	Absent
	Forbidden
	// NotServed is a resource that the API server does not have, and that discovery does not offer either.
	NotServed
	// Unlistable is a resource that answers 404 or 405 although discovery offers it, or could not be asked.
	Unlistable
	// Broken means that the API server reports an internal error, as opposed to being busy.
	Broken
	// Failed is any other error, such as a timeout, which alone proves no fault.
	Failed
	// PartlySaved means that a dump has objects of the kind, and cannot show that it has them all.
	PartlySaved
	// NotSaved means that a dump has no object of the kind.
	NotSaved
)

// Pending reports whether the answer is still to come. A rule checks it only to avoid asking for more than it will need.
func (c Coverage) Pending() bool { return c.Outcome == Pending }

// Complete reports whether an object that the answer lacks does not exist. Nothing else may pass a guard.
func (c Coverage) Complete() bool {
	return c.Outcome == Seen || c.Outcome == Absent || c.Outcome == NotServed
}

// Presumed is Complete, on the assumption that whoever saved some objects of a kind saved them all.
func (c Coverage) Presumed() bool { return c.Complete() || c.Outcome == PartlySaved }

// Saved reports whether the answer is incomplete because it comes from a dump.
func (c Coverage) Saved() bool { return c.Outcome == PartlySaved || c.Outcome == NotSaved }

// Errored reports whether the API server failed to answer, for another reason than a missing permission.
func (c Coverage) Errored() bool {
	return c.Outcome == Unlistable || c.Outcome == Broken || c.Outcome == Failed
}

// Worst returns the first of the coverages that is not complete, or else the first. Pending outranks the others.
func Worst(coverages ...Coverage) Coverage {
	incomplete := values.Find(coverages, func(c Coverage) bool { return !c.Complete() })
	return *cmp.Or(values.Find(coverages, Coverage.Pending), incomplete, &coverages[0])
}

// Gap is a query that could not be answered.
type Gap struct {
	Query Query
	Coverage
}

// Unseen names the gap by its resource.
func (g Gap) Unseen() api.Unseen {
	return api.Unseen{Source: api.Source(g.Query.Kind.GroupResource().String()), Why: g.Err.Error()}
}

// Unseen returns the coverage's error, if it has one, under the name by which scripts know a kind.
func (c Coverage) Unseen(kind Kind) []api.Unseen {
	// A cluster without agents has no reports to read.
	if c.Err == nil || c.Outcome == Absent || (c.Outcome == NotServed && kind == Reports) {
		return nil
	}
	return []api.Unseen{{Source: kind.Source(), Why: c.Err.Error()}}
}

// OnePerSource sorts by source, and keeps the first entry of each.
func OnePerSource(unseen []api.Unseen) []api.Unseen {
	slices.SortStableFunc(unseen, func(a, b api.Unseen) int { return cmp.Compare(a.Source, b.Source) })
	return slices.CompactFunc(unseen, func(a, b api.Unseen) bool { return a.Source == b.Source })
}

// SourceContent stands for everything in a namespace.
const SourceContent api.Source = "namespace content"

// Source is the name under which an answer says that the kind could not be read.
func (k Kind) Source() api.Source {
	switch k {
	case ValidatingWebhooks, MutatingWebhooks:
		return "admission webhooks"
	case Services, EndpointSlices:
		return "endpoints"
	}
	return api.Source(k.Resource)
}
