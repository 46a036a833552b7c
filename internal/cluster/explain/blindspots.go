package explain

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// BlindSpots qualifies an answer of "nothing is stuck" with the nodes of which it says less than it seems to.
type BlindSpots struct {
	NotReady     []string `json:"notReady,omitempty"`
	WithoutAgent []string `json:"withoutAgent,omitempty"`
	// Unconfirmed lists the nodes of which it could not be told whether they have an agent.
	Unconfirmed []string `json:"agentUnconfirmed,omitempty"`
}

// IsZero reports whether every node is Ready and has a working agent.
func (b BlindSpots) IsZero() bool { return len(b.NotReady)+len(b.WithoutAgent)+len(b.Unconfirmed) == 0 }

func (q *Inquiry) wholeCluster() bool {
	return q.Scope.Namespace == "" && q.Scope.Node == "" && q.Scope.Pod == "" && q.Scope.Selector == nil
}

// nodesInScope lists those that run a pod in scope or, for the whole cluster, all.
func (q *Inquiry) nodesInScope() []string {
	names := append(slices.Collect(maps.Keys(q.PodsByNode)), q.Scope.Node)
	if q.wholeCluster() {
		for _, node := range q.Objects(cluster.Nodes, "") {
			names = append(names, node.Name)
		}
	}
	slices.Sort(names)
	return values.Filter(slices.Compact(names), func(name string) bool { return name != "" })
}

func (q *Inquiry) noPodIsStuck() bool {
	return (q.Scope.View == cluster.Overview || q.Scope.View == cluster.PodView) && !slices.ContainsFunc(q.pods(), Result.Blocked)
}

// blindSpotNeeds is asked only once the rest has been read, since it costs a list of nodes that a stuck pod does not.
func (q *Inquiry) blindSpotNeeds() []cluster.Query {
	const worthAList = 32
	if !q.noPodIsStuck() {
		return nil
	}
	nodes := q.nodesInScope()
	if q.wholeCluster() || len(nodes) > worthAList {
		return append(q.fleetNeeds(), allNodesQuery)
	}
	var queries []cluster.Query
	for _, name := range nodes {
		queries = append(queries, nodeQuery(name))
	}
	if len(nodes) > 0 {
		queries = append(queries, q.fleetNeeds()...)
	}
	return queries
}

func (q *Inquiry) blindSpots() BlindSpots {
	var spots BlindSpots
	if !q.noPodIsStuck() {
		return spots
	}
	for _, name := range q.nodesInScope() {
		c, name := q.agentCase(name), text.Clean(name)
		missing := c.node.gone || (c.node.object == nil && q.Outcome(allNodesQuery) == cluster.Seen)
		if missing || c.node.silence() != "" || (c.node.object != nil && c.node.ready.Status != corev1.ConditionTrue) {
			spots.NotReady = append(spots.NotReady, name)
		}
		switch {
		case c.outage() != nil:
			spots.WithoutAgent = append(spots.WithoutAgent, name)
		case c.unconfirmed():
			spots.Unconfirmed = append(spots.Unconfirmed, name)
		}
	}
	return spots
}
