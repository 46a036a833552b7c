package explain

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
)

// podIdentity is how an Event names a pod. The UID alone would let an Event in one namespace speak of a pod in another.
type podIdentity struct {
	namespace, name string
	uid             types.UID
}

func eventQuery(namespace, field, value string, keep cluster.Filter) cluster.Query {
	return cluster.Query{Kind: cluster.Events, Namespace: namespace, Fields: fields.OneTermEqualSelector(field, value).String(), Keep: keep}
}

func (q *Inquiry) agentEventNeeds() []cluster.Query {
	in := func(namespace string) cluster.Query {
		return eventQuery(namespace, "reportingComponent", api.EventController, cluster.Everything)
	}
	if q.Scope.Namespace == "" {
		return []cluster.Query{in("")}
	}
	return []cluster.Query{in(q.Scope.Namespace), in(api.NodeEventNamespace)}
}

// kubeletEventNeeds is the same for every pod, so that many stuck pods cost no more requests than one.
func (q *Inquiry) kubeletEventNeeds() []cluster.Query {
	return []cluster.Query{
		eventQuery(q.Scope.Namespace, "type", corev1.EventTypeWarning, cluster.AboutPodsBeingDeleted),
		eventQuery(q.Scope.Namespace, "reason", lifecycle.KillingReason, cluster.AboutPodsBeingDeleted),
	}
}

// indexEvents lists each pod's Events, newest first.
func (q *Inquiry) indexEvents() map[podIdentity][]*corev1.Event {
	events := cluster.List[corev1.Event](q.Snapshot, cluster.Events, "")
	slices.SortStableFunc(events, func(a, b *corev1.Event) int { return cluster.LastSeen(b).Compare(cluster.LastSeen(a)) })
	byPod := map[podIdentity][]*corev1.Event{}
	for _, event := range events {
		if pod, isAboutPod := subjectOf(event); isAboutPod {
			byPod[pod] = append(byPod[pod], event)
		}
	}
	return byPod
}

// subjectOf returns the pod of which an Event may speak: one in its own namespace or, for an agent's Event on its own
// Node, the related one.
func subjectOf(event *corev1.Event) (podIdentity, bool) {
	subject := event.InvolvedObject
	inPlace := subject.Namespace == event.Namespace
	if subject.Kind == "Node" && event.Related != nil {
		subject, inPlace = *event.Related, event.Namespace == api.NodeEventNamespace && fromAgentOn(subject.Name, event)
	}
	return podIdentity{subject.Namespace, subject.Name, subject.UID}, inPlace && subject.Kind == "Pod"
}

// fromAgentOn reports whether an Event claims to come from a node's agent. It is only a claim: anyone can write one.
func fromAgentOn(node string, event *corev1.Event) bool {
	elsewhere := event.InvolvedObject.Kind == "Node" && event.InvolvedObject.Name != node
	return event.ReportingController == api.EventController && node != "" && !elsewhere &&
		event.ReportingInstance == lifecycle.AgentInstance(node)
}

func (c podCase) identity() podIdentity { return podIdentity{c.pod.Namespace, c.pod.Name, c.pod.UID} }

func (c podCase) podEvents() []*corev1.Event { return c.events()[c.identity()] }

// warnings quotes the latest Warning Events since the delete that do not claim to be an agent's.
func (c podCase) warnings() []string {
	const shown = 2
	var quoted []string
	for _, event := range c.podEvents() {
		foreign := event.Type == corev1.EventTypeWarning && event.ReportingController != api.EventController
		if foreign && c.sinceDelete(event) && len(quoted) < shown {
			when := c.Clock.Relative(cluster.LastSeen(event))
			quoted = append(quoted, fmt.Sprintf("%s, %s: %s", eventLabel(event), when, words.Quote(innermost(event.Message))))
		}
	}
	return quoted
}
