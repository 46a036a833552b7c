package cluster

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pastgrace/pastgrace/internal/values"
)

// The numbers of gets, and of selective lists, up to which they cost the API server less than one list of everything.
const (
	fewGets  = 32
	fewLists = 8
)

// Request is one call to the source, which answers one query or a batch of similar ones.
type Request struct {
	Query
	For []Query
}

// plan batches queries, so that the number of requests does not grow with the number of stuck objects.
func (s *Snapshot) plan(queries []Query) []Request {
	type shape struct {
		Query
		named bool
	}
	// A query waits for a wider one in the same round, and is sent only if that fails.
	inRound := sets.New(queries...)
	queries = values.Filter(queries, func(q Query) bool { return !slices.ContainsFunc(q.Supersets()[1:], inRound.Has) })
	var requests []Request
	for _, similar := range values.GroupBy(queries, func(q Query) shape { return shape{q.batch(""), q.Name != ""} }) {
		few := fewLists
		if similar[0].Name != "" {
			few = fewGets
		}
		var batched []Request
		for _, group := range values.GroupBy(similar, func(q Query) string { return q.Namespace }) {
			// A selective list costs the API server as much as a list of its namespace.
			wide := group[0].batch(group[0].Namespace)
			if (len(group) > few || (len(group) > 1 && few == fewLists && wide.Namespace != "")) && !s.refused.Has(wide) {
				batched = append(batched, Request{wide, group})
				continue
			}
			for _, query := range group {
				batched = append(batched, Request{query, []Query{query}})
			}
		}
		if wide := similar[0].batch(""); len(batched) > few && !s.refused.Has(wide) {
			batched = []Request{{wide, similar}}
		}
		requests = append(requests, batched...)
	}
	return requests
}

// batch returns the list that answers the query and those like it.
func (q Query) batch(namespace string) Query {
	return Query{Kind: q.Kind, Namespace: namespace, Fields: q.Fields, By: q.By}
}

// Filter returns the test for the objects that are worth keeping: those that one of the queries has asked for.
func (r Request) Filter() func(Object) bool {
	type address struct{ namespace, name, key string }
	matchers := map[address][]func(Object) bool{}
	for _, query := range r.For {
		at := address{query.Namespace, query.Name, query.Key}
		matchers[at] = append(matchers[at], query.Matcher())
	}
	return func(o Object) bool {
		addresses := []address{{}, {name: o.Name}}
		if r.By != nil {
			for _, key := range r.By.Keys(o) {
				addresses = append(addresses, address{key: key})
			}
		}
		matches := func(matcher func(Object) bool) bool { return matcher(o) }
		return slices.ContainsFunc(addresses, func(at address) bool {
			return slices.ContainsFunc(matchers[at], matches) || slices.ContainsFunc(matchers[address{o.Namespace, at.name, at.key}], matches)
		})
	}
}

// CoverRequest covers a request's queries. If a batch was refused and a narrower request may succeed, they stay pending.
func (s *Snapshot) CoverRequest(request Request, coverage Coverage) {
	narrower := slices.ContainsFunc(request.For, func(q Query) bool { return q.Name != request.Name || q.Namespace != request.Namespace })
	if narrower && (coverage.Outcome == Forbidden || coverage.Outcome == Broken) {
		s.refused.Insert(request.Query)
		return
	}
	for _, query := range request.For {
		s.Cover(query, coverage)
	}
}
