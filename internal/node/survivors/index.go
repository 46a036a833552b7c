package survivors

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
)

// volumeIndex finds volumes in a time that does not grow with the number of pods.
type volumeIndex struct {
	all []*volume
	// writable leaves out those that the pod had read-only.
	writable     []*volume
	byFilesystem map[filesystem][]*volume
	// byName holds the names that drivers give the volumes' directories, mounts and devices.
	byName map[string][]*volume
	// unplaced holds those of which no filesystem or server is known.
	unplaced []*volume
	// accountedFor holds the filesystems that are known to be something else than an unplaced volume.
	accountedFor map[evidence.Device]bool
	// ofSystem holds the node's own among those, and anyUnaccounted says that some filesystem is not among them.
	ofSystem       map[evidence.Device]bool
	anyUnaccounted bool
	// wholeVolumes holds the filesystems that are known to be one volume's alone.
	wholeVolumes map[evidence.Device]bool
	// byPod holds what each pod has mounted or mapped by the kubelet.
	byPod map[types.UID][]place
}

// namedIn returns the volumes whose driver's name is an element of the path.
func (index *volumeIndex) namedIn(path string) (named []*volume) {
	if len(index.byName) > 0 {
		for element := range strings.SplitSeq(path, "/") {
			named = append(named, index.byName[element]...)
		}
	}
	return named
}

// holding returns the volumes that contain any of the places.
func (index *volumeIndex) holding(places []place) []*volume {
	return index.related(places, (*volume).holds)
}

// overlapping also returns those that are inside one of the places.
func (index *volumeIndex) overlapping(places []place) []*volume {
	return index.related(places, (*volume).overlaps)
}

func (index *volumeIndex) related(places []place, test func(*volume, place) bool) (related []*volume) {
	for _, p := range places {
		for _, v := range index.byFilesystem[p.filesystem] {
			if test(v, p) && !slices.Contains(related, v) {
				related = append(related, v)
			}
		}
	}
	return related
}

// onFilesystemOf is a quick test of whether any volume could be on a mount's filesystem.
func (index *volumeIndex) onFilesystemOf(mount host.Mount) bool {
	_, _, remote := evidence.Export(mount.Type, mount.Source)
	return remote || len(index.byFilesystem[filesystem{device: mount.Device}]) > 0
}
