package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/values"
)

// listResources gives what discovery offers or, for a dump, the kinds that it holds.
func (q *Inquiry) listResources() []cluster.Resource {
	var resources []cluster.Resource
	for _, group := range q.groups() {
		resources = append(resources, group.Resources...)
	}
	if q.Dump {
		for _, kind := range q.Kinds() {
			resources = append(resources, cluster.Resource{Kind: kind, Namespaced: q.Objects(kind, "")[0].Namespace != ""})
		}
	}
	return resources
}

// sweep asks for the metadata of every kind, in one namespace or, for "", in the whole cluster.
func (q *Inquiry) sweep(namespace string, keep cluster.Filter) []cluster.Query {
	var queries []cluster.Query
	for _, resource := range q.resources() {
		// Events are many and have no finalizers, and Projects are the Namespaces again.
		if (resource.Namespaced || namespace == "") && !resource.Is(cluster.Events) && resource.GroupKind() != cluster.Project {
			queries = append(queries, cluster.Query{Kind: resource.Kind, Namespace: namespace, Keep: keep})
		}
	}
	return queries
}

// distinct lists the objects that match. One that two API groups serve counts once, as the kind that came last.
func (q *Inquiry) distinct(match func(cluster.Object) bool) []cluster.Object {
	var objects []cluster.Object
	places := map[objectKey]int{}
	for _, kind := range q.Kinds() {
		for _, object := range values.Filter(q.Objects(kind, ""), match) {
			if place, known := places[keyOf(object)]; known && object.UID != "" {
				objects[place] = object
				continue
			}
			places[keyOf(object)], objects = len(objects), append(objects, object)
		}
	}
	return objects
}

func (q *Inquiry) indexDeletions() map[types.UID]cluster.Object {
	byUID := map[types.UID]cluster.Object{}
	for _, object := range q.distinct(cluster.Object.Deleting) {
		byUID[object.UID] = object
	}
	return byUID
}

// subjects lists the objects that a scope of any kind asks about. In a dump, a name may stand in several namespaces.
func (q *Inquiry) subjects() []cluster.Object {
	scope := q.Scope
	if scope.View == cluster.AllView {
		return q.distinct(func(o cluster.Object) bool { return o.Deleting() && scope.Includes(o.Namespace) })
	}
	return values.Filter(q.Objects(scope.Kind, scope.Subject().Namespace), func(o cluster.Object) bool { return o.Name == scope.Name })
}

// followSubjects gives the results for a scope of any kind.
func (q *Inquiry) followSubjects() []Result {
	if q.Scope.View == cluster.AllView && !q.Dump && !q.read(q.sweep(q.Scope.Namespace, cluster.BeingDeleted)...) {
		return nil
	}
	return q.follow(values.Filter(q.subjects(), cluster.Object.Deleting)...)
}

// sweepGaps names what `all` could not list.
func (q *Inquiry) sweepGaps() []api.Unseen {
	if q.Scope.View != cluster.AllView || q.Dump {
		return nil
	}
	var gaps []api.Unseen
	var forbidden []string
	for _, query := range q.sweep(q.Scope.Namespace, cluster.BeingDeleted) {
		switch name, coverage := query.Kind.GroupResource().String(), q.Coverage(query); {
		case coverage.Outcome == cluster.Forbidden:
			forbidden = append(forbidden, name)
		case !q.seenAll(query):
			gaps = append(gaps, api.Unseen{Source: api.Source(name), Why: coverage.Err.Error()})
		}
	}
	if len(forbidden) > 0 {
		slices.Sort(forbidden)
		why := "you may not list " + strings.Join(forbidden, ", ")
		gaps = append(gaps, api.Unseen{Source: api.Source(words.Count(len(forbidden), "kind")), Why: why})
	}
	for _, group := range q.groups() {
		if group.Err != nil && !group.Forbidden {
			gaps = append(gaps, api.Unseen{Source: api.Source(group.Name), Why: "its discovery fails: " + group.Err.Error()})
		}
	}
	return gaps
}

func (q *Inquiry) subjectNotFound() error {
	err := fmt.Errorf("%s %q %w", q.Scope.Kind.GroupResource(), q.Scope.Name, cluster.ErrNotFound)
	if namespace := q.Scope.Subject().Namespace; namespace != "" {
		return fmt.Errorf("%w in namespace %q", err, namespace)
	}
	return err
}

// answerAnyKind is Explain for `all` and for one object.
func (q *Inquiry) answerAnyKind() (*Answer, error) {
	gaps := slices.Concat(q.sweepGaps(), q.Unread)
	answer := &Answer{Scope: q.Scope, Clock: q.Clock, Objects: q.followSubjects(), Dump: q.Dump, PodsSeen: q.PodsSeen(), Looks: q.looks()}
	others := values.Filter(q.gaps(), func(u api.Unseen) bool { return u.Source != cluster.SourceContent })
	answer.Unseen = cleanUnseen(slices.Concat(gaps, others))
	if q.Scope.View == cluster.AllView {
		answer.Partial = len(gaps) > 0
		if q.Dump && q.PodsSeen() > 0 && !q.Holds(cluster.Pods, "") {
			answer.KindsSeen++
		}
		answer.KindsSeen += len(values.Filter(q.sweep(q.Scope.Namespace, cluster.BeingDeleted), func(query cluster.Query) bool {
			return q.Dump || q.seenAll(query)
		}))
		answer.Objects = append(answer.Objects, q.outlivedResults()...)
	} else if len(answer.Objects) == 0 {
		if !slices.ContainsFunc(q.subjects(), func(o cluster.Object) bool { return !o.Deleting() }) {
			return nil, q.despiteUnread(q.subjectNotFound())
		}
		answer.NotDeleting = true
	}
	if !q.Scope.ShowsMoving() {
		all := len(answer.Objects)
		answer.Objects = stuckAmong(answer.Objects)
		answer.Moving = all - len(answer.Objects)
	}
	if q.Gap != nil && !answer.Blocked() {
		return nil, q.despiteUnread(q.Gap)
	}
	return answer, nil
}

// outlivedResults gives the pods whose containers have outlived them, each as its own root.
func (q *Inquiry) outlivedResults() []Result {
	results := q.outlivedPods()
	slices.SortFunc(results, func(a, b Result) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for i, r := range results {
		results[i].link(cluster.Object{Kind: cluster.Pods, Namespace: r.Namespace, Name: r.Name, UID: r.UID})
	}
	return results
}

// withBeneath lists results, and after each whatever it waits for, once.
func withBeneath(results []Result) []Result {
	var all []Result
	listed := map[objectKey]bool{}
	var add func([]Result)
	add = func(results []Result) {
		for _, r := range results {
			if !listed[keyOf(r.Object)] {
				listed[keyOf(r.Object)], all = true, append(all, r)
				for _, cause := range r.Causes {
					add(cause.Beneath)
				}
			}
		}
	}
	add(results)
	return all
}
