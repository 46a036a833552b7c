package live

import (
	"context"
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/triage"
)

// readBackends follows failing APIs and admission webhooks to their Services.
func (r *reader) readBackends(ctx context.Context) {
	s := r.snapshot
	apiNames, definitionNames := map[string]bool{}, map[string]bool{}
	if s.Discovery != nil {
		for gv := range s.Discovery.Failures {
			apiNames[triage.APIServiceName(gv)] = true
		}
	}
	for _, content := range s.Contents {
		for _, failure := range content.Failures {
			apiNames[triage.APIServiceName(failure.Resource.GroupVersion())] = true
			definitionNames[failure.Resource.GroupResource().String()] = true
		}
	}
	readNamed(ctx, r, apiServices, apiNames, s.APIServices)
	readNamed(ctx, r, definitions, definitionNames, s.Definitions)
	r.readWebhooks(ctx)

	backends := map[triage.Backend]bool{}
	for _, service := range s.APIServices {
		backends[service.Backend()] = true
	}
	for _, definition := range s.Definitions {
		backends[definition.Backend()] = true
	}
	for _, webhook := range s.Webhooks {
		backends[webhook.Backend()] = true
	}
	inParallel(r, "backends", slices.Collect(maps.Keys(backends)), func(backend triage.Backend) {
		if backend.IsService() {
			r.readEndpoints(ctx, backend.Service)
		}
	})
}

func readNamed[T any](ctx context.Context, r *reader, res resource, names map[string]bool, into map[string]T) {
	inParallel(r, res.name, slices.Collect(maps.Keys(names)), func(name string) {
		object, err := getJSON[T](ctx, r.client, res, name)
		if !apierrors.IsNotFound(err) && r.saw(api.Source(res.name), err) {
			r.update(func(*triage.Snapshot) { into[name] = object })
		}
	})
}

func (r *reader) readWebhooks(ctx context.Context) {
	s := r.snapshot
	validating := r.saw(triage.SourceWebhooks, list(ctx, r.client, validatingWebhooks, "", metav1.ListOptions{}, func(config *admissionv1.ValidatingWebhookConfiguration) {
		s.Webhooks = append(s.Webhooks, triage.ValidatingWebhooks(config)...)
	}))
	mutating := r.saw(triage.SourceWebhooks, list(ctx, r.client, mutatingWebhooks, "", metav1.ListOptions{}, func(config *admissionv1.MutatingWebhookConfiguration) {
		s.Webhooks = append(s.Webhooks, triage.MutatingWebhooks(config)...)
	}))
	s.AllWebhooks = validating && mutating
}

func (r *reader) readEndpoints(ctx context.Context, name types.NamespacedName) {
	var endpoints triage.Endpoints
	var service corev1.Service
	switch err := r.client.get(ctx, services, name.Namespace, name.Name, &service); {
	case isMissing(err, name.Name):
		endpoints.NoService = true
	case !r.saw(triage.SourceEndpoints, err), service.Spec.Type == corev1.ServiceTypeExternalName:
		return // an external name works without endpoints
	default:
		options := metav1.ListOptions{LabelSelector: labels.Set{discoveryv1.LabelServiceName: name.Name}.String()}
		count := func(slice *discoveryv1.EndpointSlice) { endpoints.Ready += triage.ReadyEndpoints(slice) }
		if !r.saw(triage.SourceEndpoints, list(ctx, r.client, endpointSlices, name.Namespace, options, count)) {
			return
		}
	}
	r.update(func(s *triage.Snapshot) { s.Endpoints[name] = endpoints })
}
