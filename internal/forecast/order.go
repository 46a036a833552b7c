package forecast

import (
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/values"
)

// phase is a place in the order. Each phase needs what the later ones delete.
type phase int

const (
	// consumers are the workloads whose pods must unmount, finalized the objects that a controller must finalize, and
	// registrations the webhooks and APIServices.
	consumers phase = iota
	finalized
	registrations
)

// topmost returns the highest deleted owner of an object, which would otherwise create the object again. It stops below
// a namespace, and below an owner that would take something needed along.
func (d deletion) topmost(object cluster.Object, needed ...cluster.Object) cluster.Object {
	line := d.ancestors(object)
	spared := slices.Concat(values.Map(needed, d.ancestors)...)
	for i, ancestor := range line[1:] {
		if ancestor.Kind.Is(cluster.Namespaces) || slices.ContainsFunc(spared, func(o cluster.Object) bool { return o.Ref() == ancestor.Ref() }) {
			return line[i]
		}
	}
	return line[len(line)-1]
}

// ancestors lists an object, its controller, and so on, for as long as they are deleted.
func (d deletion) ancestors(object cluster.Object) []cluster.Object {
	const deepest = 16 // owner references can form a cycle
	line := []cluster.Object{object}
	for len(line) < deepest && object.Controller() != nil {
		if object, _ = cluster.OwnerOf(d.r, object, *object.Controller()); !d.Has(object) {
			break
		}
		line = append(line, object)
	}
	return line
}

func (d deletion) order(problems []Problem, fromManifest bool) (steps []api.Step) {
	for _, fix := range slices.Concat(values.Map(problems, func(p Problem) []api.Step { return p.fix })...) {
		if !slices.ContainsFunc(steps, func(s api.Step) bool { return s.Action == fix.Action && s.Command == fix.Command }) {
			steps = append(steps, fix)
		}
	}
	steps = append(steps, catalogue.ConfirmDeletion.Step(nil))
	for at, template := range []catalogue.Template{consumers: catalogue.DeleteConsumers, finalized: catalogue.DeleteFinalized, registrations: catalogue.DeleteRegistrations} {
		inPhase := values.Filter(problems, func(p Problem) bool { return p.phase == phase(at) })
		objects := distinct(slices.Concat(values.Map(inPhase, func(p Problem) []cluster.Object { return p.first })...))
		// One command for each namespace deletes its objects together, so that none waits for a later command.
		for _, together := range values.GroupBy(objects, func(o cluster.Object) string { return o.Namespace }) {
			steps = append(steps, d.deleteStep(template, together))
		}
	}
	if fromManifest {
		return append(steps, catalogue.DeleteManifest.Step(nil))
	}
	return append(steps, cause.Step(d.subjects[0], catalogue.DeleteSubject))
}

// deleteStep names each object or, where they are many and their namespace is deleted anyway, their kinds.
func (d deletion) deleteStep(template catalogue.Template, objects []cluster.Object) api.Step {
	const mostNames = 10
	step, words := cause.Step(objects[0], template), values.Map(objects, cluster.Object.Reference)
	if len(objects) > mostNames && d.Namespaces.Has(objects[0].Namespace) && !slices.ContainsFunc(objects, func(o cluster.Object) bool { return !o.Kind.IsCustom() }) {
		kinds := values.GroupBy(objects, func(o cluster.Object) string { return o.Kind.GroupResource().String() })
		words = []string{kinds[0][0].Kind.GroupResource().String(), "--all"}
		for _, same := range kinds[1:] {
			words[0] += "," + same[0].Kind.GroupResource().String()
		}
	}
	return catalogue.WithArguments(step, words...)
}
