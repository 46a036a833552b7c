package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/values"
)

// OwnerState is the state of the controller that should remove a finalizer. It is empty for a cause that is no finalizer's owner.
type OwnerState string

// The states.
const (
	// OwnerUnknown means that the workloads could not be listed, or the finalizer gives nothing to look for.
	OwnerUnknown OwnerState = "unknown"
	// OwnerNotFound means that no workload is named like it. It may still run under another name, or outside the cluster.
	OwnerNotFound OwnerState = "not found"
	// OwnerActive was not found either, but has shown a sign of life since the delete.
	OwnerActive       OwnerState = "active"
	OwnerScaledToZero OwnerState = "scaled to zero"
	OwnerCrashLooping OwnerState = "crash-looping"
	OwnerNotReady     OwnerState = "not ready"
	OwnerLeaderless   OwnerState = "without a leader"
	// OwnerBackingOff means that its obstacle has gone, or it has only just come back.
	OwnerBackingOff OwnerState = "backing off"
	// OwnerWaiting keeps its finalizer on purpose, and OwnerFailing reports an error.
	OwnerWaiting OwnerState = "waiting on purpose"
	OwnerFailing OwnerState = "failing"
	// OwnerRunning looks healthy, and says nothing.
	OwnerRunning OwnerState = "running"
)

// Owner is the controller that should remove a finalizer.
type Owner struct {
	State OwnerState
	// Workload is zero unless one was found.
	Workload cluster.Object

	// detail words the state, to follow the workload's name or to stand alone.
	detail          string
	selector, lease string
	// others names the workloads that match as well.
	others []string
}

func (o Owner) found() bool { return o.Workload.Name != "" }

// silent reports whether the owner's own state explains nothing.
func (o Owner) silent() bool {
	return o.State == OwnerRunning || o.State == OwnerActive || o.State == OwnerUnknown || o.State == OwnerBackingOff
}

func (o Owner) down() bool {
	return slices.Contains([]OwnerState{OwnerScaledToZero, OwnerCrashLooping, OwnerNotReady, OwnerLeaderless}, o.State)
}

// ownerOf reports false while something that it needs has not been read.
func (q *Inquiry) ownerOf(question ownerQuestion) (Owner, bool) {
	if !q.read(controllerQueries...) {
		return Owner{}, false
	}
	if _, known := q.owners[question]; !known {
		q.owners[question] = q.findOwner(cluesOf(question))
	}
	return q.owners[question], true
}

func (q *Inquiry) findOwner(clues clues) Owner {
	best, related := clues.match(q.candidates())
	if len(best) > 0 {
		owner := q.stateOf(best[0])
		for _, other := range best[1:] {
			owner.others = append(owner.others, other.Located())
		}
		return owner
	}
	among := "in the cluster"
	if q.Dump {
		among = fmt.Sprintf("of the %d in the dump", len(q.candidates()))
	}
	switch {
	case q.Dump && !q.Holds(cluster.Deployments, ""):
		return Owner{State: OwnerUnknown, detail: "the dump holds no Deployments to tell whether it runs"}
	case !q.Dump && !q.seenAll(controllerQueries...):
		return Owner{State: OwnerUnknown, detail: "the workloads could not be listed to tell whether it runs"}
	case len(clues.names) == 0:
		return Owner{State: OwnerUnknown, detail: "its name does not tell which workload that is"}
	case len(related) > 0:
		const detail = "no workload %s is named for %s-operator, so it may be gone, though %s is of its project"
		return Owner{State: OwnerUnknown, detail: fmt.Sprintf(detail, among, clues.role, related[0].Located())}
	case clues.hosted:
		return Owner{State: OwnerUnknown, detail: "no workload " + among + " is named like it, and the cloud provider may run it"}
	}
	return Owner{State: OwnerNotFound, detail: "no workload " + among + " is named like a controller of " + strings.Join(clues.names, " or ")}
}

func (q *Inquiry) stateOf(w candidate) Owner {
	owner := Owner{Workload: w.Object}
	is := func(state OwnerState, detail string) Owner {
		owner.State, owner.detail = state, detail
		return owner
	}
	if w.desired == 0 && w.Kind.Is(cluster.DaemonSets) {
		return is(OwnerNotReady, "is scheduled on no node")
	}
	if w.desired == 0 {
		return is(OwnerScaledToZero, "is scaled to zero")
	}
	var pods []*corev1.Pod
	if selector, err := metav1.LabelSelectorAsSelector(w.selector); err == nil && w.selector != nil {
		owner.selector = selector.String()
		q.read(cluster.Query{Kind: cluster.Pods, Namespace: w.Namespace, Labels: owner.selector})
		pods = values.Filter(cluster.List[corev1.Pod](q.Snapshot, cluster.Pods, w.Namespace), func(pod *corev1.Pod) bool {
			return selectorMatches(w.selector, pod.Labels) && !terminal(pod)
		})
	}
	if len(pods) > 0 && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return q.crashes(pod) == "" }) {
		return is(OwnerCrashLooping, "is crash-looping: "+q.crashes(pods[0]))
	}
	if w.ready == 0 && !slices.ContainsFunc(pods, podReady) {
		return is(OwnerNotReady, "has no ready pod"+whyNotReady(pods))
	}
	if back := q.cameBack(pods); !back.IsZero() {
		return is(OwnerBackingOff, "came back only "+q.Clock.Relative(back)+", and may be starting or backing off")
	}
	if lease, renewed := q.lostLease(w); lease != "" {
		owner.lease = lease
		return is(OwnerLeaderless, fmt.Sprintf("runs without a leader: Lease %s was last renewed %s", lease, q.Clock.Relative(renewed)))
	}
	return is(OwnerRunning, "is running")
}

func podReady(pod *corev1.Pod) bool {
	return cluster.PodCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// crashes words a container's crash loop, and is empty if the pod has none. Between two crashes it reads as running.
func (q *Inquiry) crashes(pod *corev1.Pod) string {
	const often, lately = 3, 6 * time.Minute // the kubelet's back-off is at most 5 minutes
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		last := values.OrZero(status.LastTerminationState.Terminated)
		looping := status.RestartCount >= often && q.Clock.Now.Sub(last.FinishedAt.Time) < lately && !status.Ready
		if !looping && values.OrZero(status.State.Waiting).Reason != "CrashLoopBackOff" {
			continue
		}
		said := fmt.Sprintf("container %s of pod %s has had %s", status.Name, pod.Name, words.Count(int(status.RestartCount), "restart"))
		if last.Reason != "" {
			said += fmt.Sprintf(", the last after %s with exit code %d", reasonOrQuote(last.Reason), last.ExitCode)
		}
		return said
	}
	return ""
}

func whyNotReady(pods []*corev1.Pod) string {
	for _, pod := range pods {
		if scheduled := cluster.PodCondition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
			return ": pod " + pod.Name + " cannot be scheduled: " + words.Quote(scheduled.Message)
		}
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if reason := values.OrZero(status.State.Waiting).Reason; reason != "" {
				return ": pod " + pod.Name + " is in " + reasonOrQuote(reason)
			}
		}
	}
	return ""
}

// cameBack returns when the first of the pods became ready, if that was so lately that it may not have taken the lead yet.
func (q *Inquiry) cameBack(pods []*corev1.Pod) (first time.Time) {
	const lately = 3 * time.Minute
	for _, pod := range values.Filter(pods, podReady) {
		since := cluster.PodCondition(pod, corev1.PodReady).LastTransitionTime.Time
		if q.Clock.Now.Sub(since) > lately {
			return time.Time{}
		}
		if first.IsZero() || since.Before(first) {
			first = since
		}
	}
	return first
}

// lostLease names the workload's Lease, if every one that its pods have held has run out.
func (q *Inquiry) lostLease(w candidate) (name string, renewed time.Time) {
	q.read(cluster.Query{Kind: cluster.Leases, Namespace: w.Namespace}, managerLease)
	for _, lease := range cluster.List[coordinationv1.Lease](q.Snapshot, cluster.Leases, w.Namespace) {
		if !strings.HasPrefix(cmp.Or(ptr.Deref(lease.Spec.HolderIdentity, ""), lease.Name), w.Name+"-") {
			continue
		}
		at, lost := q.leaderLost(lease)
		if !lost {
			return "", time.Time{}
		}
		if at.After(renewed) {
			name, renewed = lease.Name, at
		}
	}
	return name, renewed
}
