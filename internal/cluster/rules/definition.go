package rules

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/admission"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/cluster/owner"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

const definitionCleanup = "customresourcecleanup.apiextensions.k8s.io"

// definitionRules mirror the API server's CRDFinalizer, which deletes every instance and waits until they are gone.
// https://github.com/kubernetes/apiextensions-apiserver/blob/v0.34.3/pkg/controller/finalizer/crd_finalizer.go
func definitionRules() kindRules {
	return kindRules{
		kind: cluster.Definitions, waitsFor: definitionWaitsFor, protections: map[string]protection{definitionCleanup: instancesRemain},
		atStake: func(r cluster.Reader, definition cluster.Object) string {
			if instancesRemain(r, definition).Result == api.Clear {
				return ""
			}
			return "Removing the finalizer of " + definition.Name + " would strand its instances in etcd, to reappear when it is installed again"
		},
	}
}

// InstanceKind returns a CRD's kind at a served version, and at the stored one if that is served, since it needs no conversion.
func InstanceKind(definition *cluster.Definition) cluster.Kind {
	gvk := schema.GroupVersionKind{Group: definition.Spec.Group, Kind: definition.Spec.Names.Kind}
	for _, version := range definition.Spec.Versions {
		if version.Served && (version.Storage || gvk.Version == "") {
			gvk.Version = version.Name
		}
	}
	return cluster.Kind{GroupVersionKind: gvk, Resource: definition.Spec.Names.Plural}
}

func definitionWaitsFor(r cluster.Reader, object cluster.Object, finalizer evidence.Finalizer) []cause.Cause {
	definition := cluster.As[cluster.Definition](object)
	if definition == nil || finalizer.Name != definitionCleanup {
		return nil
	}
	instances, coverage := r.List(cluster.Query{Kind: InstanceKind(definition)})
	var said []api.Edge
	var reportsConversion bool
	if coverage.Err != nil {
		said = append(said, cause.Seen(object.End(), lifecycle.APIServer.End(), "Listing its instances returns "+text.Quote(coverage.Err.Error())))
		reportsConversion = failingConversion.MatchString(coverage.Err.Error())
	}
	for _, m := range owner.Messages(r, object) {
		said = append(said, m.Edge(r.Clock(), object.End(), lifecycle.APIServer.End(), true))
		reportsConversion = reportsConversion || failingConversion.MatchString(m.Text)
	}
	var causes []cause.Cause
	// A message may be out of date, so a list that works decides.
	if down := conversionOf(r, object.Name).IsDown(); (down && len(instances) > 0) || ((down || reportsConversion) && !coverage.Complete()) {
		causes = append(causes, conversionFailure(r, object, object.Name, fmt.Sprint(coverage.Err), said...))
	}
	if causes = append(causes, waitForDeletionOf(r, object, instances, "The CRD waits for its instances:", "The API server")...); len(causes) > 0 {
		return causes
	}
	c := unreadable(object, "The CRD waits for its instances, which could not be read", InstanceKind(definition))
	if coverage.Outcome == cluster.Seen {
		c = cause.Cause{
			Reason: api.APIServerFinalizerPending, Culprit: cause.Finalizer(finalizer.Name), Owner: cause.Owner{State: cause.OwnerBackingOff},
			Summary: "No instance is left. The API server, which removes finalizer " + finalizer.Name + ", may be backing off",
			Steps:   cause.Steps(object, catalogue.Retry),
		}
	}
	c.Edges = said
	return []cause.Cause{c}
}

func instancesRemain(r cluster.Reader, object cluster.Object) api.Check {
	definition := cluster.As[cluster.Definition](object)
	if definition == nil {
		return api.Check{Detail: "The CRD could not be read"}
	}
	instances, coverage := r.List(cluster.Query{Kind: InstanceKind(definition)})
	return remaining("Its instances", instances, coverage.Outcome == cluster.Seen)
}

var failingConversion = regexp.MustCompile(`conversion webhook for ([a-z0-9.-]+)/[a-z0-9]+, Kind=(\w+)`)

// conversionOf returns the state of a resource's conversion webhook, which is zero if it has none.
func conversionOf(r cluster.Reader, resource string) *admission.BackendState {
	if strings.Count(resource, ".") < 2 {
		return &admission.BackendState{} // a CRD's group has a dot
	}
	definition, _ := cluster.Get[cluster.Definition](r, cluster.Definitions, "", resource)
	return admission.BackendOf(values.OrZero(definition).Spec.Conversion.Webhook.ClientConfig).State(r)
}

func definitionEnd(resource string) api.End {
	return cluster.Object{Kind: cluster.Definitions, Name: resource}.End()
}

func conversionFailure(r cluster.Reader, object cluster.Object, resource, failure string, edges ...api.Edge) cause.Cause {
	c := cause.Cause{
		Reason: api.APIServerDiscoveryFailed, Culprit: api.Culprit{Kind: api.CulpritWebhook, Name: "conversion of " + resource},
		Summary: resource + " cannot be listed: its conversion webhook fails", Edges: edges, Steps: cause.Steps(object, catalogue.FindConversion),
	}
	conversion, definition := conversionOf(r, resource), object.End()
	if conversion.Backend == (admission.Backend{}) {
		return c
	}
	if !object.Kind.Is(cluster.Definitions) {
		definition = definitionEnd(resource)
		c.Edges = append(c.Edges, cause.Seen(object.End(), definition, "CRD "+resource+" has a conversion webhook"))
	}
	c.Summary, c.Edges = c.Summary+" at "+conversion.Describe(), append(c.Edges, conversion.Edge(definition))
	if c.Steps = []api.Step{conversion.Step(r, failure)}; !conversion.IsUp() {
		c.Steps = append(c.Steps, catalogue.DropConversion.Step(api.StepParams{catalogue.Resource: resource}))
	}
	return c
}
