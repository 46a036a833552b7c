package survivors

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
)

// volumeIndex finds volumes in a time that does not grow with the number of pods.
type volumeIndex struct {
	all          []*volume
	byFilesystem map[filesystem][]*volume
	// byName holds the names that drivers give the volumes' folders, mounts and devices.
	byName map[string][]*volume
	// unplaced holds those of which no filesystem or server is known.
	unplaced []*volume
	// spokenFor holds the filesystems that are known to be something else than an unplaced volume.
	spokenFor map[evidence.Device]bool
	// ofNeighbours holds what each pod has mounted by the kubelet.
	ofNeighbours map[types.UID][]place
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

// holding returns the volumes in which any of the places lies.
func (index *volumeIndex) holding(places []place) (holding []*volume) {
	for _, p := range places {
		for _, v := range index.byFilesystem[p.filesystem] {
			if slices.ContainsFunc(v.places, func(own place) bool { return own.holds(p) }) && !slices.Contains(holding, v) {
				holding = append(holding, v)
			}
		}
	}
	return holding
}
