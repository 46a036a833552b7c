package drain

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/profiles"
	"github.com/pastgrace/pastgrace/internal/text"
)

// inProjectsTerms explains a budget that a profile knows. One that its project lifts during a drain is a risk, until the
// drain has lasted longer than that takes.
func (d *Drain) inProjectsTerms(o Obstacle, b *budget, pod Pod, profile *profiles.Budget) Obstacle {
	o.Summary, o.NextSteps = b.String()+" allows no eviction. "+profile.Why, []api.Step{pod.advice(profile.Advice)}
	if only := d.onlyCopies(pod, profile.Copies); len(only) > 0 {
		o.Summary += ". This node has the only copy of " + text.Some(only)
	}
	start := startOf(d.nodeObject())
	return o.riskIf(profile.LiftedByDrain && (!d.UnderWay || (!start.IsZero() && d.r.Clock().Now.Sub(start) < stalledAfter)))
}

func (d *Drain) onlyCopies(pod Pod, copies *profiles.Copies) []string {
	if copies == nil {
		return nil
	}
	resource, offered := cluster.Discover(d.r).Lookup(copies.Kind.GroupKind())
	if !offered {
		return nil
	}
	type key struct {
		profiles.Copies
		namespace string
	}
	nodes := cluster.Memo(d.r, key{*copies, pod.Namespace}, func() map[string]sets.Set[string] {
		objects, _ := d.r.Optional().List(cluster.Query{Kind: resource.Generic(), Namespace: pod.Namespace})
		nodes := map[string]sets.Set[string]{}
		for _, object := range objects {
			content := object.Content()
			nodes[content.TextAt(copies.Of)] = nodes[content.TextAt(copies.Of)].Union(sets.New(content.TextAt(copies.Node)))
		}
		return nodes
	})
	return slices.DeleteFunc(slices.Sorted(maps.Keys(nodes)), func(data string) bool { return !nodes[data].Delete("").Equal(sets.New(d.Node.Name)) })
}
