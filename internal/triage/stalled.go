package triage

import (
	"time"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/drain"
)

// StalledDrain is a drain that has made no progress for ten minutes.
type StalledDrain struct {
	Node  string
	By    drain.Drainer
	Since time.Time
	// Obstacle is the first that `drain` gives.
	Obstacle drain.Obstacle
}

// StalledDrains leaves out the nodes that are merely cordoned. It reports false if the pods of a node could not be listed.
func StalledDrains(r cluster.Reader) (stalled []StalledDrain, complete bool) {
	nodes, coverage := r.List(cluster.Query{Kind: cluster.Nodes})
	complete = coverage.Complete()
	for _, node := range nodes {
		since := drain.LongUnderWay(r, node)
		if since.IsZero() {
			continue
		}
		d := drain.Of(r, node.Name, drain.Options{Force: true, DeleteEmptyDirData: true, IgnoreDaemonSets: true})
		complete = complete && d.Coverage.Complete()
		if obstacles := forecastOf(r, d).Obstacles; len(obstacles) > 0 && d.HasStalled(obstacles) {
			obstacles[0].Objects, obstacles[0].Budgets = nil, nil // the caller keeps it for long
			stalled = append(stalled, StalledDrain{node.Name, d.By, since, obstacles[0]})
		}
	}
	return stalled, complete
}
