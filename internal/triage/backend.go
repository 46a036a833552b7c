package triage

import (
	"cmp"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// Backend is a server that the API server calls: a Service or a URL.
type Backend struct {
	Service types.NamespacedName
	URL     string
}

func newBackend(config admissionv1.WebhookClientConfig) Backend {
	switch {
	case config.Service != nil:
		return Backend{Service: types.NamespacedName{Namespace: config.Service.Namespace, Name: config.Service.Name}}
	case config.URL != nil:
		return Backend{URL: *config.URL}
	}
	return Backend{}
}

// IsService reports whether the backend runs behind a Service.
func (b Backend) IsService() bool { return b.Service.Name != "" }

func (b Backend) String() string {
	if b.IsService() {
		return "Service " + b.Service.String()
	}
	return cmp.Or(b.URL, "an unknown backend")
}

// APIService decodes what triage reads of an APIService.
type APIService struct {
	Spec struct {
		Service *admissionv1.ServiceReference `json:"service"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// APIServiceName returns the name that a group version's APIService must have.
func APIServiceName(gv schema.GroupVersion) string { return gv.Version + "." + gv.Group }

// Backend is zero for an API that the API server serves itself.
func (a APIService) Backend() Backend {
	return newBackend(admissionv1.WebhookClientConfig{Service: a.Spec.Service})
}

// Definition decodes what triage reads of a CustomResourceDefinition.
type Definition struct {
	Spec struct {
		Group string `json:"group"`
		Names struct {
			Kind   string `json:"kind"`
			Plural string `json:"plural"`
		} `json:"names"`
		Conversion struct {
			Webhook struct {
				ClientConfig admissionv1.WebhookClientConfig `json:"clientConfig"`
			} `json:"webhook"`
		} `json:"conversion"`
	} `json:"spec"`
}

// Backend is zero for a definition without a conversion webhook.
func (d Definition) Backend() Backend { return newBackend(d.Spec.Conversion.Webhook.ClientConfig) }

// ReadyEndpoints counts the endpoints that take traffic.
func ReadyEndpoints(slice *discoveryv1.EndpointSlice) int {
	return len(filter(slice.Endpoints, func(e discoveryv1.Endpoint) bool {
		return e.Conditions.Ready == nil || *e.Conditions.Ready
	}))
}

// down reports whether a backend was seen to have nothing behind it.
func (s *Snapshot) down(b Backend) bool {
	endpoints, seen := s.Endpoints[b.Service]
	return seen && endpoints.Ready == 0
}

// describeBackend words a backend with what is known of its state.
func (s *Snapshot) describeBackend(b Backend) string {
	switch endpoints, seen := s.Endpoints[b.Service]; {
	case !seen:
		return b.String()
	case endpoints.NoService:
		return b.String() + ", which does not exist"
	case endpoints.Ready == 0:
		return b.String() + ", which has no ready endpoints"
	default:
		return fmt.Sprintf("%s, which has %s", b, Count(endpoints.Ready, "ready endpoint"))
	}
}

func restoreBackend(b Backend, namespace string) api.Step {
	switch {
	case !b.IsService():
		return withKubectl("Check that the API server can reach "+b.String()+" and trusts its certificate", "")
	case b.Service.Namespace == namespace:
		return withKubectl("Its backend, "+b.String()+", is being deleted with this very namespace and cannot come back here: serve it from another one", "")
	}
	return withKubectl("Bring back the pods behind "+b.String(), "kubectl -n %s get services,endpointslices,pods -o wide", b.Service.Namespace)
}
