package view

import (
	"fmt"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster/explain"
	"github.com/pastgrace/pastgrace/internal/values"
)

// chain draws objects, and beneath each what it waits for.
type chain struct {
	*printer
	// only, unless nil, leaves out what does not lead to one root cause.
	only *explain.Repair
	// drawn holds the objects that have been followed, and stakes what was said to be at stake in them.
	drawn  map[api.End]bool
	stakes []string
}

func (p *printer) newChain(only *explain.Repair) *chain {
	return &chain{printer: p, only: only, drawn: map[api.End]bool{}}
}

// object names the namespace only where it differs from that of the object above.
func (c *chain) object(r explain.Result, namespace string) branch {
	name := r.Object.Located()
	if r.Object.Namespace == namespace {
		name = r.Object.Reference()
	}
	if r.Reason == api.DeletionCycle {
		return branch{text: name + " again. " + r.Summary, tone: bold}
	}
	if c.drawn[r.Object.End()] {
		return branch{text: name + ", as above"}
	}
	c.drawn[r.Object.End()] = true
	if r.Warning != "" && !slices.Contains(c.stakes, sentence(r.Warning)) {
		c.stakes = append(c.stakes, sentence(r.Warning))
	}
	if namespace = r.Object.Namespace; r.Kind == api.KindNamespace {
		namespace = r.Name
	}
	b := branch{text: name + " (" + c.state(r) + ")", behind: c.causes(r, namespace)}
	if len(b.behind) == 1 {
		only := b.behind[0]
		return branch{b.text + ": " + only.text, only.behind, only.tone}
	}
	return b
}

func (c *chain) state(r explain.Result) string {
	switch {
	case !r.Blocked() && r.Kind == api.KindPod:
		return "not stuck, deadline " + c.deadline(r)
	case !r.Blocked():
		return "not stuck"
	case r.Kind != api.KindPod:
		return "stuck for " + c.Clock.Age(r.Since)
	}
	state := fmt.Sprintf("%s for %s", r.Reason, c.Clock.Age(r.Since))
	if r.Node != "" {
		state += " on " + r.Node
	}
	return fmt.Sprintf("%s, force delete %s, %s", state, r.ForceDelete, c.source(r))
}

// causes draws an object that is waited for both directly and through another only in the longer chain.
func (c *chain) causes(r explain.Result, namespace string) []branch {
	indirect := map[api.End]bool{}
	for _, cause := range r.Causes {
		for _, beneath := range cause.Beneath {
			for _, further := range beneath.Causes {
				for _, object := range further.Beneath {
					indirect[object.Object.End()] = object.Reason != api.DeletionCycle
				}
			}
		}
	}
	var branches []branch
	for _, cause := range r.Causes {
		beneath := values.Filter(cause.Beneath, func(b explain.Result) bool {
			return !indirect[b.Object.End()] && (c.only == nil || b.Reaches(*c.only))
		})
		own := cause.IsRoot() && (c.only == nil || r.RepairOf(cause) == *c.only)
		if !own && len(beneath) == 0 && (c.only != nil || len(cause.Beneath) > 0) {
			continue
		}
		b := branch{text: cause.Summary, behind: slices.Concat(branchesOf(cause.Edges), c.objects(beneath, namespace))}
		if own {
			b.tone = bold
		}
		branches = append(branches, b)
	}
	listed, rest := firstOf(branches, c.limit(problemsShown))
	return withRest(listed, rest)
}

// objects draws the first few, and of the rest those that lead to a root cause of their own.
func (c *chain) objects(results []explain.Result, namespace string) []branch {
	var branches []branch
	met, rest := map[explain.Repair]bool{}, 0
	for _, r := range results {
		novel := len(r.Roots) > 0 && !met[r.Roots[0].Repair] && c.only == nil && len(branches) < problemsShown
		if len(branches) >= c.limit(objectsShown) && !novel {
			rest++
			continue
		}
		if branches = append(branches, c.object(r, namespace)); len(r.Roots) > 0 {
			met[r.Roots[0].Repair] = true
		}
	}
	return withRest(branches, rest)
}

func withRest(branches []branch, rest int) []branch {
	if rest == 0 {
		return branches
	}
	return append(branches, branch{text: more(rest), tone: faint})
}

func (c *chain) atStake(m margin) {
	if len(c.stakes) == 0 {
		return
	}
	c.blank()
	c.paragraph(m, bold, "At stake:")
	for _, stake := range c.stakes {
		c.paragraph(m.with("- "), yellow, stake)
	}
}
