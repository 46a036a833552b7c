package release

import (
	"cmp"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Batch asks about several objects. A Question without a name stands for each of its type that is being deleted.
type Batch struct {
	Questions []Question
	Consent   Consent
}

// Plans is the answer to a Batch.
type Plans struct {
	SchemaVersion int     `json:"schemaVersion"`
	Plans         []*Plan `json:"plans"`
	// Skipped says why an object has no plan.
	Skipped []string `json:"skipped,omitempty"`
}

// Allowed returns the plans that no guard refuses.
func (p *Plans) Allowed() []*Plan {
	return values.Filter(p.Plans, func(plan *Plan) bool { return plan.Allowed })
}

func (b Batch) expand(r cluster.Reader) (questions []Question, _ error) {
	for _, q := range b.Questions {
		if q.Name != "" {
			questions = append(questions, q)
			continue
		}
		objects, coverage, err := q.Lookup(r)
		if err = cmp.Or(err, coverage.Err); err != nil {
			return nil, err
		}
		for _, object := range objects {
			if object.Deleting() && q.Selector.Matches(labels.Set(object.Labels)) {
				q.Namespace, q.Name = object.Namespace, object.Name
				questions = append(questions, q)
			}
		}
	}
	if len(questions) == 0 {
		return nil, errors.New("no such object is being deleted")
	}
	return questions, nil
}

// AgentNodes names the nodes that any of the questions asks.
func (b Batch) AgentNodes(r cluster.Reader) ([]string, error) {
	questions, err := b.expand(r)
	nodes := sets.New[string]()
	for _, q := range questions {
		more, _ := q.AgentNodes(r) // Answer skips the object
		nodes.Insert(more...)
	}
	return sets.List(nodes), err
}

// Answer plans each release by itself. It fails if there is nothing to plan.
func (b Batch) Answer(r cluster.Reader) (*Plans, error) {
	questions, failure := b.expand(r)
	all := &Plans{SchemaVersion: api.SchemaVersion}
	for _, q := range questions {
		var plan *Plan
		facts, err := q.Answer(r)
		if err == nil {
			plan, err = NewPlan(facts, b.Consent)
		}
		if err != nil {
			all.Skipped, failure = append(all.Skipped, err.Error()), cmp.Or(failure, err)
		} else if !slices.ContainsFunc(all.Plans, func(other *Plan) bool { return other.Object == plan.Object }) {
			all.Plans = append(all.Plans, plan)
		}
	}
	if len(all.Plans) == 0 {
		return nil, failure
	}
	return all, nil
}
