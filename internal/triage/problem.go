package triage

import (
	"cmp"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// Problem is the stuck pods that share a cause. The first speaks for all: it is
// one that an agent explained, if there is any, and the riskiest to force.
type Problem []PodFinding

// causeKey is equal for pods that one repair would free.
type causeKey struct {
	reason       api.Reason
	node, detail string
}

func keyOf(f PodFinding) causeKey {
	switch f.Reason {
	case api.KubeletDown, api.KubeletCrashLooping, api.KubeletUnresponsive, api.KubeletDisconnected, api.KubeletUnreachable:
		// One dead kubelet, whether or not its agent has got round to every pod.
		return causeKey{reason: api.KubeletUnreachable, node: f.Node}
	case api.APIServerFinalizerPending, api.APIServerDeleteIncomplete:
		return causeKey{reason: f.Reason, detail: f.Culprit.Name}
	case api.APIServerRejectedDelete, api.APIServerRejectedStatus:
		return causeKey{reason: f.Reason}
	}
	return causeKey{reason: f.Reason, node: f.Node}
}

// Problems groups the stuck pods by cause, largest group first.
func Problems(pods []PodFinding) []Problem {
	var problems []Problem
	for _, group := range groupBy(filter(pods, PodFinding.Blocked), keyOf) {
		slices.SortStableFunc(group, riskiestFirst)
		fromAgent := filter(group, func(f PodFinding) bool { return f.Origin == api.OriginAgent })
		fromAPI := filter(group, func(f PodFinding) bool { return f.Origin != api.OriginAgent })
		problems = append(problems, slices.Concat(fromAgent, fromAPI))
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(len(b), len(a)) })
	return problems
}

// Verdict returns the most cautious of the pods' verdicts.
func (p Problem) Verdict() api.Verdict { return slices.MinFunc(p, riskiestFirst).ForceDelete }

func riskiestFirst(a, b PodFinding) int {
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
