package collect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/kube"
	"github.com/pastgrace/pastgrace/internal/values"
)

// pods chooses the pods of interest: the terminating ones, the departed ones, and those that only the runtime still has.
func (r *readers) pods(ctx context.Context, s State) (Apply, error) {
	pods, listed := r.terminating()
	if listed {
		pods = append(pods, r.stillGone(s)...)
	}
	var err error
	if s.Runtime.Answers() {
		var orphaned []evidence.Pod
		orphaned, err = r.onlyInRuntime(ctx, s, pods, listed)
		pods = append(pods, orphaned...)
	}
	departed := s.departed
	if listed {
		departed = map[types.UID]evidence.Pod{}
		for _, pod := range values.Filter(pods, func(pod evidence.Pod) bool { return pod.Presence == evidence.Gone }) {
			departed[pod.UID] = pod
		}
	}
	sandboxes := s.sandboxesSoFar(pods)
	return func(s *State) { s.Pods, s.PodsListed, s.departed, s.sandboxes = pods, listed, departed, sandboxes }, err
}

func (s State) sandboxesSoFar(pods []evidence.Pod) map[types.UID][]evidence.Sandbox {
	all := map[types.UID][]evidence.Sandbox{}
	for _, pod := range pods {
		listed := s.inRuntime(pod).Sandboxes
		removed := values.Filter(s.sandboxes[pod.UID], func(old evidence.Sandbox) bool {
			return !slices.ContainsFunc(listed, func(now evidence.Sandbox) bool { return now.ID == old.ID })
		})
		all[pod.UID] = slices.Concat(listed, removed)
	}
	return all
}

func (r *readers) terminating() ([]evidence.Pod, bool) {
	if r.cluster.Pods == nil {
		return nil, false
	}
	pods, listed := r.cluster.Pods.Terminating()
	return slices.DeleteFunc(pods, func(pod evidence.Pod) bool { return !r.options.Only(pod.Namespace, pod.Name) }), listed
}

// onlyInRuntime returns the pods that have containers and no object. known holds those whose presence is settled.
// The error says that there may be more.
func (r *readers) onlyInRuntime(ctx context.Context, s State, known []evidence.Pod, listed bool) (pods []evidence.Pod, failure error) {
	presence := map[types.UID]evidence.Presence{}
	for _, pod := range known {
		presence[pod.UID] = pod.Presence
	}
	for _, uid := range slices.Sorted(maps.Keys(s.Runtime.Pods)) {
		held := s.Runtime.Pods[uid]
		if presence[uid] != "" || !r.lacksObject(uid, held, listed) {
			continue
		}
		pod := evidence.Pod{Namespace: held.Namespace, Name: held.Name, UID: uid, Presence: evidence.Gone, Unfinished: listed}
		if !listed {
			pod.Presence = evidence.Unlisted
		}
		keep := !listed
		if !keep && failure == nil {
			keep, failure = r.confirmGone(ctx, s, pod)
		}
		if keep {
			pods = append(pods, pod)
		}
	}
	return pods, failure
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
func (r *readers) confirmGone(ctx context.Context, s State, pod evidence.Pod) (bool, error) {
	var live *kube.Pod
	err := errors.New("the API server is unreachable")
	if values.OrZero(s.API).Reached {
		live, err = r.server.Fetch(ctx, pod.Namespace, pod.Name, pod.UID)
	}
	if err != nil {
		return false, fmt.Errorf("pod %s/%s has running containers, and could not check whether its object still exists: %w", pod.Namespace, pod.Name, err)
	}
	return live == nil, nil
}
