package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// node is what is known of a node.
type node struct {
	clock cluster.Clock
	name  string
	// object is nil where the Node was not seen. gone is set only on proof that it does not exist.
	object *corev1.Node
	gone   bool
	ready  corev1.NodeCondition
	// lease is nil where the Lease was not seen. leaseRead is when it was read.
	lease     *evidence.Lease
	leaseRead time.Time
	// leaseOnNodeClock marks a Lease without managed fields, as kubectl saves it.
	leaseOnNodeClock bool
}

func nodeQuery(name string) cluster.Query { return cluster.Query{Kind: cluster.Nodes, Name: name} }

func leaseQuery(node string) cluster.Query {
	return cluster.Query{Kind: cluster.Leases, Namespace: corev1.NamespaceNodeLease, Name: node}
}

func (q *Inquiry) nodeNeeds(name string) []cluster.Query {
	if name == "" {
		return nil
	}
	if q.Outcome(nodeQuery(name)) != cluster.Seen {
		return []cluster.Query{nodeQuery(name)}
	}
	return []cluster.Query{leaseQuery(name)}
}

func (q *Inquiry) node(name string) node {
	n := node{clock: q.Clock, name: name}
	if name == "" {
		return n
	}
	n.object, n.gone = cluster.Get[corev1.Node](q.Snapshot, cluster.Nodes, "", name), q.Outcome(nodeQuery(name)) == cluster.Absent
	n.ready = cluster.NodeReady(n.object)
	if lease := cluster.Get[coordinationv1.Lease](q.Snapshot, cluster.Leases, corev1.NamespaceNodeLease, name); lease != nil {
		n.lease, n.leaseOnNodeClock = lifecycle.LeaseOnAPIClock(lease), len(lease.ManagedFields) == 0
		n.leaseRead = cmp.Or(q.Coverage(leaseQuery(name)).At, q.Clock.Now)
	}
	return n
}

func (n node) seen() bool { return n.object != nil || n.gone }

func (n node) end() api.End { return cluster.Object{Kind: cluster.Nodes, Name: n.name}.End() }

func (n node) outOfService() bool {
	return n.object != nil && slices.ContainsFunc(n.object.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == corev1.TaintNodeOutOfService
	})
}

// awaitsPodGC reports whether pod garbage collection should remove the node's terminating pods, in gcOrphaned or gcTerminating.
func (n node) awaitsPodGC() bool {
	return n.gone || (n.outOfService() && n.ready.Status != corev1.ConditionTrue)
}

func (n node) leaseLapsed() bool {
	return n.lease != nil && lifecycle.LeaseLapsed(*n.lease, n.clock.Now)
}

// silence words why the kubelet is out of reach, and is empty unless that is known. Ready=False is not silence: a
// kubelet wrote that. The Lease decides where it was seen, since Ready lags it and needs monitorNodeHealth to run.
func (n node) silence() string {
	switch {
	case n.gone:
		return "Node " + n.name + " no longer exists"
	case n.lease != nil && !n.leaseLapsed():
		return ""
	case n.ready.Status == corev1.ConditionUnknown:
		if since := cmp.Or(values.OrZero(n.lease).Renewed, n.ready.LastTransitionTime.Time); !since.IsZero() {
			return fmt.Sprintf("Node %s has been silent for %s", n.name, n.clock.Age(since))
		}
		return "Node " + n.name + " is silent"
	case n.lease != nil && lifecycle.LeaseLapsed(*n.lease, n.leaseRead) && !n.clockMayBeSlow():
		return fmt.Sprintf("Node %s has not renewed its Lease for %s", n.name, n.clock.Age(n.lease.Renewed))
	}
	return ""
}

// clockMayBeSlow reports whether a wrong clock explains an old Lease as well as a dead kubelet does. The node controller
// marks a silent node within a minute, and goes by changes to the Lease, not by the time in it.
func (n node) clockMayBeSlow() bool {
	const longUnmarked = 10 * time.Minute
	return n.leaseOnNodeClock && n.leaseRead.Sub(n.lease.Renewed) > longUnmarked
}

// mayBeSilent is true on any sign of silence, where silence asks for proof.
func (n node) mayBeSilent() bool {
	return n.gone || n.leaseLapsed() || n.ready.Status == corev1.ConditionUnknown
}

func (n node) describe() string {
	if n.gone {
		return "There is no Node object named " + n.name
	}
	if n.ready.Status == "" {
		return ""
	}
	state := fmt.Sprintf("Node %s is Ready=%s", n.name, n.ready.Status)
	if !n.ready.LastTransitionTime.IsZero() {
		state += " since " + words.Timestamp(n.ready.LastTransitionTime.Time)
	}
	if n.lease != nil {
		state += "; its Lease was renewed " + n.clock.Relative(n.lease.Renewed)
	}
	if n.outOfService() {
		state += "; it is tainted out-of-service"
	}
	return state
}
