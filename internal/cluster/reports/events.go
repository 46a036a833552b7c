package reports

import (
	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
)

func agentEventsQuery(namespace string) cluster.Query {
	return cluster.EventsWith(namespace, "reportingComponent", api.EventController)
}

// eventIndex holds the Events that claim to come from agents, newest first, by the pod that they are about.
type eventIndex struct {
	byPod   map[cluster.Ref][]*corev1.Event
	errored bool
}

// agentEvents reads those about a namespace's pods. They are in that namespace or, if they could not be written there,
// on the Node.
func agentEvents(r cluster.Reader, namespace string) eventIndex {
	type key struct{ namespace string }
	return cluster.Memo(r, key{namespace}, func() eventIndex {
		events, coverage := cluster.List[corev1.Event](r, agentEventsQuery(namespace))
		index := eventIndex{map[cluster.Ref][]*corev1.Event{}, coverage.Errored()}
		if namespace != "" && namespace != api.NodeEventNamespace {
			onNodes, coverage := cluster.List[corev1.Event](r, agentEventsQuery(api.NodeEventNamespace))
			events, index.errored = append(events, onNodes...), index.errored || coverage.Errored()
		}
		cluster.SortNewestFirst(events)
		for _, event := range events {
			if pod, isAboutPod := subjectOf(event); isAboutPod && (namespace == "" || namespace == pod.Namespace) {
				index.byPod[pod] = append(index.byPod[pod], event)
			}
		}
		return index
	})
}

// subjectOf returns the pod that an Event may be about: one in its own namespace or, for an agent's Event on its own
// Node, the related one.
func subjectOf(event *corev1.Event) (cluster.Ref, bool) {
	subject := event.InvolvedObject
	inPlace := subject.Namespace == event.Namespace
	if subject.Kind == cluster.Nodes.Kind && event.Related != nil {
		subject, inPlace = *event.Related, event.Namespace == api.NodeEventNamespace && fromAgentOn(subject.Name, event)
	}
	return podRef(subject.Namespace, subject.Name, subject.UID), inPlace && subject.Kind == cluster.Pods.Kind
}

// fromAgentOn reports whether an Event claims to come from a node's agent. It is only a claim: anyone can write one.
func fromAgentOn(node string, event *corev1.Event) bool {
	elsewhere := event.InvolvedObject.Kind == cluster.Nodes.Kind && event.InvolvedObject.Name != node
	return node != "" && !elsewhere && event.ReportingInstance == lifecycle.AgentInstance(node)
}

// nodeOf returns the node that an Event names, where there is no pod to check it against.
func nodeOf(event *corev1.Event) string {
	if event.InvolvedObject.Kind == cluster.Nodes.Kind {
		return event.InvolvedObject.Name
	}
	return event.ReportingInstance
}
