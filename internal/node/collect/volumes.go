package collect

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/survivors"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// claims follows the overdue pods' claims to their volumes. A bound claim never changes its volume, so each is read once.
func (r *readers) claims(ctx context.Context, s State) (Apply, error) {
	followed := map[types.UID][]evidence.PersistentVolume{}
	for _, pod := range s.Pods {
		if known, kept := s.followed[pod.UID]; kept {
			followed[pod.UID] = known
		}
	}
	var failure error
	if !values.OrZero(s.API).Reached {
		failure = errAPIUnreachable
	}
	volumes := map[types.UID][]evidence.PersistentVolume{}
	for _, pod := range s.overduePods() {
		known, kept := followed[pod.UID]
		if !kept {
			known = pod.PersistentVolumes
		}
		known, failure = r.follow(ctx, pod.Namespace, known, failure)
		followed[pod.UID], volumes[pod.NodeUID()] = known, known
	}
	if errors.Is(failure, errAPIUnreachable) {
		failure = nil // the heartbeat reader reports the error
	}
	return func(s *State) { s.followed, s.Volumes = followed, volumes }, failure
}

var errAPIUnreachable = errors.New("the API server is unreachable")

// follow makes no request after one that has failed, because the next would probably fail too.
func (r *readers) follow(
	ctx context.Context, namespace string, volumes []evidence.PersistentVolume, failure error,
) ([]evidence.PersistentVolume, error) {
	var followed []evidence.PersistentVolume
	for _, volume := range volumes {
		if volume.Name != "" {
			followed = append(followed, volume)
			continue
		}
		err := failure
		if err == nil {
			var found evidence.PersistentVolume
			var bound bool
			if found, bound, err = r.server.FollowClaim(ctx, namespace, volume.Claim); err == nil && bound {
				found.InSpec, found.ReadOnly = volume.InSpec, volume.ReadOnly
				followed = append(followed, found)
			}
		}
		if err != nil {
			volume.Unread = text.Excerpt(err.Error())
			followed = append(followed, volume)
		}
		if !apierrors.IsNotFound(err) {
			failure = err
		}
	}
	return followed, failure
}

// mountHistory holds, for each pod, the mounts and raw devices that its persistent volumes were seen to have. Once the kubelet has removed
// those, nothing else says which device a CSI volume was.
type mountHistory map[types.UID][]evidence.Mount

// with adds the mounts of a new read, and keeps only the pods that the read was about.
func (old mountHistory) with(mounts map[types.UID][]evidence.Mount) mountHistory {
	all := mountHistory{}
	for uid, now := range mounts {
		all[uid] = slices.Clone(old[uid])
		for _, mount := range now {
			if (mount.IsPersistentRoot() || mount.Type == evidence.RawBlock) && !slices.Contains(all[uid], mount) {
				all[uid] = append(all[uid], mount)
			}
		}
	}
	return all
}

// recordMounts reads the mount table if a pod with a persistent volume has been deleted since the last read.
func (r *readers) recordMounts(_ context.Context, s State) (Apply, error) {
	pods, _ := r.terminating()
	isNew := func(pod evidence.Pod) bool {
		_, sighted := s.sighted[pod.NodeUID()]
		return len(pod.PersistentVolumes) > 0 && !sighted
	}
	if s.Discovery.KubeletRoot == "" || !slices.ContainsFunc(pods, isNew) {
		return nil, nil
	}
	s.Pods = slices.Concat(pods, s.Pods)
	mounts, err := r.host.Mounts(s.nodeUIDs(), s.Discovery.Kubelet, s.RuntimePID)
	if err != nil {
		return nil, err
	}
	return func(s *State) { s.sighted = s.sighted.with(mounts) }, nil
}

func (r *readers) survivors(ctx context.Context, s State) (Apply, error) {
	if s.Daemons == nil {
		return nil, nil // the reader of the processes reports the error
	}
	query := survivors.Query{
		KubeletRoot: s.Discovery.KubeletRoot, Daemons: []evidence.PID{s.Discovery.Kubelet, s.RuntimePID}, Neighbour: r.neighbour,
		SectorsWritten: s.lastSectorsWritten,
	}
	for _, pod := range s.overduePods() {
		uid := pod.NodeUID()
		volumes, followed := s.Volumes[uid]
		if !followed {
			volumes = pod.PersistentVolumes
		}
		query.Pods = append(query.Pods, survivors.Pod{
			Pod: pod, Volumes: volumes, Sandboxes: s.sandboxes[pod.UID], Shims: s.Helpers[uid].Shims,
			SeenMounts: values.Filter(s.sighted[uid], func(m evidence.Mount) bool { return !slices.Contains(pod.ReadOnlyCSI, m.Volume) }),
		})
	}
	found, err := survivors.Search(ctx, r.host, query)
	return func(s *State) { s.Survivors = found }, err
}

func (r *readers) neighbour(uid types.UID) evidence.Pod {
	if r.cluster.Pods != nil {
		if pod := r.cluster.Pods.Get(uid); pod != nil {
			return pod.Facts()
		}
	}
	return evidence.Pod{}
}

func (r *readers) podName(uid types.UID) string {
	if pod := r.neighbour(uid); pod.Name != "" {
		return pod.Namespace + "/" + pod.Name
	}
	return ""
}
