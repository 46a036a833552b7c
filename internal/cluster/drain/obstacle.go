package drain

import (
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Obstacle is one thing in a drain's way. The steps take the first of its pods as their example.
type Obstacle struct {
	Reason  Reason      `json:"reason"`
	Summary string      `json:"summary"`
	Culprit api.Culprit `json:"culprit,omitzero"`
	// Pods are written namespace/name.
	Pods      []string   `json:"pods,omitempty"`
	NextSteps []api.Step `json:"nextSteps,omitempty"`

	// Risk marks what is not known to block this drain.
	Risk bool `json:"-"`
	// Objects holds the pods, and Budgets the PodDisruptionBudgets that refuse their eviction.
	Objects, Budgets []cluster.Object `json:"-"`
	// variant tells apart the obstacles that the reason, the culprit, the budgets and the steps do not.
	variant string
}

// Reason is one of the constants below or, for a pod that is stuck or would be, the reason of that finding.
type Reason string

// The obstacles that only a drain has.
const (
	DrainRefusesPod       Reason = "DrainRefusesPod"
	DisruptionOptedOut    Reason = "DisruptionOptedOut"
	BudgetsOverlap        Reason = "BudgetsOverlap"
	BudgetAllowsNone      Reason = "BudgetAllowsNone"
	BudgetRunsOut         Reason = "BudgetRunsOut"
	EvictionRefused       Reason = "EvictionRefused"
	DrainWaitsForNode     Reason = "DrainWaitsForNode"
	GraceOutlastsDrain    Reason = "GraceOutlastsDrain"
	WebhookDown           Reason = "WebhookDown"
	WebhookOnlyOnNode     Reason = "WebhookOnlyOnNode"
	AdmissionMayRefuse    Reason = "AdmissionMayRefuse"
	FinalizerWithoutOwner Reason = "FinalizerWithoutOwner"
	CSIDriverMissing      Reason = "CSIDriverMissing"
	CSIDriverEvictedFirst Reason = "CSIDriverEvictedFirst"
	NodeFaulty            Reason = "NodeFaulty"
	DrainStalled          Reason = "DrainStalled"
)

// For returns the obstacle with its pods set.
func (o Obstacle) For(pods ...cluster.Object) Obstacle {
	o.Objects, o.Pods = pods, values.Map(pods, func(pod cluster.Object) string { return pod.Namespace + "/" + pod.Name })
	return o
}

func (p Pod) obstacle(reason Reason, summary string, steps ...api.Step) Obstacle {
	return Obstacle{Reason: reason, Summary: summary, NextSteps: steps}.For(p.Object)
}

func (p Pod) step(template catalogue.Template, params ...api.StepParams) api.Step {
	return cause.Step(p.Object, template, append(params, api.StepParams{catalogue.Node: p.Spec.NodeName})...)
}

func (o Obstacle) by(kind api.CulpritKind, name string) Obstacle {
	o.Culprit = api.Culprit{Kind: kind, Name: name}
	return o
}

func (o Obstacle) riskIf(risk bool) Obstacle {
	o.Risk = risk
	return o
}

func (o Obstacle) as(variant string) Obstacle {
	o.variant = variant
	return o
}

// Key is equal for the obstacles that one fix would remove.
func (o Obstacle) Key() cause.Key {
	key := cause.Key{Reason: api.Reason(o.Reason), Culprit: o.Culprit, Variant: o.variant}
	for _, step := range o.NextSteps {
		key.Variant += " " + string(step.ID)
	}
	if len(o.Budgets) > 0 {
		key.Object = o.Budgets[0].Ref()
	}
	return key
}

func merge(obstacles []Obstacle) []Obstacle {
	type key struct {
		cause.Key
		risk bool
	}
	groups := values.GroupBy(obstacles, func(o Obstacle) key { return key{o.Key(), o.Risk} })
	return values.Map(groups, func(group []Obstacle) Obstacle {
		pods := slices.Concat(values.Map(group, func(o Obstacle) []cluster.Object { return o.Objects })...)
		return group[0].For(slices.CompactFunc(pods, func(a, b cluster.Object) bool { return a.Ref() == b.Ref() })...)
	})
}
