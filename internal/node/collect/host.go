package collect

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
)

func (r *readers) discover(ctx context.Context, s State) (Apply, error) {
	discovery, err := r.host.Discover(ctx, r.options.Layout, s.Discovery)
	return func(s *State) { s.Discovery, s.Undiscovered = discovery, err }, err
}

func (r *readers) units(ctx context.Context, s State) (Apply, error) {
	units, silent, err := r.systemd.Units(ctx, s.Discovery.Layout)
	return func(s *State) { s.Units, s.Silent = units, silent }, err
}

func (r *readers) daemons(ctx context.Context, s State) (Apply, error) {
	if s.Undiscovered != nil {
		return nil, s.Undiscovered
	}
	kubelet, kubeletErr := r.host.Daemon(ctx, s.Discovery.Kubelet)
	runtime, runtimeErr := r.host.Daemon(ctx, s.RuntimePID)
	if err := cmp.Or(kubeletErr, runtimeErr); err != nil {
		return nil, err
	}
	return func(s *State) { s.Daemons = &evidence.Daemons{Kubelet: kubelet, Runtime: runtime} }, nil
}

func (r *readers) cgroups(ctx context.Context, s State) (Apply, error) {
	cgroups, err := r.host.Cgroups(ctx, s.nodeUIDs())
	if !s.Runtime.Answers() {
		r.host.MarkSandboxes(ctx, cgroups)
	}
	return func(s *State) { s.Cgroups = cgroups }, err
}

func (r *readers) mounts(_ context.Context, s State) (Apply, error) {
	if s.Undiscovered != nil { // the table may be a container's
		return nil, s.Undiscovered
	}
	mounts, err := r.host.Mounts(s.nodeUIDs(), s.Discovery.Kubelet, s.RuntimePID)
	if err != nil {
		return nil, err
	}
	inFolders := map[types.UID][]evidence.Mount{}
	for uid, all := range mounts {
		inFolders[uid] = slices.DeleteFunc(slices.Clone(all), func(m evidence.Mount) bool { return m.Type == evidence.RawBlock })
	}
	var written map[evidence.Device]uint64
	if slices.ContainsFunc(s.Pods, func(pod evidence.Pod) bool { return len(pod.PersistentVolumes) > 0 }) {
		written, err = r.host.SectorsWritten()
	}
	return func(s *State) {
		s.Mounts, s.sighted = inFolders, s.sighted.with(mounts)
		s.lastSectorsWritten, s.sectorsWritten = s.sectorsWritten, written
	}, err
}

func (r *readers) folders(ctx context.Context, s State) (Apply, error) {
	if s.Discovery.KubeletRoot == "" {
		return nil, s.Undiscovered
	}
	folders, err := r.host.Folders(ctx, s.Discovery.KubeletRoot, s.nodeUIDs(), s.Mounts)
	return func(s *State) { s.Folders = folders }, err
}

func (r *readers) helpers(ctx context.Context, s State) (Apply, error) {
	if s.Daemons == nil {
		return nil, nil // the quick reader of the same name reports the error
	}
	query := host.HelperQuery{Pods: map[types.UID]evidence.RuntimePod{}, Kubelet: s.Discovery.Kubelet, Runtime: s.RuntimePID}
	for _, pod := range s.overduePods() {
		query.Pods[pod.NodeUID()] = s.inRuntime(pod)
		query.Holders = query.Holders || s.Overdue[pod.UID].Holders
	}
	helpers, err := r.host.Helpers(ctx, query)
	return func(s *State) { s.Helpers = helpers }, err
}
