package forecast

import (
	"fmt"
	"slices"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/cluster/graph"
	"github.com/pastgrace/pastgrace/internal/cluster/owner"
	"github.com/pastgrace/pastgrace/internal/cluster/rules"
	"github.com/pastgrace/pastgrace/internal/profiles"
	"github.com/pastgrace/pastgrace/internal/values"
)

// stuck gives the objects that are stuck already the finding that they have everywhere else.
func (d deletion) stuck() []Problem {
	causes := graph.RootCauses(graph.Of(d.r).Follow(values.Filter(d.Deleted, cluster.Object.Deleting)...))
	return values.Map(causes, func(c graph.RootCause) Problem {
		return Problem{
			Reason: Reason(c.Reason), Certain: true, Summary: "Stuck already: " + c.Summary, Culprit: c.Culprit, key: c.Identity(),
			objects: values.Map(c.Blocked, func(n *graph.Node) cluster.Object { return n.Object }), fix: values.First(c.Steps, 1),
		}
	})
}

func (d deletion) finalizers() (problems []Problem) {
	for _, object := range values.Filter(d.Deleted, func(o cluster.Object) bool { return !o.Deleting() }) {
		for _, dependence := range rules.Dependences(d.r, object) {
			found := d.keptBy(object, dependence)
			if dependence.Owner != nil {
				found = append(found, d.ownerOf(object, dependence.Name, *dependence.Owner)...)
			}
			for _, p := range found {
				p.objects = []cluster.Object{object}
				problems = append(problems, p)
			}
		}
	}
	return problems
}

func (d deletion) keptBy(object cluster.Object, dependence rules.Dependence) []Problem {
	staying := values.Filter(dependence.KeptBy, func(o cluster.Object) bool { return d.stays(o) && !o.Deleting() })
	if len(staying) == 0 {
		return nil
	}
	keeps := "probably keeps"
	if dependence.Known {
		keeps = "keeps"
	}
	return []Problem{{
		Reason: StillInUse, Certain: dependence.Known, Culprit: cause.CulpritOf(staying[0]), key: cause.Key{Object: object.Ref()}, risk: !dependence.Known,
		Summary: fmt.Sprintf("Finalizer %s %s it while it is used by %s, which would stay", dependence.Name, keeps, cluster.Names(staying)),
		fix:     []api.Step{cause.Step(staying[0], catalogue.RemoveUse, cause.Subject(object.Reference()))},
	}}
}

// ownerOf says why a finalizer's owner would not remove it.
func (d deletion) ownerOf(object cluster.Object, finalizer string, o owner.Owner) []Problem {
	p := Problem{Culprit: cause.Finalizer(finalizer), key: cause.Key{Culprit: cause.Finalizer(finalizer)}, phase: finalized}
	if o.Workload.Exists() {
		p.key = cause.Key{Object: o.Workload.Ref()}
	}
	if d.Has(o.Workload) {
		p.first = []cluster.Object{d.topmost(object, o.Workload)}
	}
	switch {
	case o.State.IsDown():
		p.Reason, p.Certain, p.fix = OwnerNotWorking, o.Basis == api.BasisSeen, []api.Step{o.Step(object, o.State)}
		p.Summary = "Finalizer " + finalizer + " would remain, since its " + o.Describe()
	case o.State == cause.OwnerNotFound, o.State == cause.OwnerUnknown:
		p.Reason, p.risk, p.fix = OwnerNotWorking, o.State == cause.OwnerUnknown, []api.Step{o.Step(object, o.State)}
		p.Summary = "The owner of finalizer " + finalizer + " was not found: " + o.Detail
	case d.Has(o.Workload):
		p.Reason = OwnerDeletedTogether
		p.Summary = fmt.Sprintf("Finalizer %s is removed by %s, which would be deleted too. It remains unless that finishes first, which is a race",
			finalizer, describe(o))
	case o.Workload.Exists():
		lost := values.Filter(slices.Concat(o.Needs(d.r, object), d.credentialsOf(object)), d.Has)
		if len(lost) == 0 {
			return nil
		}
		p.Reason, p.risk, p.first = OwnerLosesAccess, true, []cluster.Object{d.topmost(object, lost...)}
		p.Summary = fmt.Sprintf("To remove finalizer %s, %s may need %s, which could be deleted first", finalizer, describe(o), cluster.Names(lost))
	default:
		return nil
	}
	return []Problem{p}
}

func describe(o owner.Owner) string {
	if o.Basis == api.BasisSeen {
		return o.Workload.Located()
	}
	return o.Workload.Located() + " (probably, since " + o.Grounds + ")"
}

// credentialsOf returns the deleted Secrets that a custom resource names in a field about Secrets or credentials.
func (d deletion) credentialsOf(object cluster.Object) (named []cluster.Object) {
	if !object.Kind.IsCustom() || len(d.ofKind(cluster.Secrets)) == 0 {
		return nil
	}
	object, _ = rules.ReadInFull(d.r, object)
	object.Content().EachMap("spec", func(path profiles.Field, fields cluster.Value) {
		for name, value := range fields.Fields {
			field := strings.ToLower(string(path) + "." + name)
			// A connection Secret is one that the controller writes.
			if (strings.Contains(field, "secret") || strings.Contains(field, "credential")) && !strings.Contains(field, "writeconnection") {
				secret, _ := d.r.Optional().Get(cluster.Secrets, object.Namespace, value.Text)
				named = append(named, secret)
			}
		}
	})
	slices.SortFunc(named, func(a, b cluster.Object) int { return strings.Compare(a.Name, b.Name) })
	return named
}

// orphans finds the custom resources that would stay and lose their finalizer's owner.
func (d deletion) orphans() (problems []Problem) {
	if len(slices.Concat(d.ofKind(cluster.Deployments), d.ofKind(cluster.StatefulSets), d.ofKind(cluster.DaemonSets))) == 0 {
		return nil
	}
	for _, resource := range values.Filter(cluster.Discover(d.r).Resources, cluster.Resource.IsCustom) {
		objects, _ := d.r.List(cluster.Query{Kind: resource.Kind, By: cluster.Finalized})
		for _, object := range values.Filter(objects, d.stays) {
			for _, finalizer := range object.Finalizers {
				if o := owner.Find(d.r, object, finalizer); d.Has(o.Workload) {
					problems = append(problems, Problem{
						Reason: OwnerDeletedFirst, Certain: o.Basis == api.BasisSeen, Culprit: cause.CulpritOf(o.Workload), key: cause.Key{Object: o.Workload.Ref()},
						Summary: "These would stay, and hang whenever they are deleted: their finalizers are removed by " + describe(o) + ", which would be gone",
						objects: []cluster.Object{object}, first: []cluster.Object{object}, phase: finalized,
					})
				}
			}
		}
	}
	return problems
}
