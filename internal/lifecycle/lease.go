package lifecycle

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
)

// LeaseOnNodeClock reads a kubelet's Lease, or returns nil for one that was never renewed.
func LeaseOnNodeClock(lease *coordinationv1.Lease) *evidence.Lease {
	const kubeletDefault = 40 // nodeLeaseDurationSeconds
	if lease.Spec.RenewTime == nil {
		return nil
	}
	return &evidence.Lease{Renewed: lease.Spec.RenewTime.Time, Seconds: ptr.Deref(lease.Spec.LeaseDurationSeconds, kubeletDefault)}
}

// LeaseOnAPIClock is LeaseOnNodeClock for a reader that is not on the node, whose clock may be wrong. The managed
// fields, where the object has them, date the same write on the API server's.
func LeaseOnAPIClock(lease *coordinationv1.Lease) *evidence.Lease {
	read := LeaseOnNodeClock(lease)
	var written time.Time
	for _, entry := range ManagersOf(&lease.ObjectMeta, fieldpath.MakePathOrDie("spec", "renewTime")) {
		written = values.Latest(written, values.OrZero(entry.Time).Time)
	}
	if read != nil && !written.IsZero() {
		read.Renewed = written
	}
	return read
}

// LeaseLapsed reports whether a third renewal in a row is due, which is after 30 s by default. One late renewal is
// common on a busy node. The Lease's whole duration is too long: a pod would count as stuck, and its kubelet as healthy.
func LeaseLapsed(lease evidence.Lease, now time.Time) bool {
	const renewals = 3
	return now.Sub(lease.Renewed) >= renewals*lease.Period()
}
