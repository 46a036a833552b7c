package reports

import (
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Resolved is a pod that an agent remembers as having been stuck.
type Resolved struct {
	api.Resolution
	Node string `json:"node"`
}

// ResolvedOn lists them for one node or, for "", for all, newest first.
func ResolvedOn(r cluster.Reader, node string) (resolved []Resolved) {
	all, _ := List(r.Optional(), node)
	for _, report := range all {
		for _, resolution := range values.First(report.Status.Resolved, api.ResolutionsKept) {
			resolved = append(resolved, Resolved{text.Rewrite(resolution, text.DefuseReport), report.Name})
		}
	}
	slices.SortStableFunc(resolved, func(a, b Resolved) int { return b.ResolvedAt.Compare(a.ResolvedAt) })
	return resolved
}
