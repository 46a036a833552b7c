package explain

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

var allDefinitionsQuery = cluster.Query{Kind: cluster.Definitions}

// groupKindOf leaves the version out, since the preferred one changes when a CRD gains another.
func groupKindOf(f api.Finding) schema.GroupKind {
	return schema.FromAPIVersionAndKind(f.APIVersion, string(f.Kind)).GroupKind()
}

// sweepOf returns the list that would hold a finding's object, or nil if discovery does not offer its kind.
func (q *Inquiry) sweepOf(f api.Finding) *cluster.Query {
	kind := groupKindOf(f)
	i := slices.IndexFunc(q.resources(), func(r cluster.Resource) bool { return r.GroupKind() == kind })
	if i < 0 {
		return nil
	}
	return &cluster.Query{Kind: q.resources()[i].Kind, Keep: cluster.BeingDeleted}
}

// kindUnreadable says why the absence of a finding's object would prove nothing, and is nil if it would.
func (q *Inquiry) kindUnreadable(f api.Finding) *api.Unseen {
	if list := q.sweepOf(f); list != nil {
		return q.readFailure(*list)
	}
	kind := groupKindOf(f)
	for _, group := range q.groups() {
		if group.Err != nil && strings.HasPrefix(group.Name, kind.Group+"/") {
			return discoveryFailure(group)
		}
	}
	defines := func(d *cluster.Definition) bool { return d.Spec.Group == kind.Group && d.Spec.Names.Kind == kind.Kind }
	if definition := values.Find(cluster.List[cluster.Definition](q.Snapshot, cluster.Definitions, ""), defines); definition != nil {
		return &api.Unseen{Source: api.Source((*definition).Name), Why: "its CRD exists, but serves no version"}
	}
	return q.readFailure(allDefinitionsQuery)
}

func (q *Inquiry) readFailure(query cluster.Query) *api.Unseen {
	if err := q.Coverage(query).Err; err != nil {
		return &api.Unseen{Source: api.Source(query.Kind.GroupResource().String()), Why: err.Error()}
	}
	return nil
}

func discoveryFailure(group *cluster.APIGroup) *api.Unseen {
	return &api.Unseen{Source: api.Source(group.Name), Why: "its discovery fails: " + group.Err.Error()}
}

// failedReads lists the reads and the API groups that have failed for another reason than a missing right.
func (q *Inquiry) failedReads() []api.Unseen {
	var failed []api.Unseen
	for _, query := range q.Asked() {
		outcome := q.Outcome(query)
		if failure := q.readFailure(query); failure != nil && outcome.Failed() && outcome != cluster.Forbidden {
			failed = append(failed, *failure)
		}
	}
	for _, group := range q.groups() {
		if group.Err != nil && !group.Forbidden {
			failed = append(failed, *discoveryFailure(group))
		}
	}
	return failed
}

func onePerSource(gaps []api.Unseen) []api.Unseen {
	slices.SortStableFunc(gaps, func(a, b api.Unseen) int { return cmp.Compare(a.Source, b.Source) })
	return slices.CompactFunc(gaps, func(a, b api.Unseen) bool { return a.Source == b.Source })
}
