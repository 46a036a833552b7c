package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// predecessor is a pod that is on its way out, and that another may replace.
type predecessor struct {
	podIdentity
	node     string
	workload api.Workload
	claims   []string
	deleted  time.Time
	// pod is nil once the object is gone.
	pod *corev1.Pod
}

func (c podCase) predecessor() predecessor {
	return predecessor{c.identity(), c.node.name, lifecycle.WorkloadOf(&c.pod.ObjectMeta), lifecycle.ClaimsOf(c.pod), c.requested(), c.pod}
}

// replacementMatters spares the requests for the many pods of a rollout that end in good time.
func (c podCase) replacementMatters() bool {
	_, reported := c.reported(c.node.name, c.identity())
	return reported || c.overdue(c.object.Deadline) || c.Scope.View == cluster.PodView
}

// workloadIn names a workload across namespaces.
type workloadIn struct {
	namespace string
	api.Workload
}

// indexPeers lists each workload's pods that are neither ending nor ended.
func (q *Inquiry) indexPeers() map[workloadIn][]*corev1.Pod {
	peers := map[workloadIn][]*corev1.Pod{}
	for _, pod := range cluster.List[corev1.Pod](q.Snapshot, cluster.Pods, "") {
		if key := (workloadIn{pod.Namespace, lifecycle.WorkloadOf(&pod.ObjectMeta)}); key.Name != "" && alive(pod) {
			peers[key] = append(peers[key], pod)
		}
	}
	return peers
}

func alive(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !terminal(pod) }

// waitingControllers are those that can hold back a replacement until the old pod is gone.
var waitingControllers = []cluster.Kind{cluster.StatefulSets, cluster.DaemonSets, cluster.Deployments, cluster.Jobs}

// peersQuery finds a replacement that has another name. A list costs as much as the first scan, so an overview asks
// only for the sake of pods with claims, where a replacement can be held up or be a second writer.
func (q *Inquiry) peersQuery(p predecessor) (cluster.Query, bool) {
	query := cluster.Query{Kind: cluster.Pods, Namespace: p.namespace, Keep: cluster.WithClaims}
	switch {
	case p.workload.Name == "", p.workload.Kind == "StatefulSet", p.workload.Kind == "DaemonSet", p.workload.Kind == "Node":
		return query, false
	case len(p.claims) > 0:
		return query, true
	case p.pod == nil:
		return query, false
	}
	shared := maps.Clone(p.pod.Labels)
	delete(shared, appsv1.DefaultDeploymentUniqueLabelKey)
	query.Labels, query.Keep = labels.Set(shared).String(), cluster.Everything
	return query, q.Scope.View == cluster.PodView && len(shared) > 0
}

func (q *Inquiry) replacementNeeds(p predecessor) []cluster.Query {
	var queries []cluster.Query
	if query, wanted := q.peersQuery(p); wanted {
		queries = append(queries, query)
	}
	for _, kind := range waitingControllers {
		if p.pod != nil && kind.Kind == string(p.workload.Kind) {
			queries = append(queries, cluster.Query{Kind: kind, Namespace: p.namespace, Name: p.workload.Name})
		}
	}
	if next := q.successor(p); next != nil && next.Status.Phase == corev1.PodPending {
		for _, claim := range p.sharedClaims(next) {
			queries = append(queries, cluster.Query{Kind: cluster.Claims, Namespace: p.namespace, Name: claim})
		}
	}
	return queries
}

func (p predecessor) sharedClaims(other *corev1.Pod) []string {
	return values.Filter(lifecycle.ClaimsOf(other), func(claim string) bool { return slices.Contains(p.claims, claim) })
}

// successor returns the pod that has taken the name or else, of the workload's pods, the new one that is closest in
// time to the delete. A rollout's surge comes before the delete, from a newer ReplicaSet.
func (q *Inquiry) successor(p predecessor) *corev1.Pod {
	namesake := cluster.Get[corev1.Pod](q.Snapshot, cluster.Pods, p.namespace, p.name)
	if namesake != nil && namesake.UID != p.uid && alive(namesake) {
		return namesake
	}
	if _, wanted := q.peersQuery(p); !wanted {
		return nil
	}
	candidates := values.Filter(q.peers()[workloadIn{p.namespace, p.workload}], func(peer *corev1.Pod) bool {
		surged := p.pod != nil && peer.CreationTimestamp.After(p.pod.CreationTimestamp.Time) &&
			metav1.GetControllerOfNoCopy(peer).UID != metav1.GetControllerOfNoCopy(p.pod).UID
		return surged || lifecycle.SinceDelete(peer.CreationTimestamp.Time, p.deleted)
	})
	if len(candidates) == 0 {
		return nil
	}
	return slices.MinFunc(candidates, func(a, b *corev1.Pod) int {
		return cmp.Compare(a.CreationTimestamp.Sub(p.deleted).Abs(), b.CreationTimestamp.Sub(p.deleted).Abs())
	})
}

// replacement says whether another pod waits for this one or already runs. It is zero where neither is known.
func (q *Inquiry) replacement(p predecessor) api.Replacement {
	next := q.successor(p)
	if next == nil {
		if summary := q.controllerWaits(p); summary != "" {
			return api.Replacement{State: api.ReplacementWaiting, Summary: summary}
		}
		return api.Replacement{}
	}
	r, shared := api.Replacement{Pod: next.Name, Node: next.Spec.NodeName}, p.sharedClaims(next)
	if next.Status.Phase == corev1.PodRunning {
		r.State, r.Summary = api.ReplacementRunning, fmt.Sprintf("A new pod %s already runs on node %s", next.Name, next.Spec.NodeName)
		if len(shared) > 0 {
			r.Summary += ", with the same claim " + strings.Join(shared, ", ")
		}
		return r
	}
	for _, claim := range shared {
		if mode := q.exclusiveMode(p, next, claim); mode != "" {
			r.State, r.Summary = api.ReplacementWaiting, fmt.Sprintf("Pod %s is Pending, and needs this pod's %s claim %s", next.Name, mode, claim)
			return r
		}
	}
	return api.Replacement{}
}

// exclusiveMode returns the access mode by which a claim is closed to the next pod while the old one has it, if any.
func (q *Inquiry) exclusiveMode(p predecessor, next *corev1.Pod, claim string) corev1.PersistentVolumeAccessMode {
	modes := values.OrZero(cluster.Get[corev1.PersistentVolumeClaim](q.Snapshot, cluster.Claims, p.namespace, claim)).Status.AccessModes
	if len(modes) != 1 || p.pod == nil {
		return ""
	}
	elsewhere := next.Spec.NodeName != "" && next.Spec.NodeName != p.node
	if modes[0] == corev1.ReadWriteOncePod || (modes[0] == corev1.ReadWriteOnce && elsewhere) {
		return modes[0]
	}
	return ""
}

// controllerWaits words why the pod's controller creates no replacement yet, although it wants one.
func (q *Inquiry) controllerWaits(p predecessor) string {
	kind := values.Find(waitingControllers, func(kind cluster.Kind) bool { return kind.Kind == string(p.workload.Kind) })
	if p.pod == nil || kind == nil {
		return ""
	}
	object, _ := q.Object(*kind, p.namespace, p.workload.Name)
	if object.Deleting() {
		return ""
	}
	switch owner := object.Whole.(type) {
	case *appsv1.StatefulSet:
		ordinal, err := strconv.Atoi(strings.TrimPrefix(p.name, owner.Name+"-"))
		ordinal -= int(values.OrZero(owner.Spec.Ordinals).Start)
		if err == nil && ordinal >= 0 && ordinal < int(ptr.Deref(owner.Spec.Replicas, 1)) {
			return fmt.Sprintf("StatefulSet %s cannot create the next %s until this one is gone", owner.Name, p.name)
		}
	case *appsv1.DaemonSet:
		if node := q.node(p.node).object; node != nil && exclusion(owner, node) == "" && !surges(owner) {
			return fmt.Sprintf("DaemonSet %s starts no new pod on node %s until this one is gone", owner.Name, p.node)
		}
	case *appsv1.Deployment:
		// This mirrors oldPodsRunning, which does not count a pod that has ended.
		rolling := ptr.Deref(owner.Spec.Replicas, 1) > 0 && owner.Status.Replicas == 0
		if owner.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType && rolling && !terminal(p.pod) {
			return fmt.Sprintf("Deployment %s has the strategy Recreate, and starts no new pod until this one has ended", owner.Name)
		}
	case *batchv1.Job:
		wanted := len(owner.Status.Conditions) == 0 && !ptr.Deref(owner.Spec.Suspend, false)
		if values.OrZero(owner.Spec.PodReplacementPolicy) == batchv1.Failed && wanted && !terminal(p.pod) {
			return fmt.Sprintf("Job %s has the podReplacementPolicy Failed, and starts no new pod until this one has ended", owner.Name)
		}
	}
	return ""
}

func surges(set *appsv1.DaemonSet) bool {
	surge := values.OrZero(set.Spec.UpdateStrategy.RollingUpdate).MaxSurge
	return surge != nil && strings.TrimSuffix(surge.String(), "%") != "0"
}
