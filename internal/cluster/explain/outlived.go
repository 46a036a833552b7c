package explain

import (
	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

// outlived is a statement that a pod's object is gone and its containers still run.
type outlived struct {
	pod  podIdentity
	node string
	statement
}

// outlivedStatements lists those that are in scope and not in doubt.
func (q *Inquiry) outlivedStatements() []outlived {
	if q.Scope.Selector != nil {
		return nil // their labels went with the object
	}
	var all []outlived
	for pod, events := range q.events() {
		event := values.Find(events, func(e *corev1.Event) bool {
			return e.Reason == string(api.ContainersOutlivePod) && fromAgentOn(nodeOf(e), e)
		})
		if event != nil {
			all = append(all, outlived{pod, nodeOf(*event), eventStatement(*event)})
		}
	}
	return values.Filter(all, func(o outlived) bool {
		return o.doubt(q.Clock) == "" && q.Scope.CoversPlace(o.pod.namespace, o.pod.name, o.node)
	})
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
	queries := q.agentEventNeeds()
	for _, o := range q.outlivedStatements() {
		queries = append(queries, nodeQuery(o.node), cluster.Query{Kind: cluster.Pods, Namespace: o.pod.namespace, Name: o.pod.name})
	}
	return queries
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
		}}
		own := api.StepParams{catalogue.Namespace: pod.Namespace, catalogue.Pod: pod.Name, catalogue.UID: string(pod.UID), catalogue.Node: o.node}
		r.adoptMessage(o.statement, q.Clock, own)
		r.Evidence = append(r.Evidence, r.grounds()...)
		r.Evidence = append(r.Evidence, "An Event cannot be withdrawn, so the containers may have ended since")
		r.Causes = r.reportedCause(pod.End())
		r.clean()
		results = append(results, r)
	}
	return results
}
