package dump

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
)

// source answers queries from a dump. That an object was not saved seldom proves that it did not exist.
type source struct {
	*collector
	store *cluster.Snapshot
	// podsIn counts the saved pods of each namespace, by node.
	podsIn map[string]map[string]int
}

func (s *source) answer(_ context.Context, round []cluster.Request) error {
	for _, request := range round {
		if request.Kind.Is(cluster.Pods) && (request.By != cluster.Terminating || request.Labels != "") {
			if err := s.idle.load(s.store, request); err != nil {
				return err
			}
		}
	}
	var missingNodes []string
	for _, request := range round {
		for _, query := range request.For {
			coverage := s.coverage(query)
			if s.store.Cover(query, coverage); query.Kind == cluster.Nodes && query.Name != "" && coverage.Saved() {
				missingNodes = append(missingNodes, query.Name)
			}
		}
	}
	slices.Sort(missingNodes)
	for _, name := range missingNodes {
		query := cluster.Query{Kind: cluster.Nodes, Name: name}
		coverage := s.coverage(query)
		coverage.Err = fmt.Errorf("the dump lacks %s; if it has every Node, that means gone", text.Some(missingNodes))
		s.store.Cover(query, coverage)
	}
	return nil
}

func (s *source) coverage(query cluster.Query) cluster.Coverage {
	coverage, kind := cluster.Coverage{Outcome: cluster.PartlySaved}, query.Kind.Kind
	isPods := query.Kind.Is(cluster.Pods)
	if isPods && query.By == cluster.Terminating {
		coverage.PodsByNode = s.countPods(query)
	}
	switch {
	case s.paged[kind], s.paged[""] && query.By == cluster.Terminating:
		coverage.Outcome, coverage.Err = cluster.Failed, errors.New("the dump has only one page of the list; save it again with kubectl get")
	case query.Kind == cluster.Discovery:
	case !s.saved[kind] && query.Kind == cluster.Budgets:
		coverage.Outcome, coverage.Err = cluster.NotSaved, errors.New("the dump has none")
	case !s.saved[kind]:
		coverage.Outcome = cluster.NotSaved
	case query.Name != "" && len(s.store.Select(query)) > 0, query.Name != "" && query.Kind == cluster.Nodes && s.allNodes:
		coverage.Outcome = cluster.Seen
	case query.Name != "":
	case isPods && (s.podsIn[query.Namespace] != nil || len(s.podsIn) != 1):
		// Whoever saved one pod of a namespace is taken to have saved them all, and whoever saved two namespaces, all of those.
		coverage.Outcome = cluster.Seen
	case !isPods && query.Labels != "" && len(s.store.Select(query)) > 0:
		// The same holds for a set of objects with a label.
		coverage.Outcome = cluster.Seen
	}
	return coverage
}

func (s *source) countPods(query cluster.Query) map[string]int {
	counts := map[string]int{}
	if query.By = nil; query.Labels != "" {
		for _, pod := range cluster.AllAs[corev1.Pod](s.store.Select(query)) {
			counts[pod.Spec.NodeName]++
		}
		return counts
	}
	if query.Namespace != "" {
		return s.podsIn[query.Namespace]
	}
	for _, byNode := range s.podsIn {
		for node, count := range byNode {
			counts[node] += count
		}
	}
	return counts
}
