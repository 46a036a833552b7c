package logparse

import (
	"slices"
	"testing"

	"github.com/pastgrace/pastgrace/evidence"
)

func TestOnlyAPoolsLatestModeCounts(t *testing.T) {
	const newestFirst = `device-mapper: thin: 253:2: switching pool to write mode
device-mapper: thin: 253:8: switching pool to out-of-data-space (error IO) mode
device-mapper: thin: 253:5: switching pool to out-of-data-space (queue IO) mode
device-mapper: thin: 253:8: switching pool to out-of-data-space (queue IO) mode
device-mapper: thin: 253:2: switching pool to out-of-data-space (queue IO) mode
`
	if got := FullThinPools(newestFirst); !slices.Equal(got, []evidence.Device{"253:5"}) {
		t.Errorf("got %v", got)
	}
}
