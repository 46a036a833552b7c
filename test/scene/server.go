package scene

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

// Server answers queries as an API server would: it applies the selectors, and returns only the metadata where only that
// is asked for. So a rule sees nothing that it has not asked for.
type Server struct {
	// Fail, if set, can replace the answer to a request with a failure.
	Fail func(cluster.Request) (cluster.Coverage, bool)

	objects *cluster.Snapshot
	scene   *Scene
}

// Server returns a server of the scene as it is now.
func (s *Scene) Server() *Server {
	objects := cluster.NewSnapshot(nil)
	objects.Clock, objects.Refreshes = cluster.Clock{Now: Now, StuckAfter: cluster.DefaultStuckAfter}, s.refreshes
	for _, p := range s.objects {
		objects.Put(cluster.NewObject(p.kind, p.object))
	}
	return &Server{objects: objects, scene: s}
}

// ServerOf serves what has been read into a snapshot, as if that were the whole of a live cluster.
func ServerOf(objects *cluster.Snapshot) *Server { return &Server{objects: objects, scene: &Scene{}} }

// Open returns an empty snapshot that the server fills.
func (s *Server) Open() *cluster.Snapshot {
	var snapshot *cluster.Snapshot
	snapshot = cluster.NewSnapshot(func(_ context.Context, round []cluster.Request) error {
		for _, request := range round {
			snapshot.CoverRequest(request, s.answer(snapshot, request))
		}
		return nil
	})
	snapshot.Clock, snapshot.Refreshes = s.objects.Clock, s.objects.Refreshes
	return snapshot
}

func (s *Server) answer(into *cluster.Snapshot, request cluster.Request) cluster.Coverage {
	if failure, fails := s.scene.failures[request.Kind.Resource]; fails {
		return failure
	}
	if s.Fail != nil {
		if failure, fails := s.Fail(request); fails {
			return failure
		}
	}
	query, wanted := request.Query, request.Filter()
	if query.By != nil && query.By.Field == "" {
		query.By, query.Key = nil, ""
	}
	coverage, objects := cluster.Coverage{Outcome: cluster.Seen, PodsByNode: map[string]int{}}, s.objects.Select(query)
	for _, object := range objects {
		if pod := cluster.As[corev1.Pod](object); pod != nil {
			coverage.PodsByNode[pod.Spec.NodeName]++
		}
		if request.Kind.MetadataOnly() && !s.scene.dump {
			object.Kind, object.Typed = object.Kind.Metadata(), nil
		}
		if wanted(object) {
			into.Put(object)
		}
	}
	switch {
	case s.scene.dump && len(s.objects.Select(cluster.Query{Kind: query.Kind})) == 0:
		coverage.Outcome = cluster.NotSaved
	case s.scene.dump && (request.Name == "" || len(objects) == 0) && !request.Kind.Is(cluster.Pods):
		coverage.Outcome = cluster.PartlySaved
	}
	return coverage
}

// Ask answers a question about a scene.
func Ask[A any](t testing.TB, s *Scene, question func(cluster.Reader) (A, error)) (A, error) {
	return cluster.Ask(t.Context(), s.Server().Open(), question)
}

// Must is Ask for a question that may not fail.
func Must[A any](t testing.TB, s *Scene, question func(cluster.Reader) (A, error)) A {
	t.Helper()
	answer, err := Ask(t, s, question)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}
