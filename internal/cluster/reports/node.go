// Package reports selects and validates what a node's kubelet and agent have written: the Node, its Lease, its
// NodeReport, and the agent's conditions and Events.
package reports

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Node is what is known of a node.
type Node struct {
	Name string
	// Object is nil if the Node was not seen. Gone is set only on proof that it does not exist.
	Object   *corev1.Node
	Coverage cluster.Coverage
	Gone     bool
	Ready    corev1.NodeCondition
	// Report is nil if the node has none. One that an earlier Node of the same name owns is from another machine.
	Report         *cluster.Report
	ReportCoverage cluster.Coverage
	Refresh        cluster.Refresh

	clock cluster.Clock
	lease *evidence.Lease
	// leaseOnNodeClock marks a Lease without managed fields, as kubectl saves it.
	leaseOnNodeClock bool
	leaseErrored     bool
}

// NodeOf reads a node. The name may be empty, for a pod that has none.
func NodeOf(r cluster.Reader, name string) *Node {
	type key struct{ name string }
	return cluster.Memo(r, key{name}, func() *Node {
		n := NodeWithoutLease(r, name)
		if n.Object == nil && !n.Coverage.Saved() {
			return n
		}
		lease, coverage := cluster.Get[coordinationv1.Lease](r, cluster.Leases, corev1.NamespaceNodeLease, name)
		if n.leaseErrored = coverage.Errored(); lease != nil {
			n.lease, n.leaseOnNodeClock = lifecycle.LeaseOnAPIClock(lease), len(lease.ManagedFields) == 0
		}
		return n
	})
}

// NodeWithoutLease is NodeOf for a survey of every node. It notices a lost node only when its Ready condition changes.
func NodeWithoutLease(r cluster.Reader, name string) *Node {
	n := &Node{Name: name, clock: r.Clock(), Refresh: r.Refreshes()[name]}
	if name == "" {
		return n
	}
	n.Object, n.Coverage = cluster.Get[corev1.Node](r, cluster.Nodes, "", name)
	n.Gone, n.Ready = n.Coverage.Outcome == cluster.Absent, cluster.NodeReady(n.Object)
	n.Report, n.ReportCoverage = cluster.Get[cluster.Report](r, cluster.Reports, "", name)
	uid := values.OrZero(n.Object).UID
	if slices.ContainsFunc(values.OrZero(n.Report).OwnerReferences, func(o metav1.OwnerReference) bool { return uid != "" && o.UID != uid }) {
		n.Report = nil
	}
	return n
}

// Seen reports whether the Node was read, or is known not to exist.
func (n *Node) Seen() bool { return n.Object != nil || n.Gone }

// ReadFailed reports whether the API server failed to return the Node, its Lease or its report.
func (n *Node) ReadFailed() bool {
	return n.Coverage.Errored() || n.leaseErrored || n.ReportCoverage.Errored()
}

// AsObject returns the node for use in a step or an edge, whether or not it exists.
func (n *Node) AsObject() cluster.Object { return cluster.Object{Kind: cluster.Nodes, Name: n.Name} }

// Status is zero if the node has no report.
func (n *Node) Status() api.NodeReportStatus { return values.OrZero(n.Report).Status }

// OutOfService reports whether an administrator has declared the machine fenced.
func (n *Node) OutOfService() bool {
	return slices.ContainsFunc(values.OrZero(n.Object).Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService })
}

// AwaitsPodGC reports whether pod garbage collection should remove the node's terminating pods. It mirrors gcOrphaned
// and gcTerminating in https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/controller/podgc/gc_controller.go
func (n *Node) AwaitsPodGC() bool {
	return n.Gone || (n.OutOfService() && n.Ready.Status != corev1.ConditionTrue)
}

func (n *Node) leaseExpired() bool {
	return n.lease != nil && lifecycle.LeaseLapsed(*n.lease, n.clock.Now)
}

// MayBeUnreachable is true on any sign that the kubelet is out of reach.
func (n *Node) MayBeUnreachable() bool {
	return n.Gone || n.leaseExpired() || n.Ready.Status == corev1.ConditionUnknown
}

// Unreachable is true only on proof. Ready=False is none, since a kubelet wrote that. The Lease decides where it was
// seen, because the Ready condition lags it and needs the node controller to run.
func (n *Node) Unreachable() bool {
	switch {
	case n.Gone:
		return true
	case n.lease == nil:
		return n.Ready.Status == corev1.ConditionUnknown
	case n.Ready.Status == corev1.ConditionUnknown:
		return n.leaseExpired()
	}
	// The node controller marks a lost node within a minute, and goes by changes to the Lease, not by the time in it.
	// So a Lease that is much older than that, on a node that is not marked, points to a wrong clock.
	const longUnmarked = 10 * time.Minute
	read := cmp.Or(n.clock.LeasesRead, n.clock.Now)
	clockMayBeSlow := n.leaseOnNodeClock && read.Sub(n.lease.Renewed) > longUnmarked
	return n.leaseExpired() && lifecycle.LeaseLapsed(*n.lease, read) && !clockMayBeSlow
}

// lastHeartbeat returns when the kubelet was last heard from, or else when the node was marked unreachable.
func (n *Node) lastHeartbeat() time.Time {
	return cmp.Or(values.OrZero(n.lease).Renewed, n.Ready.LastTransitionTime.Time)
}

// DescribeUnreachable says since when an unreachable node has been so.
func (n *Node) DescribeUnreachable() string {
	switch since := n.lastHeartbeat(); {
	case n.Gone:
		return "Node " + n.Name + " no longer exists"
	case n.Ready.Status != corev1.ConditionUnknown:
		return fmt.Sprintf("Node %s has not renewed its Lease for %s", n.Name, n.clock.Age(since))
	case since.IsZero():
		return "Node " + n.Name + " is unreachable"
	default:
		return fmt.Sprintf("Node %s has been unreachable for %s", n.Name, n.clock.Age(since))
	}
}

// Describe states the node's condition as evidence. It is empty if nothing is known.
func (n *Node) Describe() string {
	if n.Gone {
		return "There is no Node object named " + n.Name
	}
	if n.Ready.Status == "" {
		return ""
	}
	state := fmt.Sprintf("Node %s is Ready=%s", n.Name, n.Ready.Status)
	if !n.Ready.LastTransitionTime.IsZero() {
		state += " since " + text.Timestamp(n.Ready.LastTransitionTime.Time)
	}
	if n.lease != nil {
		state += "; its Lease was renewed " + n.clock.Relative(n.lease.Renewed)
	}
	if n.OutOfService() {
		state += "; it is tainted out-of-service"
	}
	return state
}
