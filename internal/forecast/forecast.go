// Package forecast says what would hang, and what would be lost, if some objects were deleted. It takes the cascade of
// the deletion, and asks the rules what each object in it depends on.
package forecast

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cascade"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/cluster/fleet"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/triage"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Question names the objects that would be deleted.
type Question struct {
	Subjects []triage.Scope
	// FromManifest allows for subjects that do not exist. Kept names those that the manifest's uninstall leaves.
	FromManifest bool
	Kept         []string
}

// Forecast is the answer to a Question.
type Forecast struct {
	SchemaVersion int           `json:"schemaVersion"`
	Clock         cluster.Clock `json:"judgedAt"`
	Subjects      []api.End     `json:"subjects"`
	// Absent names the objects of a manifest that do not exist, and Kept those that Helm keeps.
	Absent []string `json:"absent,omitempty"`
	Kept   []string `json:"kept,omitempty"`
	// Deletes counts the objects that would be deleted, including the subjects.
	Deletes int       `json:"deletes"`
	Hangs   []Problem `json:"hangs"`
	// Risks are worth a check, and are not expected to hang.
	Risks  []Problem `json:"risks,omitempty"`
	Losses []string  `json:"losses,omitempty"`
	// Order deletes the same objects without the hangs and the risks.
	Order     []api.Step      `json:"order,omitempty"`
	Refreshes []fleet.Refresh `json:"looks,omitempty"`
	Unseen    []api.Unseen    `json:"unseen,omitempty"`
	// Partial is set when a read failed, so that the lack of hangs proves nothing.
	Partial bool `json:"partial,omitempty"`
}

// Problem is one thing that would go wrong.
type Problem struct {
	Reason Reason `json:"reason"`
	// Certain is false for a race, and where the grounds are only inferred.
	Certain bool        `json:"certain"`
	Summary string      `json:"summary"`
	Culprit api.Culprit `json:"culprit,omitzero"`
	// Objects are those that would hang.
	Objects []api.End `json:"objects,omitempty"`

	objects []cluster.Object
	risk    bool
	key     cause.Key
	// fix comes before any delete. The objects in first are then deleted, in the phase of the order.
	fix   []api.Step
	first []cluster.Object
	phase phase
}

// Reason is one of the constants below, a drain's obstacle, or the reason of a deletion that is stuck already.
type Reason string

// The problems that only a forecast has.
const (
	OwnerDeletedTogether  Reason = "OwnerDeletedTogether"
	OwnerDeletedFirst     Reason = "OwnerDeletedFirst"
	OwnerNotWorking       Reason = "OwnerNotWorking"
	OwnerLosesAccess      Reason = "OwnerLosesAccess"
	StillInUse            Reason = "StillInUse"
	DeleteRefused         Reason = "DeleteRefused"
	BackendDeleted        Reason = "BackendDeleted"
	StorageServiceDeleted Reason = "StorageServiceDeleted"
	NodeMayBeDrained      Reason = "NodeMayBeDrained"
)

// deletion is a deletion that has not been requested.
type deletion struct {
	*cascade.Cascade
	r        cluster.Reader
	subjects []cluster.Object
	// touched holds the namespaces in which anything would be deleted.
	touched sets.Set[string]
	byKind  map[string][]cluster.Object
}

func (q Question) deletion(r cluster.Reader) (d deletion, absent []string, _ error) {
	d = deletion{r: r, touched: sets.New[string](), byKind: map[string][]cluster.Object{}}
	var failure error
	for _, scope := range q.Subjects {
		objects, coverage, err := scope.Lookup(r)
		switch {
		case len(objects) > 0:
			d.subjects = append(d.subjects, objects...)
		case q.FromManifest && (errors.Is(err, triage.ErrUnknownType) || (err == nil && !coverage.Pending())):
			absent = append(absent, scope.Type+"/"+scope.Name)
		case failure == nil && err != nil:
			failure = err
		case failure == nil:
			failure = scope.NotFound()
		}
	}
	if failure == nil && len(d.subjects) == 0 {
		failure = fmt.Errorf("none of the manifest's %s exists; check the context, and name the namespace with -n", text.Count(len(absent), "object"))
	}
	if failure != nil {
		return d, nil, failure
	}
	d.Cascade = cascade.Of(r, cascade.Usual, d.subjects...)
	for _, object := range d.Deleted {
		d.touched.Insert(object.Namespace)
		d.byKind[object.Kind.GroupKind().String()] = append(d.byKind[object.Kind.GroupKind().String()], object)
	}
	d.touched.Delete("")
	return d, absent, nil
}

func (d deletion) ofKind(kind cluster.Kind) []cluster.Object {
	return d.byKind[kind.GroupKind().String()]
}

func (d deletion) stays(object cluster.Object) bool { return !d.Has(object) }

// AgentNodes names the nodes of the pods that would be deleted, if they have an agent.
func (q Question) AgentNodes(r cluster.Reader) ([]string, error) {
	d, _, err := q.deletion(r)
	if err != nil {
		return nil, err
	}
	return fleet.WithReports(r, sets.List(sets.New(values.Map(d.Pods(), nodeOf)...))), nil
}

func nodeOf(pod cluster.Object) string { return cluster.As[corev1.Pod](pod).Spec.NodeName }

// Answer fails if a subject cannot be read.
func (q Question) Answer(r cluster.Reader) (*Forecast, error) {
	d, absent, err := q.deletion(r)
	if err != nil {
		return nil, err
	}
	f := &Forecast{
		SchemaVersion: api.SchemaVersion, Clock: r.Clock(), Subjects: values.Map(d.subjects, cluster.Object.End), Absent: absent, Kept: q.Kept,
		Deletes: len(d.Deleted), Hangs: []Problem{}, Losses: d.losses(), Refreshes: fleet.Refreshes(r),
	}
	problems := merge(slices.Concat(d.stuck(), d.refusals(), d.finalizers(), d.orphans(), d.backends(), d.storage(), d.nodes()))
	for _, p := range problems {
		if p.risk {
			f.Risks = append(f.Risks, p)
		} else {
			f.Hangs = append(f.Hangs, p)
		}
	}
	if len(problems) > 0 {
		f.Order = d.order(problems, q.FromManifest)
	}
	f.Unseen = slices.Concat(r.Unseen(), r.SkippedFiles())
	if unlisted := d.Unlisted(); len(unlisted) > 0 {
		f.Unseen = append(f.Unseen, api.Unseen{Source: api.Source(text.Count(len(unlisted), "kind")), Why: "more may be deleted among " + text.Some(unlisted)})
	}
	f.Partial = len(r.SkippedFiles())+len(cluster.Discover(r).Closed) > 0 || slices.ContainsFunc(r.Gaps(), func(g cluster.Gap) bool {
		return g.Errored() || g.Outcome == cluster.Forbidden
	})
	return f, nil
}

// merge joins the problems that one fix would remove, and puts the certain ones first.
func merge(problems []Problem) []Problem {
	type key struct {
		cause.Key
		reason        Reason
		certain, risk bool
	}
	groups := values.GroupBy(problems, func(p Problem) key { return key{p.key, p.Reason, p.Certain, p.risk} })
	merged := values.Map(groups, func(same []Problem) Problem {
		p := same[0]
		p.objects = distinct(slices.Concat(values.Map(same, func(p Problem) []cluster.Object { return p.objects })...))
		p.first = slices.Concat(values.Map(same, func(p Problem) []cluster.Object { return p.first })...)
		p.Objects = values.Map(p.objects, cluster.Object.End)
		return p
	})
	return slices.Concat(values.Filter(merged, func(p Problem) bool { return p.Certain }), values.Filter(merged, func(p Problem) bool { return !p.Certain }))
}

func distinct(objects []cluster.Object) []cluster.Object {
	return values.Map(values.GroupBy(objects, cluster.Object.Ref), func(copies []cluster.Object) cluster.Object { return copies[0] })
}

// Names lists the objects that would hang, as kubectl takes them.
func (p Problem) Names() []string { return values.Map(p.objects, cluster.Object.Located) }
