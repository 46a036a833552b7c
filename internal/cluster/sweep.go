package cluster

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Sweep is the metadata of every kind.
type Sweep struct {
	API
	Objects []Object
	// Listed counts the kinds that were read, and Gaps holds those that the API server did not list.
	Listed int
	Gaps   []Gap
	// Pending is set while discovery or a list is still to come.
	Pending bool
}

// SweepOf lists every kind in one namespace or, for "", in the whole cluster. An index narrows the lists, and leaves out
// Events, which are numerous and have neither finalizers nor owners.
func SweepOf(r Reader, namespace string, by *Index) *Sweep {
	type key struct {
		namespace string
		by        *Index
	}
	return Memo(r, key{namespace, by}, func() *Sweep {
		s, places := &Sweep{API: Discover(r)}, map[Ref]int{}
		s.Pending = s.Coverage.Pending()
		for _, resource := range s.Resources {
			if (!resource.Namespaced && namespace != "") || (by != nil && resource.Is(Events)) || resource.GroupKind() == Project ||
				(by == OwnedExceptPods && resource.Is(Pods)) {
				continue
			}
			query := Query{Kind: resource.Kind, Namespace: namespace, By: by}
			objects, coverage := r.List(query)
			if s.Pending = s.Pending || coverage.Pending(); coverage.Complete() || coverage.Saved() {
				s.Listed++
			} else if !coverage.Pending() {
				s.Gaps = append(s.Gaps, Gap{query, coverage})
			}
			for _, object := range objects {
				// An object that two API groups serve counts once.
				if place, known := places[object.Ref()]; known && object.UID != "" {
					s.Objects[place] = object
					continue
				}
				places[object.Ref()], s.Objects = len(s.Objects), append(s.Objects, object)
			}
		}
		return s
	})
}

// Complete reports whether no matching object can exist outside the sweep.
func (s *Sweep) Complete() bool {
	return s.Coverage.Outcome == Seen && !s.Pending && len(s.Gaps)+len(s.Failing)+len(s.Closed) == 0
}

// Forbidden lists the resources that the user may not list.
func (s *Sweep) Forbidden() []string {
	var resources []string
	for _, gap := range s.Gaps {
		if gap.Outcome == Forbidden {
			resources = append(resources, gap.Query.Kind.GroupResource().String())
		}
	}
	slices.Sort(resources)
	return resources
}

// Dependents lists the objects that have an owner reference to an object. The API cannot select by owner, so this takes
// a sweep of the owner's namespace or, for a cluster-scoped owner, of the cluster.
func Dependents(r Reader, owner Object) ([]Object, *Sweep) { return DependentsAmong(r, owner, Owned) }

// DependentsAmong is Dependents for the objects in an index.
func DependentsAmong(r Reader, owner Object, index *Index) ([]Object, *Sweep) {
	type key struct{ *Sweep }
	sweep := SweepOf(r, owner.Namespace, index)
	return Memo(r, key{sweep}, func() map[types.UID][]Object {
		byOwner := map[types.UID][]Object{}
		for _, object := range sweep.Objects {
			for _, reference := range object.Owners {
				byOwner[reference.UID] = append(byOwner[reference.UID], object)
			}
		}
		return byOwner
	})[owner.UID], sweep
}

// Unseen names what could not be listed.
func (s *Sweep) Unseen() []api.Unseen {
	unseen := values.Map(values.Filter(s.Gaps, Gap.Errored), Gap.Unseen)
	if forbidden := s.Forbidden(); len(forbidden) > 0 {
		unseen = append(unseen, api.Unseen{Source: api.Source(text.Count(len(forbidden), "kind")), Why: "you may not list " + strings.Join(forbidden, ", ")})
	}
	return append(unseen, values.Map(s.Failing, (*APIGroup).Unseen)...)
}
