package explain

import (
	"testing"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
)

func TestPodsAreGroupedByRootCause(t *testing.T) {
	stuck := func(node string, reason api.Reason, kind api.CulpritKind, name string) Result {
		culprit := api.Culprit{Kind: kind, Name: name}
		r := resultFrom(cluster.Object{Kind: cluster.Pods}, []Cause{{Reason: reason, Culprit: culprit}})
		r.Node = node
		r.link(r.Object)
		return r
	}
	onServer := stuck("a", volumes, api.CulpritServer, "filer")
	for name, test := range map[string]struct {
		pods []Result
		want int
	}{
		"a server and a process": {[]Result{onServer, stuck("a", volumes, api.CulpritProcess, "backup")}, 2},
		"two servers":            {[]Result{onServer, stuck("a", volumes, api.CulpritServer, "archive")}, 2},
		"one server, anywhere":   {[]Result{onServer, stuck("b", api.RuntimeProcessUnkillable, api.CulpritServer, "filer")}, 1},
		"on each node":           {[]Result{stuck("a", volumes, api.CulpritProcess, "sh"), stuck("b", volumes, api.CulpritProcess, "sh")}, 2},
		"each pod's own volume":  {[]Result{stuck("a", volumes, api.CulpritVolume, "x"), stuck("a", volumes, api.CulpritVolume, "y")}, 1},
	} {
		if got := len(Problems(test.pods)); got != test.want {
			t.Errorf("%s: got %d problems, want %d", name, got, test.want)
		}
	}
}
