// Package fleet says which nodes have a working agent, and why the others have none.
package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/values"
)

// installation is how the agents are installed.
type installation struct {
	sets []*appsv1.DaemonSet
	// pods holds each node's newest agent pod.
	pods map[string]agentPod
	// known is set when the DaemonSets and their pods were all seen, so that a node without a pod has none.
	known bool
	gaps  []cluster.Gap
}

type agentPod struct {
	*corev1.Pod
	set *appsv1.DaemonSet
}

// agentContainer recognises an agent by what it runs, since the chart lets every name and label be changed.
func agentContainer(set *appsv1.DaemonSet) *corev1.Container {
	return values.Find(set.Spec.Template.Spec.Containers, func(c corev1.Container) bool {
		line := slices.Concat(c.Command, c.Args)
		return len(line) > 1 && path.Base(line[0]) == "pastgrace" && line[1] == "agent"
	})
}

func installed(r cluster.Reader) installation {
	type key struct{}
	return cluster.Memo(r, key{}, func() installation {
		found := installation{pods: map[string]agentPod{}, known: true}
		list := func(query cluster.Query) []cluster.Object {
			objects, coverage := r.List(query)
			if found.known = found.known && coverage.Presumed(); coverage.Err != nil {
				found.gaps = append(found.gaps, cluster.Gap{Query: query, Coverage: coverage})
			}
			return objects
		}
		daemonSets := cluster.AllAs[appsv1.DaemonSet](list(cluster.Query{Kind: cluster.DaemonSets}))
		found.sets = values.Filter(daemonSets, func(set *appsv1.DaemonSet) bool { return agentContainer(set) != nil })
		for _, set := range found.sets {
			query := cluster.Query{Kind: cluster.Pods, Namespace: set.Namespace, Labels: metav1.FormatLabelSelector(set.Spec.Selector)}
			for _, pod := range cluster.AllAs[corev1.Pod](list(query)) {
				node := cmp.Or(pod.Spec.NodeName, pinnedTo(pod))
				other, taken := found.pods[node]
				if metav1.IsControlledBy(pod, set) && (!taken || other.CreationTimestamp.Before(&pod.CreationTimestamp)) {
					found.pods[node] = agentPod{pod, set}
				}
			}
		}
		return found
	})
}

// pinnedTo returns the node to which the DaemonSet controller has pinned a pod that is not scheduled yet.
func pinnedTo(pod *corev1.Pod) string {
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

// Survey reads every node's agent, with requests that do not grow with their number. It fails if the nodes cannot be
// listed. Its gaps are why an agent without a fault may still have one.
func Survey(r cluster.Reader, nodes labels.Selector) (agents []Agent, gaps []cluster.Gap, _ error) {
	objects, coverage := r.List(cluster.Query{Kind: cluster.Nodes, Labels: nodes.String()})
	if _, reported := reports.List(r, ""); reported.Err != nil {
		gaps = append(gaps, cluster.Gap{Query: cluster.Query{Kind: cluster.Reports}, Coverage: reported})
	}
	if gaps = append(gaps, installed(r).gaps...); coverage.Err != nil {
		return nil, gaps, fmt.Errorf("cannot list nodes: %w", coverage.Err)
	}
	return values.Map(objects, func(node cluster.Object) Agent { return AgentOn(r, reports.NodeWithoutLease(r, node.Name)) }), gaps, nil
}

// WithReports keeps the nodes that have a NodeReport, through which their agent can be asked.
func WithReports(r cluster.Reader, nodes []string) []string {
	return values.Filter(nodes, func(node string) bool { return reports.NodeOf(r, node).Report != nil })
}

// Refresh is how the request for a new scan went on one node.
type Refresh struct {
	Node     string `json:"node"`
	Answered bool   `json:"answered"`
	// Probe is set if a probe was run in place of the agent, and StoppedBy says what kept that from answering.
	Probe     bool              `json:"probe,omitempty"`
	StoppedBy cluster.ProbeStop `json:"stoppedBy,omitempty"`
	// Why says why there is no answer.
	Why string `json:"why,omitempty"`
	// Reason is set if the agent is at fault.
	Reason Reason `json:"-"`
}

// RefreshOf explains a node's refresh.
func RefreshOf(r cluster.Reader, node string) Refresh {
	asked := r.Refreshes()[node]
	refresh := Refresh{Node: node, Answered: asked.Answered(), Probe: asked.ByProbe, StoppedBy: asked.ProbeFailure().StoppedBy}
	if asked.Err != nil {
		refresh.Why = asked.Err.Error()
	}
	if !asked.AgentFailed() {
		return refresh
	}
	if outage := AgentOn(r, reports.NodeOf(r, node)).Outage(); outage != nil {
		refresh.Why, refresh.Reason = refresh.Why+". "+outage.Summary, outage.Reason
	}
	return refresh
}

// Refreshes explains every refresh that was requested.
func Refreshes(r cluster.Reader) []Refresh {
	return values.Map(slices.Sorted(maps.Keys(r.Refreshes())), func(node string) Refresh { return RefreshOf(r, node) })
}

// BlindSpots lists the nodes for which "nothing is stuck" says less than it seems to.
type BlindSpots struct {
	NotReady     []string `json:"notReady,omitempty"`
	WithoutAgent []string `json:"withoutAgent,omitempty"`
	// Unconfirmed lists the nodes for which it is not known whether they have an agent.
	Unconfirmed []string `json:"agentUnconfirmed,omitempty"`
}

// IsZero reports whether every node is Ready and has a working agent.
func (b BlindSpots) IsZero() bool { return len(b.NotReady)+len(b.WithoutAgent)+len(b.Unconfirmed) == 0 }

// BlindSpotsAmong examines the named nodes.
func BlindSpotsAmong(r cluster.Reader, nodes []string) (spots BlindSpots) {
	for _, name := range nodes {
		agent := AgentOn(r, reports.NodeWithoutLease(r, name))
		if agent.Node.Seen() && agent.Node.Ready.Status != corev1.ConditionTrue {
			spots.NotReady = append(spots.NotReady, name)
		}
		if agent.Outage() != nil {
			spots.WithoutAgent = append(spots.WithoutAgent, name)
		} else if agent.unconfirmed() {
			spots.Unconfirmed = append(spots.Unconfirmed, name)
		}
	}
	return spots
}
