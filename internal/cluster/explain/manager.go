package explain

import (
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
)

var (
	controllerManager = api.Culprit{Kind: api.CulpritComponent, Name: "kube-controller-manager"}
	managerLease      = cluster.Query{Kind: cluster.Leases, Namespace: metav1.NamespaceSystem, Name: controllerManager.Name}
)

// leaderLost returns when a leader election's Lease was last renewed, and whether that is too long ago.
func (q *Inquiry) leaderLost(lease *coordinationv1.Lease) (time.Time, bool) {
	// A change of leader, and the saving of a dump, both take a while.
	const slack = 2 * time.Minute
	read := lifecycle.LeaseOnAPIClock(lease)
	if read == nil {
		return time.Time{}, false
	}
	duration := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	return read.Renewed, q.leasesReadAt().Sub(read.Renewed) > duration+slack
}

// leasesReadAt keeps a late --at from making every Lease look expired.
func (q *Inquiry) leasesReadAt() time.Time {
	if at := q.Coverage(managerLease).At; !at.IsZero() && at.Before(q.Clock.Now) {
		return at
	}
	return q.Clock.Now
}

// managerLeader words what kube-controller-manager's Lease shows, if it was seen.
func (q *Inquiry) managerLeader() (state OwnerState, fact string) {
	q.read(managerLease)
	lease := cluster.Get[coordinationv1.Lease](q.Snapshot, cluster.Leases, managerLease.Namespace, managerLease.Name)
	if lease == nil || lease.Spec.RenewTime == nil {
		return OwnerUnknown, ""
	}
	renewed, lost := q.leaderLost(lease)
	if lost {
		return OwnerLeaderless, "kube-controller-manager has no leader: its Lease was last renewed " + q.Clock.Relative(renewed)
	}
	return OwnerBackingOff, "kube-controller-manager has a leader"
}

// managerStalls is the cause where a finalizer of kube-controller-manager stays, and nothing in sight says why.
func (c objectCase) managerStalls(finalizer evidence.Finalizer, state string) Cause {
	leader, fact := c.managerLeader()
	cause := Cause{
		Reason: api.APIServerFinalizerPending, Culprit: finalizerCulprit(finalizer), Owner: Owner{State: OwnerBackingOff},
		Summary: fmt.Sprintf("Finalizer %s remains, and %s. kube-controller-manager should take it off, "+
			"and is backing off or has lost track of the object", finalizer.Name, state),
		Edges: []api.Edge{seen(c.object.End(), finalizerCulprit(finalizer).End())},
		Steps: []api.Step{c.step(catalogue.Retry, nil), c.step(catalogue.ReadManagerLog, nil)},
	}
	switch leader {
	case OwnerLeaderless:
		cause.Culprit, cause.Owner.State, cause.Steps = controllerManager, leader, []api.Step{c.step(catalogue.RestoreControllerManager, nil)}
		cause.Summary = fmt.Sprintf("Finalizer %s remains, and %s. %s", finalizer.Name, state, fact)
		cause.Edges = append(cause.Edges, seen(finalizerCulprit(finalizer).End(), controllerManager.End()))
	case OwnerBackingOff:
		cause.Edges = append(cause.Edges, seen(finalizerCulprit(finalizer).End(), controllerManager.End(), fact))
	}
	return cause
}
