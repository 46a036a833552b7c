package collect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Departed records a pod whose object was removed, so that the next samples look for its leftovers. It ignores a pod that
// finished before any sample saw it terminating.
func (c *Collector) Departed(pod evidence.Pod) {
	sampled := values.Find(c.state.Pods, func(p evidence.Pod) bool { return p.UID == pod.UID })
	// Deleting a mirror pod stops nothing, and a UID goes into paths.
	if (sampled == nil && !pod.Unfinished) || pod.StaticUID != "" || strings.ContainsAny(string(pod.UID), "/.") {
		return
	}
	if sampled != nil {
		pod.FirstDelete = sampled.FirstDelete
	}
	// What the kubelet last reported of the containers will never be brought up to date.
	pod.Presence, pod.Containers, pod.Finalizers = evidence.Gone, nil, nil
	departed := map[types.UID]evidence.Pod{}
	maps.Copy(departed, c.state.departed)
	// A sample may have met the pod in the runtime first, where only its name is known.
	if departed[pod.UID].Phase == "" {
		departed[pod.UID] = pod
	}
	c.state.departed = departed
}

// Cleared ends the search for what some pods have left.
func (c *Collector) Cleared(uids ...types.UID) {
	departed := maps.Clone(c.state.departed)
	for _, uid := range uids {
		delete(departed, uid)
	}
	c.state.departed = departed
}

// Expecting reports whether a departed pod has yet to be seen to have left nothing.
func (c *Collector) Expecting() bool { return len(c.state.departed) > 0 }

// stillGone returns the departed pods. It leaves out any that an earlier agent was wrong about.
func (r *readers) stillGone(s State) []evidence.Pod {
	pods := slices.SortedFunc(maps.Values(s.departed), func(a, b evidence.Pod) int { return cmp.Compare(a.UID, b.UID) })
	return values.Filter(pods, func(pod evidence.Pod) bool { return r.cluster.Pods.Get(pod.UID) == nil })
}
