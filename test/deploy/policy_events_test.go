//go:build integration

package deploy

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	eventsclient "k8s.io/client-go/kubernetes/typed/events/v1"
	"k8s.io/client-go/rest"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

func podEvent(instance string) *eventsv1.Event {
	return &eventsv1.Event{
		ObjectMeta:          metav1.ObjectMeta{Namespace: workloads, Name: rand.String(10)},
		EventTime:           metav1.NowMicro(),
		ReportingController: api.EventController,
		ReportingInstance:   instance,
		Type:                corev1.EventTypeWarning,
		Action:              "Terminate",
		Reason:              string(api.KubeletDown),
		Regarding:           corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: workloads, Name: "db-0"},
	}
}

func aboutNode(node, namespace string) func(*eventsv1.Event) {
	return func(event *eventsv1.Event) {
		event.Namespace = namespace
		event.Related = new(event.Regarding)
		event.Regarding = corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: node}
	}
}

func createEvent(t *testing.T, as *rest.Config, event *eventsv1.Event) error {
	_, err := eventsclient.NewForConfigOrDie(as).Events(event.Namespace).Create(t.Context(), event, metav1.CreateOptions{})
	return err
}

func patchEvent(t *testing.T, as *rest.Config, event *eventsv1.Event, patch string) error {
	_, err := eventsclient.NewForConfigOrDie(as).Events(event.Namespace).
		Patch(t.Context(), event.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	return err
}

func seriesPatch(count int) string {
	return fmt.Sprintf(`{"series": {"count": %d, "lastObservedTime": %q}}`, count, metav1.NowMicro().Format(metav1.RFC3339Micro))
}

func (c *cluster) testOwnEvents(t *testing.T) {
	nodeEvent := podEvent(ownNode)
	aboutNode(ownNode, api.NodeEventNamespace)(nodeEvent)
	stopped := podEvent(ownNode)
	stopped.Type, stopped.Reason = corev1.EventTypeNormal, api.ContainersStoppedReason
	longName := strings.Repeat("long.", 40) + "node"
	for name, test := range map[string]struct {
		as    *rest.Config
		event *eventsv1.Event
	}{
		"about a pod":                  {c.agent, podEvent(ownNode)},
		"about its Node":               {c.agent, nodeEvent},
		"that ends a Warning":          {c.agent, stopped},
		"from a node with a long name": {c.agentOn(t, longName), podEvent(longName[:128])},
	} {
		t.Run(name, func(t *testing.T) {
			must(t, createEvent(t, test.as, test.event))
			must(t, patchEvent(t, test.as, test.event, seriesPatch(2)))
			must(t, patchEvent(t, test.as, test.event, seriesPatch(3)))
		})
	}
}

func (c *cluster) testOtherEvents(t *testing.T) {
	const reporter, subject = "reported by pastgrace/agent on the node", "only about a pod"
	for name, test := range map[string]struct {
		change func(*eventsv1.Event)
		rule   string
	}{
		"as the kubelet":            {func(e *eventsv1.Event) { e.ReportingController = "kubelet" }, reporter},
		"as another agent":          {func(e *eventsv1.Event) { e.ReportingInstance = otherNode }, reporter},
		"of type Normal":            {func(e *eventsv1.Event) { e.Type = corev1.EventTypeNormal }, "only Warnings"},
		"about a Service":           {func(e *eventsv1.Event) { e.Regarding.Kind = "Service" }, subject},
		"about a pod elsewhere":     {func(e *eventsv1.Event) { e.Regarding.Namespace = "shop" }, subject},
		"about another Node":        {aboutNode(otherNode, api.NodeEventNamespace), subject},
		"about its Node, misplaced": {aboutNode(ownNode, workloads), subject},
		"with a finalizer":          {func(e *eventsv1.Event) { e.Finalizers = ownedPod().Finalizers }, "a finalizer or an owner"},
		"with an owner":             {func(e *eventsv1.Event) { e.OwnerReferences = ownedPod().OwnerReferences }, "a finalizer or an owner"},
	} {
		t.Run(name, func(t *testing.T) {
			event := podEvent(ownNode)
			test.change(event)
			wantRefusal(t, createEvent(t, c.agent, event), test.rule)
		})
	}

	t.Run("with a token of no pod", func(t *testing.T) {
		wantRefusal(t, createEvent(t, c.signIn(t, ""), podEvent(ownNode)), reporter)
	})
	t.Run("renew the Events of others", func(t *testing.T) {
		kubelets := podEvent(ownNode)
		kubelets.ReportingController = "kubelet"
		for _, event := range []*eventsv1.Event{kubelets, podEvent(otherNode)} {
			must(t, createEvent(t, c.Config, event))
			wantRefusal(t, patchEvent(t, c.agent, event, seriesPatch(2)), reporter)
			claim := fmt.Sprintf(`{"reportingController": %q, "reportingInstance": %q}`, api.EventController, ownNode)
			if patchEvent(t, c.agent, event, claim) == nil {
				t.Error("the agent made the Event its own")
			}
		}
	})
	t.Run("label its own", func(t *testing.T) {
		event := podEvent(ownNode)
		must(t, createEvent(t, c.agent, event))
		wantRefusal(t, patchEvent(t, c.agent, event, `{"metadata": {"labels": {"new": "x"}}}`), "only the series")
	})
}
