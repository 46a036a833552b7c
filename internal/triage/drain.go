package triage

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/pastgrace/pastgrace/internal/text"
)

// Drain is what, besides terminating pods, can make a node's drain hang.
type Drain struct {
	Node string `json:"node"`
	// Cordoned is nil where the Node could not be read.
	Cordoned *bool    `json:"cordoned,omitempty"`
	Budgets  []Budget `json:"disruptionBudgets,omitempty"`
}

// Budget is a disruption budget that lets none of Pods be evicted.
type Budget struct {
	Namespace      string   `json:"namespace"`
	Name           string   `json:"name"`
	CurrentHealthy int32    `json:"currentHealthy"`
	DesiredHealthy int32    `json:"desiredHealthy"`
	Pods           []string `json:"pods"`
}

// Cordoned reports whether the node was seen to be unschedulable.
func (n Node) Cordoned() bool { return n.Object != nil && n.Object.Spec.Unschedulable }

func (j judge) drain() *Drain {
	if j.scope.Node == "" {
		return nil
	}
	node, drain := j.Nodes[j.scope.Node], &Drain{Node: text.Clean(j.scope.Node)}
	if node.Object != nil {
		drain.Cordoned = new(node.Cordoned())
	}
	if !node.Cordoned() {
		return drain
	}
	for _, pdb := range j.Budgets {
		budget := Budget{
			Namespace: text.Clean(pdb.Namespace), Name: text.Clean(pdb.Name),
			CurrentHealthy: pdb.Status.CurrentHealthy, DesiredHealthy: pdb.Status.DesiredHealthy,
		}
		for _, pod := range j.Pods {
			if drainEvicts(pod) && refusesEviction(pdb, pod) {
				budget.Pods = append(budget.Pods, text.Clean(pod.Name))
			}
		}
		if len(budget.Pods) > 0 {
			slices.Sort(budget.Pods)
			drain.Budgets = append(drain.Budgets, budget)
		}
	}
	slices.SortFunc(drain.Budgets, func(a, b Budget) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return drain
}

// drainEvicts is false for the pods that kubectl drain leaves on the node.
func drainEvicts(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	return !mirror && (owner == nil || owner.Kind != "DaemonSet")
}

// refusesEviction follows the API server's rules for the eviction subresource.
func refusesEviction(pdb *policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	exempt := pod.DeletionTimestamp != nil || terminal(pod) || pod.Status.Phase == corev1.PodPending
	if exempt || pdb.Status.DisruptionsAllowed > 0 || pdb.Namespace != pod.Namespace || !selectorMatches(pdb.Spec.Selector, pod.Labels) {
		return false
	}
	if podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue {
		return true
	}
	if ptr.Deref(pdb.Spec.UnhealthyPodEvictionPolicy, policyv1.IfHealthyBudget) == policyv1.AlwaysAllow {
		return false
	}
	return pdb.Status.DesiredHealthy == 0 || pdb.Status.CurrentHealthy < pdb.Status.DesiredHealthy
}
