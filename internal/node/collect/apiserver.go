package collect

import (
	"cmp"
	"context"
	"errors"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
)

func (r *readers) heartbeat(ctx context.Context, _ State) (Apply, error) {
	if r.cluster.Client == nil {
		return nil, r.cluster.Err
	}
	server, err := r.node.Heartbeat(ctx)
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
	server.Ready, nodeErr = r.node.Ready(ctx)
	// The kubelet writes no Event about the steps after the terminal phase.
	server.Events, eventsErr = r.events.Read(ctx, values.Filter(s.overduePods(), func(pod evidence.Pod) bool {
		return pod.Presence == evidence.Terminating && !pod.Terminal()
	}))
	return func(s *State) { s.API = &server }, cmp.Or(nodeErr, eventsErr)
}
