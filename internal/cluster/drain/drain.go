// Package drain says what blocks the drain of a node, or what would. Each drainer's own rules are in a file of its name.
package drain

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Options describes a drain.
type Options struct {
	// By is who drains. Empty means whoever is seen to be draining, or else kubectl.
	By Drainer
	// These are kubectl drain's flags of the same names. A Timeout of 0 is none.
	Force, DeleteEmptyDirData, IgnoreDaemonSets bool
	Timeout                                     time.Duration
}

// Drain is one node and its pods.
type Drain struct {
	Options
	Node *reports.Node
	// UnderWay is set once the node is cordoned or tainted for removal.
	UnderWay bool
	// Leaving holds the pods that the drain has to remove, and Coverage says whether those are all.
	Leaving  []Pod
	Coverage cluster.Coverage

	r       cluster.Reader
	drainer drainer
	pods    []Pod
}

// Pod is a pod in both its forms.
type Pod struct {
	*corev1.Pod
	Object cluster.Object
}

// Of reads a node and its pods.
func Of(r cluster.Reader, node string, options Options) *Drain {
	pods, coverage := r.List(cluster.PodsOn(node))
	d := OfPods(r, node, pods, options)
	d.Coverage = coverage
	return d
}

// OfPods is Of for some of a node's pods, which have been read in full.
func OfPods(r cluster.Reader, node string, pods []cluster.Object, options Options) *Drain {
	d := &Drain{Options: options, Node: reports.NodeOf(r, node), r: r}
	seen := values.Find(drainers(), func(candidate drainer) bool { return candidate.isDraining(d.nodeObject()) })
	d.By, d.UnderWay = cmp.Or(d.By, values.OrZero(seen).name, Kubectl), seen != nil
	d.drainer = *values.Find(drainers(), func(candidate drainer) bool { return candidate.name == d.By })
	d.pods = values.Map(pods, func(pod cluster.Object) Pod { return Pod{cluster.As[corev1.Pod](pod), pod} })
	d.Leaving = values.Filter(d.pods, func(pod Pod) bool { return d.drainer.removes(d, pod) && (!pod.Object.Deleting() || !d.SkipsWaiting()) })
	return d
}

// nodeObject is empty if the Node was not seen.
func (d *Drain) nodeObject() *corev1.Node { return cmp.Or(d.Node.Object, &corev1.Node{}) }

// SkipsWaiting reports whether the drainer leaves the pods that it has evicted, and their volumes, to an unreachable node.
func (d *Drain) SkipsWaiting() bool {
	return d.drainer.skipsUnreachable && d.Node.Ready.Status == corev1.ConditionUnknown
}

// KeepsVolume reports whether a PersistentVolume belongs to a pod for which the drain does not wait.
func (d *Drain) KeepsVolume(name string) bool {
	return slices.ContainsFunc(d.pods, func(pod Pod) bool {
		return !d.drainer.removes(d, pod) && slices.ContainsFunc(lifecycle.ClaimsOf(pod.Pod), func(claimName string) bool {
			claim, _ := cluster.Get[corev1.PersistentVolumeClaim](d.r, cluster.Claims, pod.Namespace, claimName)
			return claim != nil && claim.Spec.VolumeName == name
		})
	})
}

// Terminating lists the pods that the drain has evicted, and waits for.
func (d *Drain) Terminating() []cluster.Object {
	return values.Filter(values.Map(d.Leaving, func(pod Pod) cluster.Object { return pod.Object }), cluster.Object.Deleting)
}

func (d *Drain) toEvict() []Pod {
	return values.Filter(d.Leaving, func(pod Pod) bool { return !pod.Object.Deleting() })
}

// needKubelet lists the pods to evict that only a working node can remove. The API server drops a terminal one by itself.
func (d *Drain) needKubelet() []Pod {
	return values.Filter(d.Leaving, func(pod Pod) bool { return cluster.IsActive(pod.Pod) })
}

// Obstacles follows a drain in order: its start, each eviction, the teardown on the node, and the object's removal. It
// leaves the pods that are already Terminating to the graph.
func (d *Drain) Obstacles() []Obstacle {
	budgets, admission := d.Budgets(), d.admission()
	evictions := d.untilForced(slices.Concat(d.optOuts(), budgets, d.refusedEvictions(slices.Concat(budgets, admission))))
	return merge(slices.Concat(d.refusals(), evictions, d.faultyNode(), d.hazards(), d.longGrace(), d.csiDrivers(), admission, d.ownerlessFinalizers()))
}
