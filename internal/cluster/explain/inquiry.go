package explain

import (
	"cmp"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Inquiry is a snapshot with what several rules derive from it. Each part is worked out once, when it is first wanted.
type Inquiry struct {
	*cluster.Snapshot
	chain

	events          func() map[podIdentity][]*corev1.Event
	webhooks        func() []webhook
	groups          func() []*cluster.APIGroup
	anyNode         func() bool
	gaps            func() []api.Unseen
	apiBackendNeeds func() []cluster.Query
	pods            func() []Result
	peers           func() map[workloadIn][]*corev1.Pod
	fleet           func() fleet
	budgets         func() budgetIndex
}

func newInquiry(snapshot *cluster.Snapshot) *Inquiry {
	q := &Inquiry{Snapshot: snapshot}
	q.chain = newChain(q)
	q.events = sync.OnceValue(q.indexEvents)
	q.webhooks = sync.OnceValue(q.listWebhooks)
	q.groups = sync.OnceValue(func() []*cluster.APIGroup { return cluster.List[cluster.APIGroup](snapshot, cluster.Discovery, "") })
	q.anyNode = sync.OnceValue(func() bool { return len(q.Objects(cluster.Nodes, "")) > 0 })
	q.apiBackendNeeds = sync.OnceValue(q.listAPIBackendNeeds)
	q.gaps = sync.OnceValue(q.listUnseen)
	q.peers, q.fleet = sync.OnceValue(q.indexPeers), sync.OnceValue(q.findFleet)
	q.pods, q.budgets = sync.OnceValue(q.explainPods), sync.OnceValue(q.indexBudgets)
	return q
}

// podsInScope leaves out the pods that were read for another's sake.
func (q *Inquiry) podsInScope() []cluster.Object {
	return values.Filter(q.Objects(cluster.Pods, q.Scope.Namespace), func(object cluster.Object) bool {
		pod := cluster.As[corev1.Pod](object)
		return pod != nil && q.Scope.Covers(pod)
	})
}

func (q *Inquiry) terminatingPods() []cluster.Object {
	return values.Filter(q.podsInScope(), cluster.Object.Deleting)
}

func (q *Inquiry) terminatingNamespaces() []cluster.Object {
	return values.Filter(q.Objects(cluster.Namespaces, ""), func(namespace cluster.Object) bool {
		return q.Scope.CoversNamespaces() && q.Scope.Includes(namespace.Name) && namespace.Deleting()
	})
}

// drainedNode holds the node that the scope names, which need not exist.
func (q *Inquiry) drainedNode() []cluster.Object {
	if q.Scope.Node == "" {
		return nil
	}
	return []cluster.Object{{Kind: cluster.Nodes, Name: q.Scope.Node}}
}

func (q *Inquiry) explainPods() []Result {
	pods := q.terminatingPods()
	results := slices.Grow(q.outlivedResults(), len(pods))
	for _, pod := range pods {
		results = append(results, q.resultOf(pod))
	}
	slices.SortFunc(results, func(a, b Result) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID))
	})
	return results
}

// overdue reports whether a deletion with this deadline counts as stuck.
func (q *Inquiry) overdue(deadline time.Time) bool {
	return q.Clock.Now.Sub(deadline) >= q.Scope.StuckAfter
}

// listUnseen gives, for each source, the first reason for which it could not be read. A namespace's content is left to
// that namespace's result.
func (q *Inquiry) listUnseen() []api.Unseen {
	unseen := q.flawedReports()
	add := func(source api.Source, err error) {
		if !slices.ContainsFunc(unseen, func(u api.Unseen) bool { return u.Source == source }) {
			unseen = append(unseen, api.Unseen{Source: source, Why: err.Error()})
		}
	}
	for _, query := range q.Asked() {
		coverage := q.Coverage(query)
		// A cluster without agents has no reports to read.
		missing := coverage.Outcome == cluster.Absent || (coverage.Outcome == cluster.NotServed && query.Kind == cluster.Reports)
		if coverage.Err != nil && !missing && !query.Kind.MetadataOnly() {
			add(cmp.Or(coverage.Source, query.Kind.Source()), coverage.Err)
		}
	}
	for _, group := range q.groups() {
		if group.Forbidden {
			add(cluster.Discovery.Source(), group.Err)
		}
	}
	slices.SortFunc(unseen, func(a, b api.Unseen) int { return cmp.Compare(a.Source, b.Source) })
	return unseen
}

// unseen returns those of the sources that could not be read.
func (q *Inquiry) unseen(sources ...api.Source) []api.Unseen {
	return values.Filter(q.gaps(), func(u api.Unseen) bool { return slices.Contains(sources, u.Source) })
}
