package explain

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// chain is the state of following objects to what they wait for.
//
// Its rules have no separate list of needs. They call read where they use a thing, and Needs runs them for that alone.
type chain struct {
	results map[objectKey]*Result
	// path leads to the object that is being explained.
	path []cluster.Object
	// wanted collects the queries that have no answer yet. asking is set while only they are of interest.
	wanted []cluster.Query
	asked  map[cluster.Query]bool
	asking bool
	owners map[ownerQuestion]Owner

	// Each of these is worked out once, when it is first wanted.
	resources         func() []cluster.Resource
	candidates        func() []candidate
	deletions         func() map[types.UID]cluster.Object
	dependents        func() map[types.UID][]cluster.Object
	claimUsers        func() map[objectKey][]cluster.Object
	attachments       func() map[string][]cluster.Object
	podsByNode        func() map[string][]cluster.Object
	webhookNeeds      func() []cluster.Query
	deletedNamespaces func() map[string]bool
	outlivedIn        func() map[string]bool
	warningsByObject  func() map[objectKey][]*corev1.Event
}

func newChain(q *Inquiry) chain {
	return chain{
		results: map[objectKey]*Result{}, asked: map[cluster.Query]bool{}, owners: map[ownerQuestion]Owner{},
		resources: sync.OnceValue(q.listResources), candidates: sync.OnceValue(q.listCandidates),
		deletions: sync.OnceValue(q.indexDeletions), dependents: sync.OnceValue(q.indexDependents),
		claimUsers: sync.OnceValue(q.indexClaimUsers), attachments: sync.OnceValue(q.indexAttachments),
		webhookNeeds: sync.OnceValue(q.listWebhookNeeds),
		outlivedIn:   sync.OnceValue(q.indexOutlived), deletedNamespaces: sync.OnceValue(q.indexDeletedNamespaces),
		podsByNode: sync.OnceValue(q.indexPodsByNode), warningsByObject: sync.OnceValue(q.indexWarnings),
	}
}

// chainNeeds lists, once each, what it takes to follow the scope's objects to their roots.
func chainNeeds(snapshot *cluster.Snapshot) []cluster.Query {
	q := newInquiry(snapshot)
	if q.asking = true; q.Scope.AnyKind() {
		q.followSubjects()
	} else {
		q.follow(slices.Concat(q.terminatingPods(), q.terminatingNamespaces())...)
	}
	return q.wanted
}

type objectKey struct {
	kind, namespace, name string
	uid                   types.UID
}

func keyOf(o cluster.Object) objectKey { return objectKey{o.Kind.Kind, o.Namespace, o.Name, o.UID} }

// read reports whether the queries have been answered, in whichever way, and asks for those that have not.
func (q *Inquiry) read(queries ...cluster.Query) bool {
	answered := true
	for _, query := range queries {
		if q.Outcome(query) != cluster.NotAsked {
			continue
		}
		if answered = false; !q.asked[query] {
			q.asked[query], q.wanted = true, append(q.wanted, query)
		}
	}
	return answered
}

// notReadYet is a rule's answer while a query of its own is open. It never reaches an Answer.
func notReadYet() []Cause { return []Cause{{Reason: api.Undetermined}} }

// seenAll reports whether the queries were answered in full.
func (q *Inquiry) seenAll(queries ...cluster.Query) bool {
	return !slices.ContainsFunc(queries, func(query cluster.Query) bool {
		return q.Outcome(query) != cluster.Seen && q.Outcome(query) != cluster.NotServed
	})
}

// wholeQuery asks for as much of an object as the rules read.
func wholeQuery(object cluster.Object) cluster.Query {
	kind := object.Kind.Generic()
	if typed := values.Find(typedKinds, object.Kind.Is); typed != nil {
		kind = *typed
	} else if object.Kind.Group == "" && object.Kind.Resource == "secrets" {
		kind = object.Kind.Metadata()
	}
	return cluster.Query{Kind: kind, Namespace: object.Namespace, Name: object.Name}
}

// whole returns an object with all that could be read of it. It reports false for one that has gone since it was listed.
func (q *Inquiry) whole(object cluster.Object) (cluster.Object, bool) {
	query := wholeQuery(object)
	if object.Whole != nil || !q.read(query) {
		return object, true
	}
	latest, _ := q.Object(object.Kind, object.Namespace, object.Name)
	if latest.UID == object.UID {
		return latest, q.Outcome(query) != cluster.Absent
	}
	return object, q.Dump
}

// follow gives the results of objects that are being deleted, less those that have gone meanwhile.
func (q *Inquiry) follow(objects ...cluster.Object) []Result {
	results := slices.Grow([]Result(nil), len(objects))
	for _, object := range objects {
		if object, exists := q.whole(object); exists {
			results = append(results, q.resultOf(object))
		}
	}
	return results
}

// resultOf explains an object once, however many others wait for it.
func (q *Inquiry) resultOf(object cluster.Object) Result {
	key := keyOf(object)
	if known := q.results[key]; known != nil {
		return *known
	}
	if start := slices.IndexFunc(q.path, func(o cluster.Object) bool { return keyOf(o) == key }); start >= 0 {
		return q.cycle(q.path[start:])
	}
	q.path = append(q.path, object)
	result := q.explainAny(object)
	q.path = q.path[:len(q.path)-1]
	result.link(object)
	q.results[key] = &result
	return result
}

func (q *Inquiry) explainAny(object cluster.Object) Result {
	isPod, isNamespace := cluster.As[corev1.Pod](object) != nil, cluster.As[corev1.Namespace](object) != nil
	if !isPod && !isNamespace {
		return q.explainObject(object)
	}
	if q.asking {
		q.read(explainerOf(object.Kind).Needs(q, object)...)
		if isNamespace {
			q.namespaceCase(object).readChain()
			return Result{}
		}
		if q.podCase(object).readLeads(); len(object.Finalizers) == 0 {
			return Result{}
		}
	}
	result := q.explain(object)
	if isPod && result.Reason == api.APIServerFinalizerPending {
		q.followPodFinalizers(object, &result)
	}
	if isPod && q.podCase(object).onWindows() {
		result.NextSteps = catalogue.ForWindows(result.NextSteps, q.podCase(object).params())
	}
	return result
}

// waitFor is the cause of an object that waits for others. It is stuck only if one of them is.
func waitFor(reason api.Reason, summary string, beneath []Result) Cause {
	cause := Cause{Reason: api.Progressing, Summary: summary + ", which is under way", Beneath: beneath}
	if first := values.Find(beneath, Result.Blocked); first != nil {
		cause.Reason, cause.Summary, cause.Culprit, cause.Steps = reason, summary, first.Culprit, slices.Clip(first.NextSteps)
	}
	return cause
}

// maxEdges keeps a finding small where thousands of objects wait beneath it. Each has a finding of its own.
const maxEdges = 100

// link completes a result with what lies beneath it: its roots, and the edges that lead to them.
func (r *Result) link(object cluster.Object) {
	r.Object, r.APIVersion = object, text.Clean(object.End().APIVersion)
	if !r.Blocked() {
		return
	}
	edges, known := edgeList{}, map[Repair]bool{}
	addRoots := func(roots ...Root) {
		for _, root := range roots {
			if !known[root.Repair] {
				known[root.Repair], r.Roots = true, append(r.Roots, root)
			}
		}
	}
	edges.add(r.WaitsOn...)
	for i := range r.Causes {
		cause := &r.Causes[i]
		if cause.IsRoot() {
			addRoots(Root{r, cause, r.RepairOf(*cause)})
		}
		for _, beneath := range stuckAmong(cause.Beneath) {
			addRoots(beneath.Roots...)
			edges.add(api.Edge{From: object.End(), To: beneath.Object.End(), Basis: cmp.Or(cause.Basis, api.BasisSeen)})
			edges.add(beneath.WaitsOn...)
		}
		edges.add(cause.Edges...)
	}
	r.WaitsOn = edges.edges
	if len(r.Roots) > 0 && r.Roots[0].Of != r && r.Reason != api.NamespaceWaitingForPods {
		root := r.Roots[0]
		r.Summary = strings.TrimSuffix(r.Summary, ".") + ". Root cause, at " + root.Of.Object.Reference() + ": " + root.Cause.Summary
		for _, edge := range root.Cause.Edges {
			r.Evidence = slices.Concat(r.Evidence, edge.Facts)
		}
	}
	r.clean()
}

// edgeList holds each edge once, in the order in which it first came.
type edgeList struct {
	edges []api.Edge
}

func (l *edgeList) add(edges ...api.Edge) {
	for _, edge := range edges {
		if len(l.edges) == maxEdges {
			return
		}
		i := slices.IndexFunc(l.edges, func(e api.Edge) bool { return e.From == edge.From && e.To == edge.To && e.Basis == edge.Basis })
		if i < 0 {
			l.edges = append(l.edges, edge)
			continue
		}
		more := values.Filter(edge.Facts, func(fact string) bool { return !slices.Contains(l.edges[i].Facts, fact) })
		l.edges[i].Facts = slices.Concat(l.edges[i].Facts, more)
	}
}
