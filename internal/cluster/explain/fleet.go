package explain

import (
	"cmp"
	"path"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedulingv1 "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

// fleet is how the agents are installed.
type fleet struct {
	sets []*appsv1.DaemonSet
	// pods holds each node's newest agent pod.
	pods map[string]agentPod
	// known is set when the DaemonSets and their pods were all seen, so that a node without a pod has none.
	known bool
}

type agentPod struct {
	*corev1.Pod
	set *appsv1.DaemonSet
}

var (
	allNodesQuery   = cluster.Query{Kind: cluster.Nodes}
	daemonSetsQuery = cluster.Query{Kind: cluster.DaemonSets}
)

// agentContainer knows an agent by what it runs, since the chart lets every name and label be changed.
func agentContainer(set *appsv1.DaemonSet) *corev1.Container {
	return values.Find(set.Spec.Template.Spec.Containers, func(c corev1.Container) bool {
		line := slices.Concat(c.Command, c.Args)
		return len(line) > 1 && path.Base(line[0]) == "pastgrace" && line[1] == "agent"
	})
}

func agentPodsQuery(set *appsv1.DaemonSet) cluster.Query {
	return cluster.Query{Kind: cluster.Pods, Namespace: set.Namespace, Labels: metav1.FormatLabelSelector(set.Spec.Selector)}
}

func (q *Inquiry) fleetNeeds() []cluster.Query {
	queries := []cluster.Query{q.reportsQuery(), daemonSetsQuery}
	for _, set := range q.fleet().sets {
		queries = append(queries, agentPodsQuery(set))
	}
	return queries
}

// listed reports whether an object that a list lacks does not exist. Whoever saved some of a kind is taken to have saved all.
func (q *Inquiry) listed(query cluster.Query) bool {
	outcome := q.Outcome(query)
	return outcome == cluster.Seen || (outcome == cluster.NotSaved && len(q.Objects(query.Kind, query.Namespace)) > 0)
}

func (q *Inquiry) findFleet() fleet {
	f := fleet{pods: map[string]agentPod{}, known: q.listed(daemonSetsQuery)}
	for _, set := range cluster.List[appsv1.DaemonSet](q.Snapshot, cluster.DaemonSets, "") {
		if agentContainer(set) == nil {
			continue
		}
		f.sets, f.known = append(f.sets, set), f.known && q.listed(agentPodsQuery(set))
		for _, pod := range cluster.List[corev1.Pod](q.Snapshot, cluster.Pods, set.Namespace) {
			node := cmp.Or(pod.Spec.NodeName, boundFor(pod))
			other, taken := f.pods[node]
			if metav1.IsControlledBy(pod, set) && (!taken || other.CreationTimestamp.Before(&pod.CreationTimestamp)) {
				f.pods[node] = agentPod{pod, set}
			}
		}
	}
	return f
}

// boundFor returns the node to which the DaemonSet controller has pinned a pod that is not scheduled yet.
func boundFor(pod *corev1.Pod) string {
	required := values.OrZero(values.OrZero(pod.Spec.Affinity).NodeAffinity).RequiredDuringSchedulingIgnoredDuringExecution
	for _, term := range values.OrZero(required).NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Key == metav1.ObjectNameField && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}

// toleratedByDaemons are the taints that AddOrUpdateDaemonPodTolerations lets every DaemonSet's pod tolerate.
var toleratedByDaemons = []string{
	corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable,
}

// exclusion words why a DaemonSet puts no pod on a node, and is empty if it does. It mirrors NodeShouldRunDaemonPod.
func exclusion(set *appsv1.DaemonSet, node *corev1.Node) string {
	spec := set.Spec.Template.Spec
	if fits, _ := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: spec}).Match(node); !fits {
		return "its nodeSelector or affinity leaves the node out"
	}
	taint, found := schedulingv1.FindMatchingUntoleratedTaint(klog.Logger{}, node.Spec.Taints, spec.Tolerations, func(t *corev1.Taint) bool {
		return t.Effect != corev1.TaintEffectPreferNoSchedule && !slices.Contains(toleratedByDaemons, t.Key)
	}, true)
	if found {
		return "it does not tolerate the taint " + taint.ToString()
	}
	return ""
}
