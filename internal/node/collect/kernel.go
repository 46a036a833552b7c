package collect

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
	"github.com/pastgrace/pastgrace/internal/values"
)

func (r *readers) blockages(ctx context.Context, s State) (Apply, error) {
	if s.Daemons == nil || len(s.Overdue) == 0 {
		return nil, nil
	}
	query := host.BlockageQuery{Processes: []evidence.PID{s.Discovery.Kubelet, s.RuntimePID}, Mounts: map[types.UID][]evidence.Mount{}}
	query.FullPools = func() []evidence.Device {
		full, _ := r.systemd.FullThinPools(ctx) // without the kernel's log, a finding only says that the pool may be full
		return full
	}
	for _, pod := range s.overduePods() {
		uid := pod.NodeUID()
		query.Mounts[uid] = slices.Concat(s.sighted[uid], s.Mounts[uid])
		query.Drivers = query.Drivers || (pod.Presence != evidence.Living && len(pod.PersistentVolumes) > 0)
		for _, group := range s.Cgroups[uid].Groups {
			for _, thread := range group.Threads {
				query.Threads = append(query.Threads, thread.TID)
			}
		}
		query.Processes = append(query.Processes, helperPIDs(s.Helpers[uid])...)
		// The verdict needs the state of the storage beneath each filesystem that is still alive.
		for _, live := range s.Survivors[uid].Filesystems {
			if live.Device != "" && !live.Uncertain {
				query.Filesystems = append(query.Filesystems, host.Mount{MountOrigin: live.MountOrigin, Type: live.Type})
			}
		}
	}
	found, err := r.host.Blockages(ctx, query)
	if found != nil {
		found.Supervision = r.supervision(ctx, s, processesInTheWay(s, found.Locks))
	}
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
	for _, pod := range s.overduePods() {
		for _, message := range values.OrZero(s.Journal).Pods[pod.UID] {
			query.Errors = append(query.Errors, message.Error)
		}
	}
	found, err := r.host.Resources(ctx, query)
	return func(s *State) { s.Resources = found }, err
}
