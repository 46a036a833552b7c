package collect

import (
	"context"
	"slices"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
)

func (r *readers) blockages(ctx context.Context, s State) (Apply, error) {
	if s.Daemons == nil || len(s.Overdue) == 0 {
		return nil, nil
	}
	query := host.BlockageQuery{Processes: []evidence.PID{s.Discovery.Kubelet, s.RuntimePID}}
	for _, pod := range s.overduePods() {
		uid := pod.NodeUID()
		query.Mounts = append(query.Mounts, slices.Concat(s.sighted[uid], s.Mounts[uid])...)
		for _, group := range s.Cgroups[uid].Groups {
			for _, thread := range group.Threads {
				query.Threads = append(query.Threads, thread.TID)
			}
		}
		query.Processes = append(query.Processes, helperPIDs(s.Helpers[uid])...)
	}
	found, err := r.host.Blockages(ctx, query)
	return func(s *State) { s.Blockages = found }, err
}

func helperPIDs(helpers evidence.Helpers) (pids []evidence.PID) {
	for _, shim := range helpers.Shims {
		pids = append(pids, shim.PID)
		for _, child := range shim.Children {
			pids = append(pids, child.PID)
		}
	}
	for _, call := range helpers.CNI {
		pids = append(pids, call.Plugin.PID)
	}
	for _, straggler := range helpers.Stragglers {
		pids = append(pids, straggler.PID, straggler.Parent.PID)
	}
	return pids
}

func (r *readers) resources(ctx context.Context, s State) (Apply, error) {
	if s.Daemons == nil {
		return nil, nil
	}
	query := host.ResourceQuery{
		KubeletRoot: s.Discovery.KubeletRoot, Daemons: []evidence.PID{s.Discovery.Kubelet, s.RuntimePID}, Silent: s.Silent,
	}
	for _, helpers := range s.Helpers {
		for _, shim := range helpers.Shims {
			query.Shims = append(query.Shims, shim.PID)
		}
	}
	found, err := r.host.Resources(ctx, query)
	return func(s *State) { s.Resources = found }, err
}
