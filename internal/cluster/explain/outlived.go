package explain

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

// outlived is a statement that a pod's object is gone, and that its containers still run or something else of it is left.
type outlived struct {
	pod  podIdentity
	node string
	statement
}

// outlivedStatements lists those that are in scope and not in doubt. A report outranks an Event.
func (q *Inquiry) outlivedStatements() []outlived {
	if q.Scope.Selector != nil {
		return nil // their labels went with the object
	}
	byPod := map[podIdentity]outlived{}
	for _, o := range slices.Concat(q.outlivedByEvent(), q.outlivedByReport()) {
		if o.doubt(q.Clock) == "" && q.Scope.CoversPlace(o.pod.namespace, o.pod.name, o.node) {
			byPod[o.pod] = o
		}
	}
	return slices.Collect(maps.Values(byPod))
}

func (q *Inquiry) outlivedByReport() []outlived {
	var all []outlived
	for _, report := range cluster.List[cluster.Report](q.Snapshot, cluster.Reports, "") {
		for _, f := range report.Status.Findings {
			if catalogue.Lookup(f.Reason).ObjectGone && f.Namespace != "" && f.Name != "" && q.report(report.Name) != nil {
				all = append(all, outlived{identityOf(f), report.Name, reportStatement(report, f)})
			}
		}
	}
	return all
}

func (q *Inquiry) outlivedByEvent() []outlived {
	var all []outlived
	for pod, events := range q.events() {
		event := values.Find(events, func(e *corev1.Event) bool {
			return e.Reason == string(api.ContainersOutlivePod) && fromAgentOn(nodeOf(e), e)
		})
		if event != nil && !q.over(pod, *event) {
			all = append(all, outlived{pod, nodeOf(*event), eventStatement(*event)})
		}
	}
	return all
}

// over reports whether the containers of which an Event warns have since stopped. The report says so by leaving the pod
// out. An Event says so only from the warning's own namespace, so that a tenant cannot close the one in kube-system.
func (q *Inquiry) over(pod podIdentity, warning *corev1.Event) bool {
	node, warned := nodeOf(warning), cluster.LastSeen(warning)
	status := values.OrZero(q.report(node)).Status
	if _, listed := q.reported(node, pod); !listed && status.Omitted == 0 && status.ObservedAt.After(warned) {
		return !q.Clock.InFuture(status.ObservedAt)
	}
	closed := func(e *corev1.Event) bool {
		return slices.ContainsFunc(q.events()[pod], func(end *corev1.Event) bool {
			at := cluster.LastSeen(end)
			return end.Reason == api.ContainersStoppedReason && end.Namespace == e.Namespace && fromAgentOn(nodeOf(e), end) &&
				!at.Before(cluster.LastSeen(e)) && !q.Clock.InFuture(at)
		})
	}
	return !slices.ContainsFunc(q.events()[pod], func(e *corev1.Event) bool { return e.Reason == warning.Reason && !closed(e) })
}

// nodeOf returns the node that an Event names, for want of a pod to check it against.
func nodeOf(event *corev1.Event) string {
	if event.InvolvedObject.Kind == "Node" {
		return event.InvolvedObject.Name
	}
	return event.ReportingInstance
}

// outlivedNeeds asks for the agents' statements, and then whether each pod is really gone and its node really there.
func (q *Inquiry) outlivedNeeds() []cluster.Query {
	queries := append(q.agentEventNeeds(), q.reportsQuery())
	for _, o := range q.outlivedStatements() {
		queries = append(queries, q.nodeNeeds(o.node)...)
		queries = append(queries, cluster.Query{Kind: cluster.Pods, Namespace: o.pod.namespace, Name: o.pod.name})
		queries = append(queries, q.replacementNeeds(o.predecessor())...)
	}
	return queries
}

// predecessor dates the delete by the agent's clock, which starts when the object goes, with a margin for a late agent.
func (o outlived) predecessor() predecessor {
	const margin = 30 * time.Second
	return predecessor{
		podIdentity: o.pod, node: o.node, workload: o.finding.Workload, claims: o.finding.Claims, deleted: o.finding.Since.Add(-margin),
	}
}

func (q *Inquiry) outlivedPods() []Result {
	var results []Result
	for _, o := range q.outlivedStatements() {
		if stored, exists := q.Object(cluster.Pods, o.pod.namespace, o.pod.name); (exists && stored.UID == o.pod.uid) || q.node(o.node).gone {
			continue
		}
		pod := cluster.Object{Kind: cluster.Pods, Namespace: o.pod.namespace, Name: o.pod.name, UID: o.pod.uid}
		r := Result{Status: "Deleted", Finding: api.Finding{
			Kind: api.KindPod, Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, Node: o.node, ForceDelete: api.Unknown,
			Since: o.finding.ObservedAt,
		}}
		own := api.StepParams{
			catalogue.Namespace: pod.Namespace, catalogue.Pod: pod.Name, catalogue.UID: string(pod.UID), catalogue.Node: o.node,
		}
		switch node := q.node(o.node); {
		case q.stoppedReporting(node, o.statement):
			r.Origin, r.Reason, r.Blocker, r.Since = api.OriginAPI, o.finding.Reason, o.finding.Blocker, cmp.Or(o.finding.Since, r.Since)
			r.Summary = "The pod's object is gone, and its node's agent has stopped reporting. " + q.lastKnown(o.statement)
			r.NextSteps = []api.Step{catalogue.DescribeNode.Step(own)}
		case o.medium == inReport:
			r.adoptReport(o.statement, own)
			// Containers that still run are never clean.
			unconfirmed := (node.mayBeSilent() && !q.agentIsUp(node)) || (q.Looks.Asked(o.node) && !q.Looks.Answered(o.node))
			if r.ForceDelete.Reassures() && (r.Reason == api.ContainersOutlivePod || unconfirmed) {
				r.ForceDelete = api.Unknown
			}
		default:
			r.adoptMessage(o.statement, q.Clock, own)
			r.Evidence = append(r.Evidence, r.grounds()...)
			r.Evidence = append(r.Evidence, "Only an Event says so, and the containers may have ended since")
			r.Unseen = q.reportGap(o.node, true)
		}
		r.Replacement = q.replacement(o.predecessor())
		r.Causes = r.reportedCause(pod.End())
		r.clean()
		results = append(results, r)
	}
	return results
}
