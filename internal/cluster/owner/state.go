package owner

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

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

func stateOf(r cluster.Reader, w *workload) Owner {
	return cluster.Memo(r, w, func() Owner {
		o := Owner{Owner: cause.Owner{Workload: w.Object}}
		o.State, o.Detail = o.readState(r, w)
		return o
	})
}

func (o *Owner) readState(r cluster.Reader, w *workload) (cause.OwnerState, string) {
	switch {
	case w.desired == 0 && w.Kind.Is(cluster.DaemonSets):
		return cause.OwnerNotReady, "is scheduled on no node"
	case w.desired == 0:
		return cause.OwnerScaledToZero, "is scaled to zero"
	}
	var pods []*corev1.Pod
	if selector, err := metav1.LabelSelectorAsSelector(w.selector); err == nil && w.selector != nil {
		o.selector = selector.String()
		pods, _ = cluster.List[corev1.Pod](r, cluster.Query{Kind: cluster.Pods, Namespace: w.Namespace, Labels: o.selector})
		pods = slices.DeleteFunc(pods, cluster.IsTerminal)
	}
	clock := r.Clock()
	if len(pods) > 0 && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return crashLoop(clock, pod) == "" }) {
		return cause.OwnerCrashLooping, "is crash-looping: " + crashLoop(clock, pods[0])
	}
	if w.ready == 0 && !slices.ContainsFunc(pods, cluster.IsReady) {
		return cause.OwnerNotReady, "has no ready pod" + whyNotReady(pods)
	}
	if ready := recentlyReady(clock, pods); !ready.IsZero() {
		return cause.OwnerBackingOff, "became ready only " + clock.Relative(ready) + ", and may be starting or backing off"
	}
	if lease, renewed := expiredLease(r, w); lease != "" {
		o.lease = lease
		return cause.OwnerLeaderless, fmt.Sprintf("runs without a leader: Lease %s was last renewed %s", lease, clock.Relative(renewed))
	}
	return cause.OwnerRunning, "is running"
}

// crashLoop describes a container's crash loop, and is empty if the pod has none. Between two crashes it reads as running.
func crashLoop(clock cluster.Clock, pod *corev1.Pod) string {
	const often, recently = 3, 6 * time.Minute // the kubelet's back-off is at most 5 minutes
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		last := values.OrZero(status.LastTerminationState.Terminated)
		looping := status.RestartCount >= often && clock.Now.Sub(last.FinishedAt.Time) < recently && !status.Ready
		if !looping && values.OrZero(status.State.Waiting).Reason != "CrashLoopBackOff" {
			continue
		}
		detail := fmt.Sprintf("container %s of pod %s has had %s", status.Name, pod.Name, text.Count(int(status.RestartCount), "restart"))
		if last.Reason != "" {
			detail += fmt.Sprintf(", the last after %s with exit code %d", text.NameOrQuote(last.Reason), last.ExitCode)
		}
		return detail
	}
	return ""
}

func whyNotReady(pods []*corev1.Pod) string {
	for _, pod := range pods {
		if scheduled := cluster.PodCondition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
			return ": pod " + pod.Name + " cannot be scheduled: " + text.Quote(scheduled.Message)
		}
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if reason := values.OrZero(status.State.Waiting).Reason; reason != "" {
				return ": pod " + pod.Name + " is in " + text.NameOrQuote(reason)
			}
		}
	}
	return ""
}

// recentlyReady returns when the first pod became ready, if that was so recent that it may not be the leader yet.
func recentlyReady(clock cluster.Clock, pods []*corev1.Pod) (first time.Time) {
	const recently = 3 * time.Minute
	for _, pod := range values.Filter(pods, cluster.IsReady) {
		since := cluster.PodCondition(pod, corev1.PodReady).LastTransitionTime.Time
		if clock.Now.Sub(since) > recently {
			return time.Time{}
		}
		if first.IsZero() || since.Before(first) {
			first = since
		}
	}
	return first
}

// expiredLease names the workload's Lease, if every one that its pods have held has expired.
func expiredLease(r cluster.Reader, w *workload) (name string, renewed time.Time) {
	leases, _ := cluster.List[coordinationv1.Lease](r, cluster.Query{Kind: cluster.Leases, Namespace: w.Namespace})
	for _, lease := range leases {
		if !strings.HasPrefix(cmp.Or(ptr.Deref(lease.Spec.HolderIdentity, ""), lease.Name), w.Name+"-") {
			continue
		}
		at, expired := leaseExpired(r.Clock(), lease)
		if !expired {
			return "", time.Time{}
		}
		if at.After(renewed) {
			name, renewed = lease.Name, at
		}
	}
	return name, renewed
}

// leaseExpired returns when a leader election's Lease was last renewed, and whether that is too long ago.
func leaseExpired(clock cluster.Clock, lease *coordinationv1.Lease) (time.Time, bool) {
	// A change of leader, and the saving of a dump, both take a while.
	const slack = 2 * time.Minute
	read, now := lifecycle.LeaseOnAPIClock(lease), clock.Now
	if read == nil {
		return time.Time{}, false
	}
	// A late --at must not make every Lease look expired.
	if !clock.LeasesRead.IsZero() && clock.LeasesRead.Before(now) {
		now = clock.LeasesRead
	}
	return read.Renewed, now.Sub(read.Renewed) > time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second+slack
}

// ControllerManager owns Kubernetes' own finalizers.
var ControllerManager = api.Culprit{Kind: api.CulpritComponent, Name: "kube-controller-manager"}

// ControllerManagerState goes by its Lease: OwnerRunning, OwnerLeaderless, or OwnerUnknown if that was not seen.
func ControllerManagerState(r cluster.Reader) (state cause.OwnerState, fact string) {
	lease, _ := cluster.Get[coordinationv1.Lease](r, cluster.Leases, metav1.NamespaceSystem, ControllerManager.Name)
	if lease == nil || lease.Spec.RenewTime == nil {
		return cause.OwnerUnknown, ""
	}
	if renewed, expired := leaseExpired(r.Clock(), lease); expired {
		return cause.OwnerLeaderless, "kube-controller-manager has no leader: its Lease was last renewed " + r.Clock().Relative(renewed)
	}
	return cause.OwnerRunning, "kube-controller-manager has a leader"
}
