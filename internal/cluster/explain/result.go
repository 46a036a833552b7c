package explain

import (
	"slices"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
)

// Result is a finding about an object of any kind, with the causes behind it and what the views show beside it.
type Result struct {
	api.Finding
	Causes []Cause
	// Status is what kubectl prints for the object, which need not be Terminating.
	Status string
	// Deadline is zero for an object that is gone, or not being deleted.
	Deadline time.Time
	// Because is the detail of the check that decides the verdict.
	Because string
	// Warning says what the usual shortcut would cost.
	Warning string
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

// clean strips control characters from the finding, since JSON escapes only some of them. It changes nothing that the
// finding shares with the snapshot.
func (r *Result) clean() {
	f := &r.Finding
	f.Evidence, f.NextSteps, f.Safety = slices.Clone(f.Evidence), slices.Clone(f.NextSteps), slices.Clone(f.Safety)
	texts := []*string{
		&f.Namespace, &f.Name, (*string)(&f.UID), &f.Node, &f.Phase, (*string)(&f.Reason), (*string)(&f.Stage), &f.Summary,
		(*string)(&f.Culprit.Kind), &f.Culprit.Name, (*string)(&f.Allowance),
	}
	for i := range f.Evidence {
		texts = append(texts, &f.Evidence[i])
	}
	for i := range f.NextSteps {
		texts = append(texts, &f.NextSteps[i].Action)
	}
	for i := range f.Safety {
		texts = append(texts, (*string)(&f.Safety[i].Name), (*string)(&f.Safety[i].Result), &f.Safety[i].Detail)
	}
	for _, words := range texts {
		*words = text.Clean(*words)
	}
	f.Unseen = cleanUnseen(f.Unseen)
}

func cleanUnseen(unseen []api.Unseen) []api.Unseen {
	var clean []api.Unseen
	for _, u := range unseen {
		clean = append(clean, api.Unseen{Source: api.Source(text.Clean(string(u.Source))), Why: text.Clean(u.Why)})
	}
	return clean
}
