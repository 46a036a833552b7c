package explain

import (
	"cmp"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// Problem is the stuck pods that share a cause. The first speaks for all: it is
// one that an agent explained, if there is any, and the riskiest to force.
type Problem []Result

func repairOf(r Result) Repair {
	if len(r.Roots) == 0 {
		return r.podRepair()
	}
	return r.Roots[0].Repair
}

// Problems groups the stuck pods by root cause, largest group first.
func Problems(pods []Result) []Problem {
	var problems []Problem
	for _, group := range groupBy(stuckAmong(pods), repairOf) {
		slices.SortStableFunc(group, func(a, b Result) int { return cmp.Or(agentsFirst(a, b), riskiestFirst(a, b)) })
		problems = append(problems, group)
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(len(b), len(a)) })
	return problems
}

// Riskiest returns the pod that has the gravest verdict.
func (p Problem) Riskiest() Result { return slices.MinFunc(p, riskiestFirst) }

func agentsFirst(a, b Result) int {
	order := []api.Origin{api.OriginAgent, api.OriginAPI}
	return cmp.Compare(slices.Index(order, a.Origin), slices.Index(order, b.Origin))
}

func riskiestFirst(a, b Result) int {
	order := api.Verdicts()
	return cmp.Compare(slices.Index(order, a.ForceDelete), slices.Index(order, b.ForceDelete))
}

// Nodes lists the nodes that the pods are on.
func (p Problem) Nodes() []string {
	var nodes []string
	for _, pod := range p {
		if pod.Node != "" {
			nodes = append(nodes, pod.Node)
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// groupBy splits items by key, keeping their order.
func groupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, known := index[k]; !known {
			index[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}
