package explain

import (
	"slices"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Result is a finding about an object of any kind, with the causes behind it and what the views show beside it.
type Result struct {
	api.Finding
	Object cluster.Object
	Causes []Cause
	// Roots lists the root causes beneath the object, or of the object itself, one for each repair.
	Roots []Root
	// Status is what kubectl prints for the object, which need not be Terminating.
	Status string
	// Deadline is zero for an object that is gone, or not being deleted.
	Deadline time.Time
	// Because is the detail of the check that decides the verdict.
	Because string
	// LastKnown words the diagnosis of an agent that has stopped reporting.
	LastKnown string
	// Warning says what the usual shortcut would cost.
	Warning string

	// fromReport marks a finding that is an agent's whole.
	fromReport bool
}

// stuckAmong shares the list if all of it is stuck. Results are large, and a dead zone makes thousands.
func stuckAmong(results []Result) []Result {
	if !slices.ContainsFunc(results, func(r Result) bool { return !r.Blocked() }) {
		return results
	}
	return values.Filter(results, Result.Blocked)
}

// Cause is one thing that an object waits for.
type Cause struct {
	Reason  api.Reason
	Stage   api.Stage
	Culprit api.Culprit
	Summary string
	// On is the object that is waited for, where the cause is a single one.
	On cluster.Object
	// Beneath holds the results of the objects that are waited for, where they have their own.
	Beneath []Result
	// Basis is how it is known that the object waits for those, if that was not seen.
	Basis api.Basis
	// Finalizer is the one that the cause keeps on the object, and Owner its controller where that is what matters.
	Finalizer string
	Owner     Owner
	// Repair is set where the reason and the culprit do not tell which causes are the same.
	Repair Repair
	// Edges lead from the object down to the root, depth first.
	Edges []api.Edge
	Steps []api.Step
}

// blocker is the reason's or, for stuck objects beneath, that of the largest problem that has one.
func (c Cause) blocker() api.Blocker {
	own := catalogue.Lookup(c.Reason).Blocker
	if own == api.BlockerUnknown {
		for _, problem := range Problems(c.Beneath) {
			if blocker := problem[0].Blocker; blocker != api.BlockerUnknown {
				return blocker
			}
		}
	}
	return own
}

func seen(from, to api.End, facts ...string) api.Edge {
	return api.Edge{From: from, To: to, Basis: api.BasisSeen, Facts: facts}
}

func reported(from, to api.End, facts ...string) api.Edge {
	return api.Edge{From: from, To: to, Basis: api.BasisReported, Facts: facts}
}

// clean strips control characters from the finding, since JSON escapes only some of them.
func (r *Result) clean() {
	r.rewrite(text.Clean)
	r.NextSteps = slices.Clone(r.NextSteps)
	for i, step := range r.NextSteps {
		r.NextSteps[i].Action = text.Clean(step.Action)
	}
}

// rewrite edits all text but the steps, which come from the catalogue. It changes nothing that the result shares with
// the snapshot.
func (r *Result) rewrite(edit func(string) string) {
	f := &r.Finding
	f.Claims, f.WaitsOn, f.Evidence = slices.Clone(f.Claims), slices.Clone(f.WaitsOn), slices.Clone(f.Evidence)
	f.Safety, f.Unseen = slices.Clone(f.Safety), slices.Clone(f.Unseen)
	texts := []*string{
		&f.Namespace, &f.Name, (*string)(&f.UID), &f.Node, &f.Phase, (*string)(&f.Reason), (*string)(&f.Stage), &f.Summary,
		(*string)(&f.Culprit.Kind), &f.Culprit.Name, (*string)(&f.Allowance), (*string)(&f.Workload.Kind), &f.Workload.Name,
		&f.Replacement.Pod, &f.Replacement.Node, &f.Replacement.Summary, &r.Because, &r.LastKnown,
	}
	each := func(list []string) {
		for i := range list {
			texts = append(texts, &list[i])
		}
	}
	each(f.Claims)
	each(f.Evidence)
	for i := range f.WaitsOn {
		edge := &f.WaitsOn[i]
		edge.Facts, texts = slices.Clone(edge.Facts), append(texts, (*string)(&edge.Basis))
		each(edge.Facts)
		for _, end := range []*api.End{&edge.From, &edge.To} {
			texts = append(texts, &end.APIVersion, (*string)(&end.Kind), &end.Namespace, &end.Name, (*string)(&end.UID))
		}
	}
	for i := range f.Safety {
		texts = append(texts, (*string)(&f.Safety[i].Name), (*string)(&f.Safety[i].Result), &f.Safety[i].Detail)
	}
	for i := range f.Unseen {
		texts = append(texts, (*string)(&f.Unseen[i].Source), &f.Unseen[i].Why)
	}
	for _, words := range texts {
		*words = edit(*words)
	}
}

func cleanUnseen(unseen []api.Unseen) []api.Unseen {
	var clean []api.Unseen
	for _, u := range unseen {
		clean = append(clean, api.Unseen{Source: api.Source(text.Clean(string(u.Source))), Why: text.Clean(u.Why)})
	}
	return clean
}
