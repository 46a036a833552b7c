package evidence_test

import (
	"fmt"

	"github.com/pastgrace/pastgrace/evidence"
)

// Read a file that `pastgrace check --save` has written.
func ExampleUnmarshal() {
	const file = `{"kind": "pastgrace/Evidence", "version": 1, "node": "worker-1", "stuckAfter": "30s", "current": {
		"time": "2026-03-01T10:02:00Z",
		"pods": [{"namespace": "shop", "name": "db-0", "uid": "0f4d2c1e", "standing": "gone"}]}}`

	saved, err := evidence.Unmarshal([]byte(file))
	if err != nil {
		fmt.Println(err)
	}
	for _, pod := range saved.Current.Pods {
		// A missing key says that the source was not read, which is not the same as finding nothing.
		_, cgroupSeen := saved.Current.Cgroups[pod.NodeUID()]
		fmt.Printf("%s on %s: object %s, cgroup seen: %t\n", pod.Name, saved.Node, pod.Presence, cgroupSeen)
	}
	// Output: db-0 on worker-1: object gone, cgroup seen: false
}
