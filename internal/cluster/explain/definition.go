package explain

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
)

const definitionCleanup = "customresourcecleanup.apiextensions.k8s.io"

// definitionRules mirror the API server's CRDFinalizer, which deletes every instance and waits for them to go.
type definitionRules struct{}

func (definitionRules) covers(kind cluster.Kind) bool { return kind.Is(cluster.Definitions) }

// instancesOf asks for a version that is served, and for the stored one if it is, since that needs no conversion.
func instancesOf(definition *cluster.Definition) cluster.Query {
	gvk := schema.GroupVersionKind{Group: definition.Spec.Group, Kind: definition.Spec.Names.Kind}
	for _, version := range definition.Spec.Versions {
		if version.Served && (version.Storage || gvk.Version == "") {
			gvk.Version = version.Name
		}
	}
	return cluster.Query{Kind: cluster.Kind{GroupVersionKind: gvk, Resource: definition.Spec.Names.Plural}}
}

func (definitionRules) waitsOn(c objectCase, finalizer evidence.Finalizer) []Cause {
	definition := cluster.As[cluster.Definition](c.object)
	if definition == nil || finalizer.Name != definitionCleanup {
		return nil
	}
	listing, conversion, remarks := instancesOf(definition), c.convertedBy(definition.Name), c.remarks()
	if !c.read(append(c.backendNeeds(conversion), listing)...) {
		return notReadYet()
	}
	var said []api.Edge
	if err := c.Coverage(listing).Err; err != nil {
		said = append(said, seen(c.object.End(), lifecycle.APIServer.End(), "Listing its instances answers "+words.Quote(err.Error())))
	}
	for _, r := range remarks {
		said = append(said, c.remarkEdge(r, lifecycle.APIServer.End(), true))
	}
	instances := c.Objects(listing.Kind, "")
	conversionFails := c.down(conversion) && (len(instances) > 0 || !c.seenAll(listing))
	for _, edge := range said {
		// What was said may be out of date, so a listing that works decides.
		conversionFails = conversionFails || (failingConversion.MatchString(edge.Facts[0]) && !c.seenAll(listing))
	}
	var causes []Cause
	if conversionFails {
		causes = append(causes, c.conversionFailure(definition.Name, said...))
	}
	causes = append(causes, c.waitForDeletionOf(instances, "The definition waits for its instances:", "The API server")...)
	if len(causes) > 0 {
		return causes
	}
	cause := c.unreadable("The definition waits for its instances, which could not be read", listing.Kind)
	if c.Outcome(listing) == cluster.Seen {
		cause = Cause{
			Reason: api.APIServerFinalizerPending, Culprit: finalizerCulprit(finalizer), Owner: Owner{State: OwnerBackingOff},
			Summary: "No instance is left. The API server, which removes finalizer " + finalizer.Name + ", may be backing off",
			Steps:   []api.Step{c.step(catalogue.Retry, nil)},
		}
	}
	cause.Edges = said
	return []Cause{cause}
}

func (definitionRules) atStake(c objectCase) string {
	definition := cluster.As[cluster.Definition](c.object)
	if definition == nil {
		return ""
	}
	listing := instancesOf(definition)
	if c.Outcome(listing) == cluster.Seen && !c.Holds(listing.Kind, "") {
		return ""
	}
	return "Removing the finalizer of " + definition.Name + " would strand its instances in etcd, to reappear when it is installed again"
}
