package view

import (
	"fmt"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster/explain"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/values"
)

func (p *printer) allView() {
	causes := explain.RootCauses(p.Objects)
	p.allHeadline(len(causes))
	explained, _ := firstOf(causes, p.limit(problemsShown))
	for _, cause := range explained {
		p.rootCause(cause)
	}
	var titles []string
	for _, cause := range causes[len(explained):] {
		titles = append(titles, rootTitle(cause))
	}
	p.bullets(indent(0), "Further root causes, which -o wide explains:", p.bounded(titles))

	var moving []string
	for _, r := range slices.DeleteFunc(slices.Clone(p.Objects), explain.Result.Blocked) {
		moving = append(moving, r.Object.Located()+": "+r.Summary)
	}
	p.bullets(indent(0), "Being deleted and not stuck:", p.bounded(moving))
}

func (p *printer) allHeadline(causes int) {
	if stuck := len(values.Filter(p.Objects, explain.Result.Blocked)); stuck > 0 {
		p.paragraph(indent(0), bold, fmt.Sprintf("Stuck: %s, behind %s.", words.Count(stuck, "object"), words.Count(causes, "root cause")))
		return
	}
	line, t := "Nothing is stuck", green
	if p.Scope.Namespace != "" {
		line += " in namespace " + p.Scope.Namespace
	}
	if p.Partial {
		line, t = line+" among what could be read", yellow
	}
	looked := words.Count(p.KindsSeen, "kind") + " looked at"
	if p.Dump {
		looked = "the dump holds " + words.Count(p.KindsSeen, "kind") + " and " + words.Count(p.PodsSeen, "pod")
	}
	p.paragraph(indent(0), t, line+" ("+looked+").")
}

func rootName(root explain.Root) string {
	name := string(root.Cause.Reason)
	if culprit := root.Cause.Culprit; culprit.Kind == api.CulpritObject {
		name += ": " + culprit.Name
	} else if culprit.Name != "" {
		name += fmt.Sprintf(": %s %s", culprit.Kind, culprit.Name)
	} else if lead := root.Repair.Culprit; lead.Name != "" {
		name += fmt.Sprintf(": perhaps %s %s", lead.Kind, lead.Name)
	}
	if owner := root.Cause.Owner; root.Repair.Culprit.Kind == api.CulpritObject && owner.Workload.Name != "" {
		return fmt.Sprintf("%s: finalizers of %s (%s)", root.Cause.Reason, owner.Workload.Reference(), owner.State)
	}
	return name
}

func rootTitle(cause explain.RootCause) string {
	return rootName(cause.Root) + ", holding " + words.Count(cause.Held, "object")
}

func (p *printer) rootCause(cause explain.RootCause) {
	p.blank()
	p.paragraph(indent(0), red, rootTitle(cause))
	c := p.newChain(&cause.Repair)
	p.tree("", c.objects(cause.Tops, ""))
	c.atStake(indent(1))
	heading := "Next:"
	if cause.Held > 1 && len(cause.Tops) > 1 {
		heading = "Next, taking " + cause.Of.Object.Reference() + " as the example:"
	}
	p.evidence(cause.Root)
	p.steps(indent(1), heading, cause.Steps())
}

// evidence adds with -o wide what the tree does not hold of a pod.
func (p *printer) evidence(root explain.Root) {
	if p.wide() && root.Of.Kind == api.KindPod {
		p.bullets(indent(1), "Evidence for "+podName(*root.Of)+":", root.Of.Evidence)
	}
}

func (p *printer) objectView() {
	if p.NotDeleting {
		p.paragraph(indent(0), green, fmt.Sprintf("%s %s is not being deleted.", p.Scope.Kind.Kind, p.Scope.Name))
	}
	for _, r := range p.Objects {
		p.blank()
		if r.Blocked() {
			p.paragraph(indent(0), red, fmt.Sprintf("%s: %s for %s (blocker %s)", r.Object.Located(), r.Reason, p.Clock.Age(r.Since), r.Blocker))
		} else {
			p.paragraph(indent(0), green, fmt.Sprintf("%s is not stuck: %s", r.Object.Located(), r.Reason))
		}
		c := p.newChain(nil)
		top := c.object(r, r.Namespace)
		p.tree("", []branch{top})
		c.atStake(indent(1))
		p.rootSteps(r.Roots)
	}
}

// rootSteps gives each root cause its own steps.
func (p *printer) rootSteps(roots []explain.Root) {
	listed, rest := firstOf(roots, p.limit(podsShown))
	for _, root := range listed {
		heading := "Next:"
		if len(roots) > 1 {
			heading = fmt.Sprintf("Next, for %s (%s):", root.Of.Object.Reference(), rootName(root))
		}
		p.evidence(root)
		p.steps(indent(1), heading, root.Steps())
	}
	if rest > 0 {
		p.blank()
		p.paragraph(indent(1), faint, "The steps for "+words.Count(rest, "further root cause")+" are in -o wide.")
	}
}
