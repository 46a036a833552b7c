package admission

import (
	"cmp"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Backend is a server that the API server calls: a Service or a URL. It is zero where there is none, or none is known.
type Backend struct {
	Service types.NamespacedName
	Port    int32
	URL     string
}

// BackendOf returns the backend of a webhook or an APIService.
func BackendOf(config admissionv1.WebhookClientConfig) Backend {
	if config.Service != nil {
		return Backend{Service: types.NamespacedName{Namespace: config.Service.Namespace, Name: config.Service.Name}, Port: ptr.Deref(config.Service.Port, 443)}
	}
	return Backend{URL: ptr.Deref(config.URL, "")}
}

// IsService reports whether the backend is in the cluster.
func (b Backend) IsService() bool { return b.Service.Name != "" }

func (b Backend) String() string {
	if b.IsService() {
		return "Service " + b.Service.String()
	}
	return cmp.Or(b.URL, "an unknown backend")
}

// Params names the backend in a step.
func (b Backend) Params() api.StepParams {
	return api.StepParams{catalogue.Backend: b.String(), catalogue.BackendNamespace: b.Service.Namespace}
}

// RestoreStep brings the backend back.
func (b Backend) RestoreStep(r cluster.Reader) api.Step {
	switch namespace, _ := r.Get(cluster.Namespaces, "", b.Service.Namespace); {
	case !b.IsService():
		return catalogue.ReachBackend.Step(b.Params())
	case namespace.Deleting():
		return catalogue.MoveBackend.Step(b.Params())
	}
	return catalogue.RestoreBackend.Step(b.Params())
}

// BackendState is what is known of a backend.
type BackendState struct {
	Backend
	// Ready holds the pod behind each endpoint that takes traffic, or a zero name if it has none.
	Ready []types.NamespacedName
	// Known is set if the endpoints were seen.
	Known   bool
	service cluster.Outcome
	// podPort is where the pods listen, or 0 if that is not known.
	podPort int32
}

// State reads the backend's Service and then its endpoints, unless it is an external name, which needs none.
func (b Backend) State(r cluster.Reader) *BackendState {
	type key struct{ Backend }
	return cluster.Memo(r, key{b}, func() *BackendState {
		service, coverage := cluster.Get[corev1.Service](r, cluster.Services, b.Service.Namespace, b.Service.Name)
		state := &BackendState{Backend: b}
		if b.IsService() {
			state.service = coverage.Outcome
		}
		if coverage.Saved() || (service != nil && service.Spec.Type != corev1.ServiceTypeExternalName) {
			port := values.OrZero(values.Find(values.OrZero(service).Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == b.Port }))
			state.podPort = port.TargetPort.IntVal
			state.readEndpoints(r, port.Name)
		}
		return state
	})
}

func (s *BackendState) readEndpoints(r cluster.Reader, portName string) {
	add := func(target *corev1.ObjectReference) {
		s.Ready = append(s.Ready, types.NamespacedName{Namespace: values.OrZero(target).Namespace, Name: values.OrZero(target).Name})
	}
	all, coverage := cluster.List[discoveryv1.EndpointSlice](r, cluster.Query{
		Kind: cluster.EndpointSlices, Namespace: s.Service.Namespace, Labels: labels.Set{discoveryv1.LabelServiceName: s.Service.Name}.String(),
	})
	for _, slice := range all {
		if port := values.Find(slice.Ports, func(p discoveryv1.EndpointPort) bool { return ptr.Deref(p.Name, "") == portName }); port != nil {
			s.podPort = ptr.Deref(port.Port, s.podPort)
		}
		for _, endpoint := range slice.Endpoints {
			if ptr.Deref(endpoint.Conditions.Ready, true) {
				add(endpoint.TargetRef)
			}
		}
	}
	if s.Known = coverage.Outcome == cluster.Seen; !coverage.Saved() {
		return
	}
	//nolint:staticcheck // older support bundles have no EndpointSlices
	endpoints, _ := cluster.Get[corev1.Endpoints](r, cluster.Endpoints, s.Service.Namespace, s.Service.Name)
	s.Known = endpoints != nil
	for _, subset := range values.OrZero(endpoints).Subsets {
		for _, address := range subset.Addresses {
			add(address.TargetRef)
		}
	}
}

// IsDown reports whether the backend was seen to have nothing behind it.
func (s *BackendState) IsDown() bool {
	return s.service == cluster.Absent || (s.Known && len(s.Ready) == 0)
}

// IsUp reports whether the backend was seen to have a ready endpoint.
func (s *BackendState) IsUp() bool { return len(s.Ready) > 0 }

// Describe names the backend with what is known of its state.
func (s *BackendState) Describe() string {
	switch {
	case s.service == cluster.Absent:
		return s.String() + ", which does not exist"
	case !s.Known && s.service == cluster.PartlySaved:
		return s.String() + ", which is not among the Services in the dump"
	case !s.Known:
		return s.String()
	case len(s.Ready) == 0:
		return s.String() + ", which has no ready endpoints"
	}
	return s.String() + ", which has " + text.Count(len(s.Ready), "ready endpoint")
}

// Edge leads to the backend.
func (s *BackendState) Edge(from api.End) api.Edge {
	to := api.Culprit{Kind: api.CulpritComponent, Name: s.String()}.End()
	if s.IsService() {
		to = cluster.Object{Kind: cluster.Services, Namespace: s.Service.Namespace, Name: s.Service.Name}.End()
	}
	return cause.Seen(from, to, "Backend: "+s.Describe())
}
