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

// LeaseOnAPIClock is LeaseOnNodeClock for a reader that is not on the node. The node's clock may be wrong, so it uses the
// API server's time of the same write from the managed fields, if the object has them.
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

// LeaseLapsed reports whether three renewals in a row have been missed, which takes 30 s by default. One late renewal is
// common on a busy node. The Lease's full duration is too long: a pod would count as stuck while its kubelet still counts as
// healthy.
func LeaseLapsed(lease evidence.Lease, now time.Time) bool {
	const renewals = 3
	return now.Sub(lease.Renewed) >= renewals*lease.Period()
}
