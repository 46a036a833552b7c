package live

import (
	"context"
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Mirror answers, from watches, the queries that a program which reads again and again would ask every time. A watch
// begins when its query is first asked. It never asks for a Secret, not even for its metadata.
type Mirror struct {
	client *client
	// lifetime ends every watch.
	lifetime context.Context

	mu      sync.Mutex
	watches map[cluster.Query]*standingQuery
}

// NewMirror makes no request yet. Its watches last until ctx ends.
func NewMirror(ctx context.Context, config *rest.Config) (*Mirror, error) {
	client, err := newClient(config)
	return &Mirror{client: client, lifetime: ctx, watches: map[cluster.Query]*standingQuery{}}, err
}

var errSecrets = errors.New("the watcher never reads Secrets")

// mirroredInFull lists the kinds of which every object is kept, since each answer about the agents takes them all.
var mirroredInFull = []cluster.Kind{cluster.Nodes, cluster.Reports, cluster.DaemonSets}

// standingFor returns the query whose watch answers another, if one does.
func standingFor(query cluster.Query) (cluster.Query, bool) {
	selects := query.FieldSelector() != "" || query.Labels != ""
	switch full := values.Find(mirroredInFull, query.Kind.Is); {
	case full != nil:
		return cluster.Query{Kind: *full}, !selects
	case query.Kind.Is(cluster.Pods) && query.Labels != "" && query.By == nil && query.Fields == "":
		return query, true // the pods of an agent, or of a finalizer's owner
	case query.By != cluster.Terminating || query.Namespace != "" || selects:
		return query, false
	case query.Kind.Is(cluster.Pods):
		// Pods are deleted all the time, and each would otherwise cost a request of its own.
		query.Kind = cluster.Pods
	}
	return query, true
}

// answer reports false for a query that the API server has to answer.
func (m *Mirror) answer(ctx context.Context, query cluster.Query) ([]cluster.Object, cluster.Coverage, bool) {
	if m == nil {
		return nil, cluster.Coverage{}, false
	}
	if query.Kind.GroupResource() == corev1.Resource("secrets") {
		return nil, cluster.Coverage{Outcome: cluster.Forbidden, Err: errSecrets}, true
	}
	standing, watched := standingFor(query)
	if !watched {
		coverage := m.refusal(query.Kind)
		return nil, coverage, coverage.Outcome == cluster.Forbidden
	}
	objects, err := m.watch(standing).current(ctx, query)
	coverage := cluster.Coverage{Outcome: outcomeOf(err, ""), Err: err}
	if query.Name != "" && err == nil && len(objects) == 0 {
		coverage = cluster.Coverage{Outcome: cluster.Absent, Err: apierrors.NewNotFound(query.Kind.GroupResource(), query.Name)}
	}
	return objects, coverage, true
}

// refusal spares the API server, and its audit log, the requests for a kind that is known to be forbidden.
func (m *Mirror) refusal(kind cluster.Kind) cluster.Coverage {
	m.mu.Lock()
	defer m.mu.Unlock()
	if known := m.watches[cluster.Query{Kind: kind.Metadata(), By: cluster.Terminating}]; known != nil {
		err := known.failure()
		return cluster.Coverage{Outcome: outcomeOf(err, ""), Err: err}
	}
	return cluster.Coverage{}
}

func (m *Mirror) watch(query cluster.Query) *standingQuery {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.watches[query] == nil {
		m.watches[query] = startStanding(m.lifetime, m.client, query)
	}
	m.watches[query].wanted = true
	return m.watches[query]
}

// Prune ends the watches that nothing has asked for since it was last called, as after a CRD has gone.
func (m *Mirror) Prune() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for query, standing := range m.watches {
		if !standing.wanted {
			standing.stop()
			delete(m.watches, query)
		}
		standing.wanted = false
	}
}
