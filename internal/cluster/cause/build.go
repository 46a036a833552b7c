package cause

import (
	"maps"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Seen is an edge that was read from the API server.
func Seen(from, to api.End, facts ...string) api.Edge {
	return api.Edge{From: from, To: to, Basis: api.BasisSeen, Facts: facts}
}

// Reported is an edge that another component has stated.
func Reported(from, to api.End, facts ...string) api.Edge {
	return api.Edge{From: from, To: to, Basis: api.BasisReported, Facts: facts}
}

// Finalizer returns a finalizer as a culprit.
func Finalizer(name string) api.Culprit { return api.Culprit{Kind: api.CulpritFinalizer, Name: name} }

// CulpritOf returns an object as a culprit.
func CulpritOf(object cluster.Object) api.Culprit {
	if object.IsPod() {
		return api.Culprit{Kind: api.CulpritPod, Name: object.Name}
	}
	return api.Culprit{Kind: api.CulpritObject, Name: object.Reference()}
}

// BlockedBy is the cause of an object that waits for another, which is not being deleted.
func BlockedBy(reason api.Reason, other cluster.Object, summary string, steps ...api.Step) Cause {
	return Cause{Reason: reason, Culprit: CulpritOf(other), Key: Key{Reason: reason, Object: other.Ref()}, Summary: summary, Steps: steps}
}

// WaitFor is the cause of an object that waits for the deletion of others.
func WaitFor(reason api.Reason, summary string, others ...cluster.Object) Cause {
	return Cause{Reason: reason, Summary: summary, WaitsOn: others}
}

// Step fills in a step about an object.
func Step(object cluster.Object, template catalogue.Template, params ...api.StepParams) api.Step {
	all := api.StepParams{catalogue.Namespace: object.Namespace, catalogue.Object: object.Reference()}
	switch {
	case object.IsPod():
		all[catalogue.Pod], all[catalogue.UID] = object.Name, string(object.UID)
	case object.Kind.Is(cluster.Nodes):
		all[catalogue.Node] = object.Name
	}
	for _, more := range params {
		maps.Copy(all, more)
	}
	if all[catalogue.Namespace] == "" {
		template = template.ClusterScoped()
	}
	return template.Step(all)
}

// Steps fills in several steps about an object.
func Steps(object cluster.Object, templates ...catalogue.Template) []api.Step {
	return values.Map(templates, func(template catalogue.Template) api.Step { return Step(object, template) })
}

// Subject is the parameter for whatever else a step's action names.
func Subject(name string) api.StepParams { return api.StepParams{catalogue.Subject: name} }
