package cluster

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/pastgrace/pastgrace/internal/values"
)

// Write is a field manager's latest change to an object, on the API server's clock.
type Write struct {
	Manager string    `json:"manager"`
	At      time.Time `json:"at"`
}

// writesSinceDelete goes by timestamps in whole seconds. In the second of the delete itself, only a write to a subresource
// counts: any other may be the one that created the object or added its finalizer.
func writesSinceDelete(object metav1.Object) []Write {
	grace := time.Duration(ptr.Deref(object.GetDeletionGracePeriodSeconds(), 0)) * time.Second
	deleted := object.GetDeletionTimestamp().Add(-grace)
	var writes []Write
	for _, entry := range object.GetManagedFields() {
		if at := values.OrZero(entry.Time).UTC(); at.After(deleted) || (at.Equal(deleted) && entry.Subresource != "") {
			writes = append(writes, Write{entry.Manager, at})
		}
	}
	return writes
}
