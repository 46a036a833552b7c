package cluster

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// DryRun is a write that the API server validates and admits, and then discards.
type DryRun struct {
	Verb            Verb
	Kind            Kind
	Namespace, Name string
	UID             types.UID
	// Patch is the JSON patch of VerbPatch.
	Patch string
}

// Verb is what a dry run tries.
type Verb string

// The verbs.
const (
	VerbEvict  Verb = "evict"
	VerbDelete Verb = "delete"
	VerbPatch  Verb = "patch"
)

// DryRunResult is zero for a dry run that was not sent.
type DryRunResult struct {
	Outcome DryRunOutcome
	// Message is the API server's error.
	Message string
}

// DryRunOutcome is how a dry run went.
type DryRunOutcome int

// The outcomes.
const (
	NotSent DryRunOutcome = iota
	Admitted
	// Refused is by admission or validation, and RefusedByBudget by a PodDisruptionBudget.
	Refused
	RefusedByBudget
	// Inconclusive says nothing of the write, as when the user may not make it.
	Inconclusive
)

// DryRunner sends dry runs, and returns their results in order.
type DryRunner func(context.Context, []DryRun) []DryRunResult

// Try asks the API server whether it would accept a write to an object, if the source allows that.
func (r Reader) Try(verb Verb, object Object, patch string) DryRunResult {
	if r.round.snapshot.DryRunner == nil {
		return DryRunResult{}
	}
	// An aggregated API server may ignore the dry run, and make the write.
	if object.Kind.IsCustom() {
		if definition, _ := r.Optional().Get(Definitions.Metadata(), "", object.Kind.GroupResource().String()); !definition.Exists() {
			return DryRunResult{}
		}
	}
	run, s := DryRun{verb, object.Kind.Metadata(), object.Namespace, object.Name, object.UID, patch}, r.round.snapshot
	result, sent := s.dryRuns[run]
	if !sent {
		s.dryRuns[run], r.round.untried = result, append(r.round.untried, run)
	}
	if result.Outcome == Inconclusive && r.round.inconclusive == "" {
		r.round.inconclusive = result.Message
	}
	return result
}

func (r Reader) unseenDryRuns() []api.Unseen {
	if r.round.inconclusive == "" {
		return nil
	}
	return []api.Unseen{{Source: "dry runs", Why: "the answer comes from reading the objects instead: " + r.round.inconclusive}}
}

func (s *Snapshot) sendDryRuns(ctx context.Context, runs []DryRun) {
	// Each passes admission, so their number is bounded. The first ones are as telling as any.
	const most = 500
	send := runs[:max(0, min(len(runs), most-s.dryRunsSent))]
	s.dryRunsSent += len(send)
	skipped := DryRunResult{Inconclusive, "at most 500 dry runs are sent"}
	for i, result := range append(s.DryRunner(ctx, send), slices.Repeat([]DryRunResult{skipped}, len(runs)-len(send))...) {
		s.dryRuns[runs[i]] = result
	}
}

// DryRuns returns those that were sent, with their results.
func (s *Snapshot) DryRuns() map[DryRun]DryRunResult { return s.dryRuns }
