package cascade

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/rules"
)

// Data is what the deletion of a claim, a volume or a snapshot takes along.
type Data struct {
	// Description begins with the object's name.
	Description string
	// Destroyed is false only where the data was seen to stay.
	Destroyed bool
}

// snapshotKinds hold a copy of a volume's data.
var snapshotKinds = []schema.GroupKind{
	{Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshot"}, {Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshotContent"},
}

// DataOf reports false for an object of any other kind.
func DataOf(r cluster.Reader, object cluster.Object) (Data, bool) {
	if !object.Kind.Is(cluster.Claims) {
		return Data{object.Located(), true}, object.Kind.Is(cluster.Volumes) || slices.Contains(snapshotKinds, object.Kind.GroupKind())
	}
	claim, _ := rules.ReadInFull(r, object)
	switch volume, coverage := rules.BoundVolume(r, claim); {
	case coverage.Outcome == cluster.Absent:
		return Data{claim.Located() + ", which has no volume", false}, true
	case volume == nil:
		return Data{claim.Located() + ", whose volume could not be read and may be deleted with it", true}, true
	case volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain:
		return Data{claim.Located() + ", whose volume " + volume.Name + " is retained", false}, true
	default:
		return Data{fmt.Sprintf("%s and the data of volume %s (reclaim policy %s)", claim.Located(), volume.Name, volume.Spec.PersistentVolumeReclaimPolicy), true}, true
	}
}
