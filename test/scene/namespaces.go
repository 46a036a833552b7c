package scene

import (
	"errors"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

// Widgets is a custom kind, and Backend the Service of its operator.
var (
	Widgets = cluster.Kind{GroupVersionKind: schema.FromAPIVersionAndKind("example.com/v1", "Widget"), Resource: "widgets"}.Generic()
	Backend = &admissionv1.ServiceReference{Namespace: "operators", Name: "backend"}
)

// NamespaceDeleted adds an empty namespace, and the API groups of pods and widgets.
func NamespaceDeleted(s *Scene) {
	s.Namespace = &corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{Name: "ns", DeletionTimestamp: new(Ago(time.Hour))},
		Spec:       corev1.NamespaceSpec{Finalizers: []corev1.FinalizerName{corev1.FinalizerKubernetes}},
	}
	s.Add(cluster.Namespaces, s.Namespace)
	Offered(cluster.Resource{Kind: cluster.Pods, Namespaced: true}, cluster.Resource{Kind: Widgets, Namespaced: true})(s)
	s.Add(cluster.Services, &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: Backend.Namespace, Name: Backend.Name}})
	Fails("endpointslices", cluster.Failed, "timeout")(s)
}

// FailingGroup makes discovery of the widgets' group fail.
func FailingGroup(forbidden bool) Change {
	return func(s *Scene) {
		group := s.group(Widgets.GroupVersion().String())
		group.Err, group.Forbidden = errors.New("stale"), forbidden
	}
}

// UndeletedWidget adds a widget that is not being deleted.
func UndeletedWidget(s *Scene) {
	s.Add(Widgets, &cluster.Generic{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "w"}})
}

// Widget adds a widget that a finalizer keeps.
func Widget(name string, age time.Duration, finalizer string) Change {
	return func(s *Scene) {
		s.Add(Widgets, &cluster.Generic{ObjectMeta: metav1.ObjectMeta{
			Namespace: "ns", Name: name, UID: types.UID(finalizer), DeletionTimestamp: new(Ago(age)), Finalizers: []string{finalizer},
		}})
	}
}

// NamespaceCondition adds a condition to the namespace.
func NamespaceCondition(conditionType corev1.NamespaceConditionType, message string) Change {
	return func(s *Scene) {
		condition := corev1.NamespaceCondition{Type: conditionType, Status: corev1.ConditionTrue, Message: message}
		s.Namespace.Status.Conditions = append(s.Namespace.Status.Conditions, condition)
	}
}

// ReadyEndpoints gives the Backend some ready endpoints.
func ReadyEndpoints(n int) Change {
	return func(s *Scene) {
		delete(s.failures, "endpointslices")
		s.Add(cluster.EndpointSlices, &discoveryv1.EndpointSlice{
			ObjectMeta: metav1.ObjectMeta{Namespace: Backend.Namespace, Labels: map[string]string{discoveryv1.LabelServiceName: Backend.Name}},
			Endpoints:  make([]discoveryv1.Endpoint, n),
		})
	}
}

// WebhookOn adds a webhook for widgets, which the Backend serves.
func WebhookOn(operation admissionv1.OperationType, edits ...func(*admissionv1.ValidatingWebhook)) Change {
	return func(s *Scene) {
		webhook := admissionv1.ValidatingWebhook{
			Name: "guard", ClientConfig: admissionv1.WebhookClientConfig{Service: Backend},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{operation},
				Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"v2"}, Resources: []string{"widgets"}},
			}},
		}
		for _, edit := range edits {
			edit(&webhook)
		}
		s.Add(cluster.ValidatingWebhooks, &admissionv1.ValidatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{Name: webhook.Name + "s"}, Webhooks: []admissionv1.ValidatingWebhook{webhook},
		})
	}
}

// Aggregated has the Backend serve the widgets.
func Aggregated(available metav1.ConditionStatus) Change {
	return func(s *Scene) {
		object := &cluster.APIService{ObjectMeta: metav1.ObjectMeta{Name: "v1.example.com"}}
		object.Spec.Service, object.Status.Conditions = Backend, []metav1.Condition{{Type: "Available", Status: available}}
		s.Add(cluster.APIServices, object)
	}
}

// Converted has the Backend convert the widgets.
func Converted(s *Scene) {
	definition := &cluster.Definition{ObjectMeta: metav1.ObjectMeta{Name: "widgets.example.com"}}
	definition.Spec.Group, definition.Spec.Names.Kind = Widgets.Group, Widgets.Kind
	definition.Spec.Conversion.Webhook.ClientConfig.Service = Backend
	s.Add(cluster.Definitions, definition)
}
