package cluster

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/profiles"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Snapshot is what has been read of a cluster, live or from a dump. It is not safe for concurrent use.
type Snapshot struct {
	Clock        Clock
	Refreshes    map[string]Refresh
	SkippedFiles []api.Unseen
	Profiles     profiles.Set
	// DryRunner is nil unless dry runs may be sent.
	DryRunner DryRunner
	// Asked, unless it is nil, holds the queries of the last question, with how each went.
	Asked map[Query]Coverage
	// Origin is set for a snapshot that a command has saved.
	Origin *Origin

	source   Source
	tables   map[schema.GroupKind]*table
	coverage map[Query]Coverage
	// refused holds the batched lists that failed where narrower requests may succeed.
	refused sets.Set[Query]

	dryRuns     map[DryRun]DryRunResult
	dryRunsSent int
}

// Origin is what a command knew besides the snapshot that it saved.
type Origin struct {
	// Namespace is the one that it used by default.
	Namespace string `json:"namespace,omitempty"`
	FromDump  bool   `json:"fromDump,omitempty"`
}

// Source answers requests: it puts their objects into the snapshot, and covers each.
type Source func(context.Context, []Request) error

// table holds the objects of one kind. Its views are built on demand, and dropped when an object is added.
type table struct {
	objects []Object
	places  map[Ref]int
	views   map[view]map[viewKey][]Object
}

type view struct {
	index             *Index
	namespaced, keyed bool
}

type viewKey struct{ namespace, key string }

// NewSnapshot returns an empty snapshot.
func NewSnapshot(source Source) *Snapshot {
	return &Snapshot{
		Profiles: profiles.BuiltIn(), source: source, tables: map[schema.GroupKind]*table{}, coverage: map[Query]Coverage{}, refused: sets.New[Query](),
		dryRuns: map[DryRun]DryRunResult{},
	}
}

// Put stores an object. Of two copies it keeps the more complete one, or else the later.
func (s *Snapshot) Put(object Object) {
	t := s.tables[object.Kind.GroupKind()]
	if t == nil {
		t = &table{places: map[Ref]int{}}
		s.tables[object.Kind.GroupKind()] = t
	}
	t.views = nil
	if place, known := t.places[object.Ref()]; !known {
		t.places[object.Ref()], t.objects = len(t.objects), append(t.objects, object)
	} else if !t.objects[place].supersedes(object) {
		t.objects[place] = object
	}
}

// Select returns the stored objects that match a query, in order of namespace and name.
func (s *Snapshot) Select(query Query) []Object {
	t := s.tables[query.Kind.GroupKind()]
	if t == nil {
		return nil
	}
	index, key := query.By, query.Key
	if query.Name != "" {
		index, key = ByName, query.Name
	}
	objects := t.view(view{index, query.Namespace != "", key != ""})[viewKey{query.Namespace, key}]
	if query.Labels == "" && query.Fields == "" {
		return slices.Clip(objects)
	}
	return values.Filter(objects, query.Matcher())
}

func (t *table) view(v view) map[viewKey][]Object {
	if built, known := t.views[v]; known {
		return built
	}
	built := map[viewKey][]Object{}
	for _, object := range t.objects {
		keys, namespace := []string{""}, ""
		if v.index != nil {
			keys = v.index.Keys(object)
		}
		if !v.keyed && len(keys) > 0 {
			keys = []string{""}
		}
		if v.namespaced {
			namespace = object.Namespace
		}
		for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
			built[viewKey{namespace, key}] = append(built[viewKey{namespace, key}], object)
		}
	}
	for _, objects := range built {
		slices.SortStableFunc(objects, func(a, b Object) int {
			return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
		})
	}
	if t.views == nil {
		t.views = map[view]map[viewKey][]Object{}
	}
	t.views[v] = built
	return built
}

// Kinds lists the kinds of which an object is stored, in order of group and name, without their Go types.
func (s *Snapshot) Kinds() []Kind {
	var kinds []Kind
	for _, t := range s.tables {
		kinds = append(kinds, t.objects[0].Kind.Metadata())
	}
	slices.SortFunc(kinds, Kind.Compare)
	return kinds
}

// Cover records how a query went.
func (s *Snapshot) Cover(query Query, coverage Coverage) {
	s.coverage[query] = coverage
	if query.Kind = query.Kind.Metadata(); coverage.Outcome == Seen {
		s.coverage[query] = coverage
	}
}

// coverageOf lets a complete answer stand for every narrower query.
func (s *Snapshot) coverageOf(query Query) Coverage {
	if coverage, asked := s.coverage[query]; asked {
		return coverage
	}
	for _, superset := range query.Supersets() {
		if coverage := s.coverage[superset]; coverage.Complete() {
			return coverage
		}
	}
	return Coverage{}
}
