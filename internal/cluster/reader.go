// Package cluster is how rules read a cluster. A Reader answers queries from a Snapshot, and says how complete each
// answer is. The packages live and dump fill the Snapshot.
package cluster

import (
	"context"

	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/profiles"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Reader is all that a rule can reach. It records each query that it cannot answer yet, and Ask then has the source
// answer those and runs the rules again. So a rule asks for exactly what it uses, where it uses it.
type Reader struct {
	round    *round
	memos    map[memoKey]memoValue
	optional bool
}

// round is one run of the rules.
type round struct {
	snapshot *Snapshot
	pending  []Query
	gaps     []Gap
	recorded sets.Set[Query]
	untried  []DryRun
	// inconclusive is the first error of a dry run that said nothing.
	inconclusive string
}

// Each call of Memo has a key type and a value type of its own.
type (
	memoKey   interface{}
	memoValue interface{}
)

// Ask runs a question until the source has answered every query that it makes.
func Ask[A any](ctx context.Context, snapshot *Snapshot, question func(Reader) (A, error)) (answer A, err error) {
	for {
		r := Reader{round: &round{snapshot: snapshot, recorded: sets.New[Query]()}}.WithOwnMemos()
		clear(snapshot.Asked)
		attempt, err := question(r)
		if len(r.round.pending) == 0 && len(r.round.untried) == 0 {
			return attempt, err
		}
		if len(r.round.pending) == 0 {
			snapshot.sendDryRuns(ctx, r.round.untried)
			continue
		}
		// What is still to be read may make a dry run needless.
		for _, run := range r.round.untried {
			delete(snapshot.dryRuns, run)
		}
		if err := snapshot.source(ctx, snapshot.plan(r.round.pending)); err != nil {
			return answer, err
		}
	}
}

// List returns the known objects that match, in order of namespace and name. The caller must not change the slice.
func (r Reader) List(query Query) (objects []Object, coverage Coverage) {
	objects = r.round.snapshot.Select(query)
	if asked := r.round.snapshot.Asked; asked != nil {
		defer func() { asked[query] = coverage }()
	}
	if query.Name != "" && len(objects) > 0 && (query.Kind.MetadataOnly() || objects[len(objects)-1].Typed != nil) {
		return objects, Coverage{Outcome: Seen}
	}
	if query.By != nil && query.By.Field == "" {
		query.Key = "" // the API server cannot select by it, so one list serves every key
	}
	coverage = r.round.snapshot.coverageOf(query)
	if query.Name != "" && len(objects) == 0 && coverage.Outcome == Seen {
		coverage.Outcome = Absent
	}
	switch {
	case r.round.recorded.Has(query):
	case coverage.Pending():
		r.round.recorded.Insert(query)
		r.round.pending = append(r.round.pending, query)
	case r.optional && !coverage.Errored():
	case coverage.Err != nil && coverage.Outcome != Absent:
		r.round.recorded.Insert(query)
		r.round.gaps = append(r.round.gaps, Gap{query, coverage})
	}
	return objects, coverage
}

// Get returns one object, which is zero if it is not known. If a dump has two of that name, it is the later one.
func (r Reader) Get(kind Kind, namespace, name string) (Object, Coverage) {
	if name == "" {
		return Object{}, Coverage{Outcome: Absent}
	}
	objects, coverage := r.List(Query{Kind: kind, Namespace: namespace, Name: name})
	if len(objects) == 0 {
		return Object{}, coverage
	}
	return objects[len(objects)-1], coverage
}

// RecordUse counts an object as read in full. A dump has it so even if only its metadata was asked for.
func (r Reader) RecordUse(object Object) {
	if asked := r.round.snapshot.Asked; asked != nil {
		asked[Query{Kind: object.Kind, Namespace: object.Namespace, Name: object.Name}] = Coverage{Outcome: Seen}
	}
}

// Optional returns a Reader for what only adds detail to an answer. A missing permission for that is not a gap.
func (r Reader) Optional() Reader {
	r.optional = true
	return r
}

// Profiles returns what is known of other projects.
func (r Reader) Profiles() profiles.Set { return r.round.snapshot.Profiles }

// Clock returns the time at which the cluster is evaluated.
func (r Reader) Clock() Clock { return r.round.snapshot.Clock }

// Refreshes returns how the requests for a refresh went, by node.
func (r Reader) Refreshes() map[string]Refresh { return r.round.snapshot.Refreshes }

// Gaps lists the queries so far that could not be answered.
func (r Reader) Gaps() []Gap { return r.round.gaps }

// Unseen gives the first error of each source so far. It leaves the metadata of a Sweep to whoever made that.
func (r Reader) Unseen() []api.Unseen {
	unseen := r.unseenDryRuns()
	for _, gap := range values.Filter(r.round.gaps, func(g Gap) bool { return !g.Query.Kind.MetadataOnly() }) {
		unseen = append(unseen, gap.Coverage.Unseen(gap.Query.Kind)...)
	}
	for _, group := range AllAs[APIGroup](r.round.snapshot.Select(Query{Kind: Discovery})) {
		if group.Forbidden {
			unseen = append(unseen, api.Unseen{Source: Discovery.Source(), Why: group.Err.Error()})
		}
	}
	return OnePerSource(unseen)
}

// SkippedFiles names the files of a dump that could not be read.
func (r Reader) SkippedFiles() []api.Unseen { return r.round.snapshot.SkippedFiles }

// Get is Reader.Get for a kind whose Go type is T.
func Get[T any](r Reader, kind Kind, namespace, name string) (*T, Coverage) {
	object, coverage := r.Get(kind, namespace, name)
	return As[T](object), coverage
}

// List is Reader.List for a kind whose Go type is T.
func List[T any](r Reader, query Query) ([]*T, Coverage) {
	objects, coverage := r.List(query)
	return AllAs[T](objects), coverage
}

// Memo computes a value once per run of the rules. The key's type must be private to the caller.
func Memo[K comparable, V any](r Reader, key K, compute func() V) V {
	value, known := r.memos[key]
	if !known {
		value = compute()
		r.memos[key] = value
	}
	return value.(V)
}

// WithOwnMemos returns a reader for the same run of the rules, whose memos start empty and are freed with it.
func (r Reader) WithOwnMemos() Reader {
	r.memos = map[memoKey]memoValue{}
	return r
}
