package explain

import (
	"cmp"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/values"
)

// backend is a server that the API server calls: a Service or a URL. It is zero where there is none, or none is known.
type backend struct {
	service types.NamespacedName
	url     string
}

func newBackend(config admissionv1.WebhookClientConfig) backend {
	if config.Service != nil {
		return backend{service: types.NamespacedName{Namespace: config.Service.Namespace, Name: config.Service.Name}}
	}
	return backend{url: ptr.Deref(config.URL, "")}
}

func (b backend) isService() bool { return b.service.Name != "" }

func (b backend) String() string {
	if b.isService() {
		return "Service " + b.service.String()
	}
	return cmp.Or(b.url, "an unknown backend")
}

func (b backend) serviceQuery() cluster.Query {
	return cluster.Query{Kind: cluster.Services, Namespace: b.service.Namespace, Name: b.service.Name}
}

func (b backend) endpointsQuery() cluster.Query {
	selector := labels.Set{discoveryv1.LabelServiceName: b.service.Name}
	return cluster.Query{Kind: cluster.EndpointSlices, Namespace: b.service.Namespace, Labels: selector.String()}
}

// backendNeeds reads a Service, and then its endpoints unless it is an external name, which works without them.
func (q *Inquiry) backendNeeds(b backend) []cluster.Query {
	if !b.isService() {
		return nil
	}
	service := cluster.Get[corev1.Service](q.Snapshot, cluster.Services, b.service.Namespace, b.service.Name)
	hasEndpoints := service != nil && service.Spec.Type != corev1.ServiceTypeExternalName
	if hasEndpoints || q.Outcome(b.serviceQuery()) == cluster.NotSaved {
		return []cluster.Query{b.serviceQuery(), b.endpointsQuery()}
	}
	return []cluster.Query{b.serviceQuery()}
}

// readyEndpoints counts the endpoints that take traffic, and reports whether they were seen.
func (q *Inquiry) readyEndpoints(b backend) (ready int, known bool) {
	if q.Outcome(b.endpointsQuery()) != cluster.Seen {
		//nolint:staticcheck // older bundles have no others
		older := cluster.Get[corev1.Endpoints](q.Snapshot, cluster.Endpoints, b.service.Namespace, b.service.Name)
		for _, subset := range values.OrZero(older).Subsets {
			ready += len(subset.Addresses)
		}
		return ready, older != nil
	}
	for _, slice := range cluster.List[discoveryv1.EndpointSlice](q.Snapshot, cluster.EndpointSlices, b.service.Namespace) {
		for _, endpoint := range slice.Endpoints {
			if slice.Labels[discoveryv1.LabelServiceName] == b.service.Name && ptr.Deref(endpoint.Conditions.Ready, true) {
				ready++
			}
		}
	}
	return ready, true
}

// down reports whether a backend was seen to have nothing behind it.
func (q *Inquiry) down(b backend) bool {
	ready, known := q.readyEndpoints(b)
	return q.Outcome(b.serviceQuery()) == cluster.Absent || (known && ready == 0)
}

// lacks reports whether a dump has Services, and not the backend's.
func (q *Inquiry) lacks(b backend) bool {
	return b.isService() && q.Outcome(b.serviceQuery()) == cluster.NotSaved && q.Holds(cluster.Services, "")
}

// describeBackend words a backend with what is known of its state.
func (q *Inquiry) describeBackend(b backend) string {
	switch ready, known := q.readyEndpoints(b); {
	case q.Outcome(b.serviceQuery()) == cluster.Absent:
		return b.String() + ", which does not exist"
	case !known && q.lacks(b):
		return b.String() + ", which is not among the Services in the dump"
	case !known:
		return b.String()
	case ready == 0:
		return b.String() + ", which has no ready endpoints"
	default:
		return fmt.Sprintf("%s, which has %s", b, words.Count(ready, "ready endpoint"))
	}
}

func (q *Inquiry) backendEdge(from api.End, b backend) api.Edge {
	to := api.Culprit{Kind: api.CulpritComponent, Name: b.String()}.End()
	if b.isService() {
		to = cluster.Object{Kind: cluster.Services, Namespace: b.service.Namespace, Name: b.service.Name}.End()
	}
	return seen(from, to, "Backend: "+q.describeBackend(b))
}

func (c objectCase) restoreBackend(b backend) api.Step {
	params := api.StepParams{catalogue.Backend: b.String(), catalogue.BackendNamespace: b.service.Namespace}
	switch {
	case !b.isService():
		return c.step(catalogue.ReachBackend, params)
	case c.deletedNamespaces()[b.service.Namespace]:
		return c.step(catalogue.MoveBackend, params)
	}
	return c.step(catalogue.RestoreBackend, params)
}
