package collect

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/kube"
	"github.com/pastgrace/pastgrace/internal/values"
)

// apiServer is all that the sources ask of the API server, apart from the node's pods.
type apiServer interface {
	Heartbeat(context.Context) (evidence.API, error)
	Ready(context.Context) (*evidence.NodeReady, error)
	Read(context.Context, []evidence.Pod) (map[types.UID][]evidence.Message, error)
	FollowClaim(ctx context.Context, namespace, name string) (_ evidence.PersistentVolume, bound bool, _ error)
	Fetch(ctx context.Context, namespace, name string, uid types.UID) (*kube.Pod, error)
}

func (c Cluster) server() apiServer {
	type live struct {
		*kube.NodeReader
		*kube.EventReader
		*kube.Client
		*kube.Pods
	}
	switch {
	case c.Briefing != nil:
		return c.Briefing
	case c.Client != nil:
		return live{kube.NewNodeReader(c.Client), kube.NewEventReader(c.Client), c.Client, c.Pods}
	}
	return nil
}

// relist shows a later sample which pods have moved on or gone since the first.
func (r *readers) relist(ctx context.Context, s State) (Apply, error) {
	if !r.cluster.Unwatched || !s.Last.PodsListed {
		return nil, nil
	}
	return nil, r.cluster.Pods.List(ctx)
}

func (r *readers) heartbeat(ctx context.Context, _ State) (Apply, error) {
	if r.server == nil {
		return nil, r.cluster.Err
	}
	server, err := r.server.Heartbeat(ctx)
	server.LastFinished = r.cluster.Pods.LastFinished()
	if !r.cluster.Pods.Listed() {
		err = cmp.Or(r.cluster.Err, err, errors.New("the node's pods have not been listed yet"))
	}
	return func(s *State) { s.API = &server }, err
}

func (r *readers) nodeAndEvents(ctx context.Context, s State) (Apply, error) {
	server := values.OrZero(s.API)
	if !server.Reached {
		return nil, nil // the heartbeat reader reports the error
	}
	var nodeErr, eventsErr error
	server.Ready, nodeErr = r.server.Ready(ctx)
	// The kubelet writes no Event about the steps after the terminal phase.
	server.Events, eventsErr = r.server.Read(ctx, values.Filter(s.overduePods(), func(pod evidence.Pod) bool {
		return pod.Presence == evidence.Terminating && !pod.Terminal()
	}))
	return func(s *State) { s.API = &server }, cmp.Or(nodeErr, eventsErr)
}
