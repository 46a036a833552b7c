package dump

import (
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
)

func redact(kind cluster.Kind, manifest string) []byte {
	return must(redactor{}.bodyOf(must(cluster.Decode(kind, []byte(asJSON(manifest))))))
}

func TestASavedLeaseKeepsTheAPIServersTimeOfRenewal(t *testing.T) {
	saved := redact(cluster.Leases, `{metadata: {name: rack-2, managedFields: [
		{manager: kubelet, time: "2024-07-09T16:06:00Z", fieldsType: FieldsV1, fieldsV1: {"f:spec": {"f:renewTime": {}}}}]},
		spec: {renewTime: "2024-07-09T15:06:00.000000Z"}}`)
	got := lifecycle.LeaseOnAPIClock(cluster.As[coordinationv1.Lease](must(cluster.Decode(cluster.Leases, saved)))).Renewed
	if want := time.Date(2024, 7, 9, 16, 6, 0, 0, time.UTC); !got.Equal(want) {
		t.Errorf("renewed at %s, want %s", got, want)
	}
}

func TestSavedManagedFieldsHaveNoValuesOfTheSpec(t *testing.T) {
	saved := redact(cluster.Pods, `{metadata: {name: relay-0, managedFields: [{manager: helm, fieldsType: FieldsV1, fieldsV1: {"f:spec": {
		"f:containers": {'k:{"name":"hunter2"}': {}}, "f:tokens": {'v:"hunter2"': {}}}}}]}}`)
	if strings.Contains(string(saved), "hunter2") {
		t.Errorf("a value is left in %s", saved)
	}
}
