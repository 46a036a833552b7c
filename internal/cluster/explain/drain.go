package explain

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

// The Status of a drain's result. It is empty where the Node could not be read.
const (
	Cordoned    = "SchedulingDisabled"
	Schedulable = "Schedulable"
)

// drainExplainer says what, besides terminating pods, can make a node's drain hang. Each cause is On a disruption
// budget, with an edge from each pod that it keeps from being evicted.
type drainExplainer struct{}

func (drainExplainer) Kinds() []cluster.Kind { return []cluster.Kind{cluster.Nodes, cluster.Budgets} }

func (drainExplainer) Needs(q *Inquiry, node cluster.Object) []cluster.Query {
	queries := q.nodeNeeds(node.Name)
	if q.node(node.Name).cordoned() {
		queries = append(queries, cluster.Query{Kind: cluster.Budgets, Namespace: q.Scope.Namespace})
	}
	return queries
}

func (drainExplainer) WaitsOn(q *Inquiry, node cluster.Object) []Cause {
	if !q.node(node.Name).cordoned() {
		return nil
	}
	var causes []Cause
	pods := q.podsInScope()
	for _, budget := range q.Objects(cluster.Budgets, q.Scope.Namespace) {
		cause := Cause{On: budget, Summary: "Disruption budget " + budget.Namespace + "/" + budget.Name + " allows no eviction"}
		whole := cluster.As[policyv1.PodDisruptionBudget](budget)
		for _, object := range pods {
			if pod := cluster.As[corev1.Pod](object); whole != nil && drainEvicts(pod) && refusesEviction(whole, pod) {
				cause.Edges = append(cause.Edges, seen(object.End(), budget.End()))
			}
		}
		if len(cause.Edges) > 0 {
			causes = append(causes, cause)
		}
	}
	return causes
}

func (drainExplainer) finish(q *Inquiry, object cluster.Object, r *Result) {
	switch node := q.node(object.Name); {
	case node.cordoned():
		r.Status = Cordoned
	case node.object != nil:
		r.Status = Schedulable
	}
}

func (n node) cordoned() bool { return n.object != nil && n.object.Spec.Unschedulable }

// drainEvicts is false for the pods that kubectl drain leaves on the node, by its mirrorPodFilter and daemonSetFilter.
func drainEvicts(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	return !mirror && (owner == nil || owner.Kind != "DaemonSet")
}

// refusesEviction mirrors EvictionREST.Create in the API server.
func refusesEviction(pdb *policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	exempt := pod.DeletionTimestamp != nil || terminal(pod) || pod.Status.Phase == corev1.PodPending
	if exempt || pdb.Status.DisruptionsAllowed > 0 || pdb.Namespace != pod.Namespace || !selectorMatches(pdb.Spec.Selector, pod.Labels) {
		return false
	}
	if cluster.PodCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue {
		return true
	}
	if ptr.Deref(pdb.Spec.UnhealthyPodEvictionPolicy, policyv1.IfHealthyBudget) == policyv1.AlwaysAllow {
		return false
	}
	return pdb.Status.DesiredHealthy == 0 || pdb.Status.CurrentHealthy < pdb.Status.DesiredHealthy
}
