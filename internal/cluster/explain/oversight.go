package explain

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Overseer asks for what no agent can say. Its snapshot's scope is AllView, of the whole cluster.
type Overseer struct {
	// Last holds the findings of the answer before.
	Last []api.Finding
}

// Oversight is the answer to an Overseer.
type Oversight struct {
	Clock cluster.Clock
	// Stuck holds the objects of every kind but pods, and the pods for which no agent answers.
	Stuck []api.Finding
	// Fates says what has become of each of the last findings that is not among them.
	Fates map[types.UID]Fate
	// Nodes counts those on which an agent could run, and Unattended lists those of them that have no working one.
	Nodes      int
	Unattended []UnattendedNode
	Unseen     []api.Unseen
	// Unreadable lists what should be readable and is not. A kind that the watcher may not list is among them only while
	// it has findings, since most kinds are closed to it on purpose.
	Unreadable []api.Unseen
}

// UnattendedNode is a node without a working agent.
type UnattendedNode struct {
	Name    string
	Reason  AgentReason
	Summary string
}

// Fate is how an object has left an Oversight.
type Fate int

// The fates.
const (
	Gone Fate = iota
	// GoneFromSilentNode is a pod that no kubelet can have finished with.
	GoneFromSilentNode
	Moving
	WithItsAgent
)

// Needs is a cluster.Needs.
func (o Overseer) Needs(snapshot *cluster.Snapshot) []cluster.Query {
	q := newInquiry(snapshot)
	queries := slices.Concat(Needs(snapshot), q.fleetNeeds(), []cluster.Query{allNodesQuery})
	if len(q.Objects(cluster.Nodes, "")) > len(q.fleet().pods) && q.fleet().known {
		for _, set := range q.fleet().sets {
			queries = append(queries, refusalsQuery(set))
		}
	}
	for _, last := range o.Last {
		queries = append(queries, q.nodeNeeds(last.Node)...)
		if q.Outcome(snapshot.Scope.Subject()) == cluster.Seen && q.sweepOf(last) == nil {
			queries = append(queries, allDefinitionsQuery)
		}
	}
	return queries
}

// Oversee fails where a lack would read as good news: without the pods, the namespaces, the nodes or the agents.
func (o Overseer) Oversee(snapshot *cluster.Snapshot) (*Oversight, error) {
	q := newInquiry(snapshot)
	if err := q.oversightGap(); err != nil {
		return nil, err
	}
	answer := &Oversight{Clock: q.Clock, Fates: map[types.UID]Fate{}, Unreadable: q.failedReads()}
	fates := map[types.UID]Fate{}
	results := q.followSubjects()
	answer.Stuck = slices.Grow(answer.Stuck, len(results))
	for _, r := range results {
		switch {
		case r.Kind == api.KindPod && (r.Origin == api.OriginAgent || q.agentAnswersFor(r.Node)) && r.Blocked():
			fates[r.UID] = WithItsAgent
		case r.Blocked():
			answer.Stuck = append(answer.Stuck, r.Finding)
		default:
			fates[r.UID] = Moving
		}
	}
	stuck := sets.New[types.UID]()
	for _, f := range answer.Stuck {
		stuck.Insert(f.UID)
	}
	for _, last := range values.Filter(o.Last, func(f api.Finding) bool { return !stuck.Has(f.UID) }) {
		if q.kindUnreadable(last) != nil {
			answer.Stuck = append(answer.Stuck, last) // out of sight, and not known to be gone
			continue
		}
		fate, exists := fates[last.UID]
		if !exists && last.Kind == api.KindPod && q.node(last.Node).silence() != "" {
			fate = GoneFromSilentNode
		}
		answer.Fates[last.UID] = fate
	}
	for _, f := range answer.Stuck {
		if gap := q.kindUnreadable(f); gap != nil {
			answer.Unreadable = append(answer.Unreadable, *gap)
		}
	}
	answer.Unreadable = onePerSource(cleanUnseen(answer.Unreadable))
	answer.Nodes, answer.Unattended = q.unattendedNodes()
	answer.Unseen = cleanUnseen(q.sweepGaps())
	return answer, nil
}

func (q *Inquiry) oversightGap() error {
	essential := append(q.fleetNeeds(), allNodesQuery)
	for _, query := range q.sweep("", cluster.BeingDeleted) {
		if query.Kind.Is(cluster.Pods) || query.Kind.Is(cluster.Namespaces) {
			essential = append(essential, query)
		}
	}
	for _, query := range essential {
		if !q.seenAll(query) {
			return fmt.Errorf("cannot list %s: %w", query.Kind.Resource, q.Coverage(query).Err)
		}
	}
	return nil
}

// agentAnswersFor reports whether a node's pods are its agent's to report. The API alone would call one stuck that the
// agent knows to wait its turn. An agent in a dry run still has its metrics and its log.
func (q *Inquiry) agentAnswersFor(node string) bool {
	if node == "" || q.node(node).silence() != "" {
		return false
	}
	outage := q.agentCase(node).outage()
	return outage == nil || outage.reason == AgentInDryRun
}

func (q *Inquiry) unattendedNodes() (nodes int, unattended []UnattendedNode) {
	for _, node := range q.Objects(cluster.Nodes, "") {
		if cmp.Or(node.Labels[corev1.LabelOSStable], string(corev1.Linux)) != string(corev1.Linux) {
			continue
		}
		nodes++
		if outage := q.agentCase(node.Name).outage(); outage != nil && outage.reason != AgentInDryRun {
			unattended = append(unattended, UnattendedNode{text.Clean(node.Name), outage.reason, text.Clean(outage.summary)})
		}
	}
	return nodes, unattended
}
