package cluster

import (
	"cmp"
	"k8s.io/client-go/kubernetes/scheme"
	"reflect"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is a kind of object and the resource that serves it. Unless it comes from KindOf, only its metadata is read.
type Kind struct {
	schema.GroupVersionKind
	Resource string

	goType reflect.Type
}

// KindOf declares a kind that is read in full, into a T. T embeds metav1.ObjectMeta.
func KindOf[T any](apiVersion, kind, resource string) Kind {
	return Kind{schema.FromAPIVersionAndKind(apiVersion, kind), resource, reflect.TypeFor[T]()}
}

const admissionAPI = "admissionregistration.k8s.io/v1"

// The kinds that the readers or several rules use. A rule declares any other in its own file.
var (
	Pods               = KindOf[corev1.Pod]("v1", "Pod", "pods")
	Nodes              = KindOf[corev1.Node]("v1", "Node", "nodes")
	Events             = KindOf[corev1.Event]("v1", "Event", "events")
	Namespaces         = KindOf[corev1.Namespace]("v1", "Namespace", "namespaces")
	Services           = KindOf[corev1.Service]("v1", "Service", "services")
	Secrets            = KindOf[corev1.Secret]("v1", "Secret", "secrets").Metadata()
	ServiceAccounts    = KindOf[corev1.ServiceAccount]("v1", "ServiceAccount", "serviceaccounts").Metadata()
	Leases             = KindOf[coordinationv1.Lease]("coordination.k8s.io/v1", "Lease", "leases")
	Budgets            = KindOf[policyv1.PodDisruptionBudget]("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets")
	EndpointSlices     = KindOf[discoveryv1.EndpointSlice]("discovery.k8s.io/v1", "EndpointSlice", "endpointslices")
	ValidatingWebhooks = KindOf[admissionv1.ValidatingWebhookConfiguration](
		admissionAPI, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations")
	MutatingWebhooks = KindOf[admissionv1.MutatingWebhookConfiguration](
		admissionAPI, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations")
	AdmissionPolicies = KindOf[admissionv1.ValidatingAdmissionPolicy](admissionAPI, "ValidatingAdmissionPolicy", "validatingadmissionpolicies")
	// Endpoints stand in for EndpointSlices in a dump that has none.
	Endpoints   = KindOf[corev1.Endpoints]("v1", "Endpoints", "endpoints") //nolint:staticcheck // older bundles have no others
	APIServices = KindOf[APIService]("apiregistration.k8s.io/v1", "APIService", "apiservices")
	Definitions = KindOf[Definition]("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions")
	// Discovery is not a resource. Listing it asks discovery, and gives an APIGroup for each group version.
	Discovery = KindOf[APIGroup]("meta.k8s.io/v1", "APIResourceList", "discovery")
)

// MetadataOnly reports whether the kind has no Go type.
func (k Kind) MetadataOnly() bool { return k.goType == nil }

// Metadata returns the kind without its Go type.
func (k Kind) Metadata() Kind {
	return Kind{GroupVersionKind: k.GroupVersionKind, Resource: k.Resource}
}

// Generic returns the kind with the Go type that suits any.
func (k Kind) Generic() Kind { return Kind{k.GroupVersionKind, k.Resource, reflect.TypeFor[Generic]()} }

// Holds reports whether a pointer type can be an object of the kind.
func (k Kind) Holds(pointer reflect.Type) bool { return k.MetadataOnly() || pointer.Elem() == k.goType }

// Is reports whether two kinds are the same, at whichever version.
func (k Kind) Is(other Kind) bool { return k.GroupKind() == other.GroupKind() }

// IsCustom reports whether the kind is probably served from a CRD. A CRD's group needs a dot, and client-go has the other such groups.
func (k Kind) IsCustom() bool {
	return strings.Contains(k.Group, ".") && !scheme.Scheme.IsGroupRegistered(k.Group) && !k.Is(Definitions) && !k.Is(APIServices)
}

// GroupResource names the resource as kubectl takes it.
func (k Kind) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: k.Group, Resource: k.Resource}
}

// Compare orders kinds by group and name.
func (k Kind) Compare(other Kind) int {
	return cmp.Or(cmp.Compare(k.Group, other.Group), cmp.Compare(k.Kind, other.Kind))
}

// TypedKinds lists the kinds that this package declares.
func TypedKinds() []Kind {
	return []Kind{
		Pods, Nodes, Events, Namespaces, Services, Leases, Budgets, EndpointSlices, Endpoints, ValidatingWebhooks, MutatingWebhooks,
		AdmissionPolicies, APIServices, Definitions, Reports, Deployments, StatefulSets, DaemonSets, Jobs, Claims, Volumes, Attachments, CSINodes,
		Roles, ClusterRoles, RoleBindings, ClusterRoleBindings, Autoscalers,
	}
}

// TypedAs returns the kind with another's Go type. A type of client-go fits only its own version.
func (k Kind) TypedAs(typed Kind) Kind {
	if typed.HasClientType() {
		return typed
	}
	return Kind{k.GroupVersionKind, k.Resource, typed.goType}
}

// HasClientType reports whether the kind is read into a type of client-go, and so can come in protobuf.
func (k Kind) HasClientType() bool {
	return k.goType != nil && strings.HasPrefix(k.goType.PkgPath(), "k8s.io/api/")
}
