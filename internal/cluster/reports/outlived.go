package reports

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Outlived is a pod whose object is gone, while its containers still run or something else of it is left on its node.
type Outlived struct {
	// Pod has only its identity.
	Pod cluster.Object
	cause.Diagnosis
}

// claim is a statement that a pod has been outlived.
type claim struct {
	Statement
	pod  cluster.Ref
	node string
}

// OutlivedPods lists those of a namespace and a node, either of which may be empty for all.
func OutlivedPods(r cluster.Reader, namespace, node string) []Outlived {
	type key struct{ namespace, node string }
	return cluster.Memo(r, key{namespace, node}, func() []Outlived {
		// A report outranks an Event.
		claims := map[cluster.Ref]claim{}
		for _, c := range slices.Concat(eventClaims(r, namespace, node), reportClaims(r, node)[namespace]) {
			if c.objection(r.Clock()) == "" {
				claims[c.pod] = c
			}
		}
		var pods []Outlived
		for _, c := range claims {
			stored, _ := r.Get(cluster.Pods, c.pod.Namespace, c.pod.Name)
			if n := NodeOf(r, c.node); stored.Ref() != c.pod && !n.Gone && (c.medium != inReport || n.Report != nil) {
				pods = append(pods, c.diagnose(n))
			}
		}
		slices.SortFunc(pods, func(a, b Outlived) int {
			return cmp.Or(cmp.Compare(a.Pod.Namespace, b.Pod.Namespace), cmp.Compare(a.Pod.Name, b.Pod.Name), cmp.Compare(a.Pod.UID, b.Pod.UID))
		})
		return pods
	})
}

// MayRunIn reports whether something that has outlived a pod of the namespace may still run or write.
func MayRunIn(r cluster.Reader, namespace string) bool {
	return slices.ContainsFunc(OutlivedPods(r, namespace, ""), func(o Outlived) bool { return !o.ForceDelete.Reassures() })
}

// reportClaims lists the claims by namespace, and all of them under "".
func reportClaims(r cluster.Reader, node string) map[string][]claim {
	type key struct{ node string }
	return cluster.Memo(r, key{node}, func() map[string][]claim {
		claims := map[string][]claim{}
		all, _ := List(r, node)
		for _, report := range all {
			for _, f := range report.Status.Findings {
				if catalogue.Lookup(f.Reason).ObjectGone && f.Namespace != "" && f.Name != "" {
					c := claim{reportStatement(report, f), podRef(f.Namespace, f.Name, f.UID), report.Name}
					claims[""], claims[f.Namespace] = append(claims[""], c), append(claims[f.Namespace], c)
				}
			}
		}
		return claims
	})
}

func eventClaims(r cluster.Reader, namespace, node string) []claim {
	var claims []claim
	for pod, events := range agentEvents(r, namespace).byPod {
		warning := values.OrZero(values.Find(events, func(e *corev1.Event) bool {
			return e.Reason == string(api.ContainersOutlivePod) && fromAgentOn(nodeOf(e), e)
		}))
		if warning != nil && (node == "" || node == nodeOf(warning)) && !stoppedSince(NodeOf(r, nodeOf(warning)), pod, warning, events) {
			claims = append(claims, claim{eventStatement(warning), pod, nodeOf(warning)})
		}
	}
	return claims
}

// stoppedSince reports whether the containers of which an Event warns have stopped. The report says so by leaving the pod
// out. An Event says so only from the warning's own namespace, so that a tenant cannot close the one in kube-system.
func stoppedSince(n *Node, pod cluster.Ref, warning *corev1.Event, events []*corev1.Event) bool {
	if status := n.Status(); n.reported(pod) == nil && status.Omitted == 0 && status.ObservedAt.After(cluster.LastSeen(warning)) {
		return !n.clock.InFuture(status.ObservedAt)
	}
	closed := func(e *corev1.Event) bool {
		return slices.ContainsFunc(events, func(end *corev1.Event) bool {
			at := cluster.LastSeen(end)
			return end.Reason == api.ContainersStoppedReason && end.Namespace == e.Namespace && fromAgentOn(nodeOf(e), end) &&
				!at.Before(cluster.LastSeen(e)) && !n.clock.InFuture(at)
		})
	}
	return !slices.ContainsFunc(events, func(e *corev1.Event) bool { return e.Reason == warning.Reason && !closed(e) })
}

func (c claim) diagnose(n *Node) Outlived {
	pod := cluster.Object{Kind: cluster.Pods, Namespace: c.pod.Namespace, Name: c.pod.Name, UID: c.pod.UID}
	d := cause.Diagnosis{Status: "Deleted", Finding: api.Finding{Node: c.node, ForceDelete: api.Unknown, Since: c.finding.ObservedAt}}
	own := api.StepParams{catalogue.Namespace: pod.Namespace, catalogue.Pod: pod.Name, catalogue.UID: string(pod.UID), catalogue.Node: c.node}
	if n.stoppedReporting(c.Statement) {
		d.Since = cmp.Or(c.finding.Since, d.Since)
		d.Causes = []cause.Cause{{
			Reason: c.finding.Reason, Steps: []api.Step{catalogue.DescribeNode.Step(own)},
			Summary: "The pod's object is gone, and its node's agent has stopped reporting. " + c.describeLastKnown(n.clock),
		}}
		return Outlived{pod, d}
	}
	c.Apply(&d, pod, n.clock, own)
	if c.medium == inEvent {
		d.Evidence, d.Unseen = append(d.Evidence, "Only an Event says so, and the containers may have exited since"), n.reportGap(true)
	}
	unconfirmed := (n.MayBeUnreachable() && !n.AgentIsUp()) || (n.Refresh.Requested && !n.Refresh.Answered()) || n.ReadFailed()
	// Containers that still run are never clean.
	if d.ForceDelete.Reassures() && (d.Reason == api.ContainersOutlivePod || unconfirmed) {
		d.ForceDelete = api.Unknown
	}
	return Outlived{pod, d}
}
