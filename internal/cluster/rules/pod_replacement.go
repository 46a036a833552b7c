package rules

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
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// predecessor is a pod that is being deleted or is gone, and that another may replace.
type predecessor struct {
	cluster.Object
	// pod is nil once the object is gone.
	pod      *corev1.Pod
	node     string
	workload api.Workload
	claims   []string
	deleted  time.Time
}

func predecessorOf(object cluster.Object) predecessor {
	pod := cluster.As[corev1.Pod](object)
	return predecessor{object, pod, pod.Spec.NodeName, lifecycle.WorkloadOf(&pod.ObjectMeta), lifecycle.ClaimsOf(pod), cluster.DeleteRequested(pod)}
}

// replacement says whether another pod waits for this one or already runs. It is zero where neither is known. It looks for
// one of another name only among the pods with claims, where a replacement can be blocked or be a second writer.
func replacement(r cluster.Reader, p predecessor) api.Replacement {
	var peers []*corev1.Pod
	if len(p.claims) > 0 && p.replacedUnderAnotherName() {
		peers, _ = cluster.List[corev1.Pod](r, cluster.Query{Kind: cluster.Pods, Namespace: p.Namespace, By: cluster.PodsByClaim, Key: p.claims[0]})
	}
	return p.replacementAmong(r, peers)
}

// SearchReplacement also looks among the pods with the same labels. That takes a list for each workload, so it is for
// a pod that was asked about by name.
func SearchReplacement(r cluster.Reader, object cluster.Object) api.Replacement {
	p, shared := predecessorOf(object), maps.Clone(object.Labels)
	delete(shared, appsv1.DefaultDeploymentUniqueLabelKey)
	var peers []*corev1.Pod
	if len(shared) > 0 && p.replacedUnderAnotherName() {
		peers, _ = cluster.List[corev1.Pod](r, cluster.Query{Kind: cluster.Pods, Namespace: p.Namespace, Labels: labels.Set(shared).String()})
	}
	return p.replacementAmong(r, peers)
}

func (p predecessor) replacedUnderAnotherName() bool {
	return p.workload.Name != "" && !slices.Contains([]api.Kind{"StatefulSet", "DaemonSet", "Node"}, p.workload.Kind)
}

// successor returns the pod that has taken the name or else, of the workload's pods, the new one that is closest in time
// to the delete. A rollout's surge comes before the delete, from a newer ReplicaSet.
func (p predecessor) successor(r cluster.Reader, peers []*corev1.Pod) *corev1.Pod {
	if namesake, _ := cluster.Get[corev1.Pod](r, cluster.Pods, p.Namespace, p.Name); namesake != nil && namesake.UID != p.UID && cluster.IsActive(namesake) {
		return namesake
	}
	candidates := values.Filter(peers, func(peer *corev1.Pod) bool {
		if !cluster.IsActive(peer) || lifecycle.WorkloadOf(&peer.ObjectMeta) != p.workload {
			return false
		}
		surged := p.pod != nil && peer.CreationTimestamp.After(p.pod.CreationTimestamp.Time) && metav1.GetControllerOfNoCopy(peer).UID != p.Controller().UID
		return surged || lifecycle.SinceDelete(peer.CreationTimestamp.Time, p.deleted)
	})
	if len(candidates) == 0 {
		return nil
	}
	return slices.MinFunc(candidates, func(a, b *corev1.Pod) int {
		return cmp.Compare(a.CreationTimestamp.Sub(p.deleted).Abs(), b.CreationTimestamp.Sub(p.deleted).Abs())
	})
}

func (p predecessor) replacementAmong(r cluster.Reader, peers []*corev1.Pod) api.Replacement {
	next := p.successor(r, peers)
	if next == nil {
		if summary := p.controllerWaits(r); summary != "" {
			return api.Replacement{State: api.ReplacementWaiting, Summary: summary}
		}
		return api.Replacement{}
	}
	found := api.Replacement{Pod: next.Name, Node: next.Spec.NodeName}
	shared := values.Filter(lifecycle.ClaimsOf(next), func(claim string) bool { return slices.Contains(p.claims, claim) })
	if next.Status.Phase == corev1.PodRunning {
		found.State, found.Summary = api.ReplacementRunning, fmt.Sprintf("A new pod %s already runs on node %s", next.Name, next.Spec.NodeName)
		if len(shared) > 0 {
			found.Summary += ", with the same claim " + strings.Join(shared, ", ")
		}
		return found
	}
	for _, name := range shared {
		claim, _ := cluster.Get[corev1.PersistentVolumeClaim](r, cluster.Claims, p.Namespace, name)
		modes, elsewhere := values.OrZero(claim).Status.AccessModes, next.Spec.NodeName != "" && next.Spec.NodeName != p.node
		if p.pod != nil && len(modes) == 1 && (modes[0] == corev1.ReadWriteOncePod || (modes[0] == corev1.ReadWriteOnce && elsewhere)) {
			found.State, found.Summary = api.ReplacementWaiting, fmt.Sprintf("Pod %s is Pending, and needs this pod's %s claim %s", next.Name, modes[0], name)
			return found
		}
	}
	return api.Replacement{}
}

// controllerWaits says why the pod's controller creates no replacement yet, although it wants one.
func (p predecessor) controllerWaits(r cluster.Reader) string {
	kinds := []cluster.Kind{cluster.StatefulSets, cluster.DaemonSets, cluster.Deployments, cluster.Jobs}
	kind := values.Find(kinds, func(kind cluster.Kind) bool { return kind.Kind == string(p.workload.Kind) })
	if p.pod == nil || kind == nil {
		return ""
	}
	object, _ := r.Get(*kind, p.Namespace, p.workload.Name)
	if object.Deleting() {
		return ""
	}
	switch w := object.Typed.(type) {
	case *appsv1.StatefulSet:
		ordinal, err := strconv.Atoi(strings.TrimPrefix(p.Name, w.Name+"-"))
		if ordinal -= int(values.OrZero(w.Spec.Ordinals).Start); err == nil && ordinal >= 0 && ordinal < int(ptr.Deref(w.Spec.Replicas, 1)) {
			return fmt.Sprintf("StatefulSet %s cannot create the next %s until this one is gone", w.Name, p.Name)
		}
	case *appsv1.DaemonSet:
		surge := values.OrZero(w.Spec.UpdateStrategy.RollingUpdate).MaxSurge
		if node := reports.NodeOf(r, p.node).Object; node != nil && (surge == nil || strings.TrimSuffix(surge.String(), "%") == "0") {
			if runs, _ := cluster.DaemonRunsOn(w, node); runs {
				return fmt.Sprintf("DaemonSet %s starts no new pod on node %s until this one is gone", w.Name, p.node)
			}
		}
	case *appsv1.Deployment:
		// This mirrors oldPodsRunning, which does not count a pod that has finished.
		rolling := ptr.Deref(w.Spec.Replicas, 1) > 0 && w.Status.Replicas == 0
		if w.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType && rolling && !cluster.IsTerminal(p.pod) {
			return fmt.Sprintf("Deployment %s has the strategy Recreate, and starts no new pod until this one has finished", w.Name)
		}
	case *batchv1.Job:
		wanted := len(w.Status.Conditions) == 0 && !ptr.Deref(w.Spec.Suspend, false)
		if values.OrZero(w.Spec.PodReplacementPolicy) == batchv1.Failed && wanted && !cluster.IsTerminal(p.pod) {
			return fmt.Sprintf("Job %s has the podReplacementPolicy Failed, and starts no new pod until this one has finished", w.Name)
		}
	}
	return ""
}
