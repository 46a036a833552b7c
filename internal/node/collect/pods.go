package collect

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
)

// pods chooses the pods of interest: the terminating ones, and those that only the runtime still has.
func (r *readers) pods(ctx context.Context, s State) (Apply, error) {
	pods, listed := r.terminating()
	wasGone := values.Filter(s.Last.Pods, func(pod evidence.Pod) bool { return pod.Presence == evidence.Gone })
	departed := maps.Clone(s.departed)
	if s.Runtime.Answers() {
		maps.DeleteFunc(departed, func(uid types.UID, _ time.Time) bool { return len(s.Runtime.Pods[uid].Running()) == 0 })
		pods = append(pods, r.onlyInRuntime(ctx, s, slices.Concat(pods, wasGone), listed)...)
	} else {
		// The next idle pass finds any orphaned container that this loses.
		maps.DeleteFunc(departed, func(_ types.UID, at time.Time) bool { return time.Since(at) > api.RefreshEvery })
		pods = append(pods, wasGone...)
	}
	return func(s *State) { s.Pods, s.PodsListed, s.departed = pods, listed, departed }, nil
}

func (r *readers) terminating() ([]evidence.Pod, bool) {
	if r.cluster.Pods == nil {
		return nil, false
	}
	pods, listed := r.cluster.Pods.Terminating()
	return slices.DeleteFunc(pods, func(pod evidence.Pod) bool { return !r.options.Only(pod.Namespace, pod.Name) }), listed
}

// onlyInRuntime returns the pods that have containers and no object. known holds those whose presence is settled.
func (r *readers) onlyInRuntime(ctx context.Context, s State, known []evidence.Pod, listed bool) []evidence.Pod {
	presence := map[types.UID]evidence.Presence{}
	for _, pod := range known {
		presence[pod.UID] = pod.Presence
	}
	var pods []evidence.Pod
	for _, uid := range slices.Sorted(maps.Keys(s.Runtime.Pods)) {
		held := s.Runtime.Pods[uid]
		if presence[uid] == evidence.Terminating || !r.lacksObject(uid, held, listed) {
			continue
		}
		pod := evidence.Pod{Namespace: held.Namespace, Name: held.Name, UID: uid, Presence: evidence.Gone, GoneSince: s.departed[uid]}
		if !listed {
			pod.Presence = evidence.Unlisted
		}
		if !listed || presence[uid] == evidence.Gone || r.confirmGone(ctx, s, pod) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// lacksObject reports whether the runtime has one of the API server's pods that
// is not in the list, or for which there will be no list.
func (r *readers) lacksObject(uid types.UID, pod evidence.RuntimePod, listed bool) bool {
	switch {
	case !pod.FromAPI || !r.options.Only(pod.Namespace, pod.Name):
		return false
	case !listed:
		return r.cluster.Err != nil
	}
	return len(pod.Running()) > 0 && r.cluster.Pods.Get(uid) == nil
}

// confirmGone asks the API server itself, because the watch may lag.
func (r *readers) confirmGone(ctx context.Context, s State, pod evidence.Pod) bool {
	if !values.OrZero(s.API).Reached {
		return false
	}
	live, err := r.cluster.Pods.Fetch(ctx, pod.Namespace, pod.Name, pod.UID)
	return err == nil && live == nil
}
