package forecast

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/admission"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// loses reports whether a backend would be left without its Service, or without a ready pod.
func (d deletion) loses(backend admission.Backend) bool {
	if !d.touched.Has(backend.Service.Namespace) {
		return false
	}
	service, _ := d.r.Get(cluster.Services, backend.Service.Namespace, backend.Service.Name)
	ready := backend.State(d.r).Ready
	return d.Has(service) || (len(ready) > 0 && !slices.ContainsFunc(ready, func(name types.NamespacedName) bool {
		pod, _ := d.r.Get(cluster.Pods.Metadata(), name.Namespace, name.Name)
		return d.stays(pod) || d.isReplaced(pod)
	}))
}

func (d deletion) isReplaced(pod cluster.Object) bool {
	if reference := pod.Controller(); reference != nil {
		controller, _ := cluster.OwnerOf(d.r, pod, *reference)
		return controller.Exists() && d.stays(controller)
	}
	return false
}

// requestsFor lists the requests that an object's deletion takes.
func requestsFor(object cluster.Object) []admission.Request {
	if len(object.Finalizers) > 0 {
		return []admission.Request{admission.Delete, admission.Update}
	}
	return []admission.Request{admission.Delete}
}

// refusals finds what fails already: a webhook that is down, a delete that a dry run refuses, and discovery.
func (d deletion) refusals() (problems []Problem) {
	for _, object := range values.Filter(d.Deleted, func(o cluster.Object) bool { return !o.Deleting() }) {
		for _, request := range requestsFor(object) {
			for _, m := range values.Filter(admission.Matching(d.r, request, object), admission.Match.MustRefuse) {
				if d.stays(m.Object) {
					problems = append(problems, Problem{
						Reason: DeleteRefused, Certain: true, Culprit: m.Culprit(), key: cause.Key{Culprit: m.Culprit()}, objects: []cluster.Object{object},
						Summary: "Webhook " + m.Name + " fails closed, and its backend is " + m.State.Describe(), fix: values.First(m.Steps(d.r, ""), 1),
					})
				}
			}
		}
	}
	if len(problems) == 0 {
		problems = d.dryRuns()
	}
	if failing := cluster.Discover(d.r).Failing; len(failing) > 0 && len(d.Namespaces) > 0 {
		problems = append(problems, Problem{
			Reason: Reason(api.APIServerDiscoveryFailed), Certain: true, objects: d.ofKind(cluster.Namespaces), fix: []api.Step{catalogue.AskDiscovery.Step(nil)},
			Summary: "No namespace is deleted while discovery fails for " + text.Some(cluster.GroupNames(failing)),
		})
	}
	return problems
}

// dryRuns tries the objects that admission would see, up to a few of each kind.
func (d deletion) dryRuns() (problems []Problem) {
	const triedPerKind = 5
	for _, sameKind := range values.GroupBy(d.Deleted, func(o cluster.Object) cluster.Kind { return o.Kind.Metadata() }) {
		tried := 0
		for _, object := range sameKind {
			if tried == triedPerKind || len(admission.Matching(d.r, admission.Delete, object))+len(admission.Policies(d.r.Optional(), admission.Delete, object)) == 0 {
				continue
			}
			tried++
			// A refusal can end with the deletion of other objects, so it is certain only for a subject.
			if result := d.r.Try(cluster.VerbDelete, object, ""); result.Outcome == cluster.Refused {
				problems = append(problems, Problem{
					Reason: DeleteRefused, Certain: len(d.subjects) == 1 && d.subjects[0].Ref() == object.Ref(), key: cause.Key{Object: sameKind[0].Ref()},
					Summary: "The API server refused a dry run of the delete: " + text.Quote(result.Message),
					objects: []cluster.Object{object}, fix: cause.Steps(object, catalogue.MeetRefusal),
				})
			}
		}
	}
	return problems
}

// backends finds the registrations that would stay while what serves them is deleted.
func (d deletion) backends() (problems []Problem) {
	if len(d.touched) == 0 {
		return nil
	}
	add := func(registration cluster.Object, backend admission.Backend, consequence string) *Problem {
		problems = append(problems, Problem{
			Reason: BackendDeleted, Certain: true, Culprit: cause.CulpritOf(registration), key: cause.Key{Object: registration.Ref()},
			Summary: fmt.Sprintf("%s would stay without its backend, %s. %s", registration.Reference(), backend, consequence),
			first:   []cluster.Object{registration}, phase: registrations,
		})
		return &problems[len(problems)-1]
	}
	for _, w := range admission.Webhooks(d.r) {
		if w.FailsClosed && d.stays(w.Object) && d.loses(w.Backend) {
			add(w.Object, w.Backend, "Webhook "+w.Name+" fails closed, so the API server would refuse "+w.DescribeRules()).objects = d.passing(w)
		}
	}
	services, _ := d.r.List(cluster.Query{Kind: cluster.APIServices})
	for _, object := range values.Filter(services, d.stays) {
		if backend := admission.BackendOf(admissionv1.WebhookClientConfig{Service: values.OrZero(cluster.As[cluster.APIService](object)).Spec.Service}); d.loses(backend) {
			add(object, backend, "That API would fail, and with it the deletion of every namespace in the cluster")
		}
	}
	return append(problems, d.conversions()...)
}

// conversions has one problem for each backend, since an operator's CRDs share theirs.
func (d deletion) conversions() (problems []Problem) {
	if len(d.ofKind(cluster.Services))+len(d.ofKind(cluster.Pods)) == 0 {
		return nil
	}
	backendOf := func(object cluster.Object) admission.Backend {
		return admission.BackendOf(values.OrZero(cluster.As[cluster.Definition](object)).Spec.Conversion.Webhook.ClientConfig)
	}
	definitions, _ := d.r.List(cluster.Query{Kind: cluster.Definitions})
	affected := values.Filter(definitions, func(object cluster.Object) bool {
		return d.stays(object) && len(values.OrZero(cluster.As[cluster.Definition](object)).Spec.Versions) > 1 && d.loses(backendOf(object))
	})
	for _, same := range values.GroupBy(affected, func(object cluster.Object) string { return backendOf(object).String() }) {
		names := values.Map(same, func(o cluster.Object) string { return o.Name })
		problems = append(problems, Problem{
			Reason: BackendDeleted, Culprit: cause.CulpritOf(same[0]), key: cause.Key{Object: same[0].Ref()}, fix: cause.Steps(same[0], catalogue.RetireConversion),
			Summary: fmt.Sprintf("%s would stay without a conversion webhook, %s: %s. Any request that needs a conversion would fail, "+
				"which can block garbage collection and the deletion of namespaces", text.Count(len(same), "CRD"), backendOf(same[0]), text.Some(names)),
		})
	}
	return problems
}

// passing lists the deleted objects whose deletion has to pass a webhook.
func (d deletion) passing(w *admission.Webhook) []cluster.Object {
	return values.Filter(d.Deleted, func(object cluster.Object) bool {
		return slices.ContainsFunc(requestsFor(object), func(request admission.Request) bool {
			return slices.ContainsFunc(admission.Matching(d.r, request, object), func(m admission.Match) bool { return m.Webhook == w })
		})
	})
}
