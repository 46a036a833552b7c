package explain

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

func (drainExplainer) Kinds() []cluster.Kind {
	return []cluster.Kind{cluster.Nodes, cluster.Budgets, admissionPolicies}
}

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
	index := q.budgets()
	for _, object := range q.podsInScope() {
		pod := cluster.As[corev1.Pod](object)
		_, summary, _ := index.refusal(pod)
		if summary == "" || !drainEvicts(pod) {
			continue
		}
		for _, pdb := range index.governing(pod) {
			budget, _ := q.Object(cluster.Budgets, pdb.Namespace, pdb.Name)
			i := slices.IndexFunc(causes, func(cause Cause) bool { return cause.On.End() == budget.End() })
			if i < 0 {
				i, causes = len(causes), append(causes, Cause{On: budget, Summary: summary})
			}
			causes[i].Edges = append(causes[i].Edges, seen(object.End(), budget.End()))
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
