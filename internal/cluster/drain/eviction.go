package drain

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/admission"
	"github.com/pastgrace/pastgrace/internal/profiles"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// tryEviction is the API server's own answer, if the source may ask for it.
func (d *Drain) tryEviction(pod Pod) cluster.DryRunResult {
	if !cluster.IsActive(pod.Pod) {
		return cluster.DryRunResult{}
	}
	return d.r.Try(cluster.VerbEvict, pod.Object, "")
}

// admissionWasAsked reports whether a dry run has shown what the webhooks and policies say to an eviction.
func (d *Drain) admissionWasAsked(pod Pod) bool {
	outcome := d.tryEviction(pod).Outcome
	return outcome != cluster.NotSent && outcome != cluster.Inconclusive
}

// refusedEvictions gives the refusals that no other obstacle has explained.
func (d *Drain) refusedEvictions(explained []Obstacle) []Obstacle {
	var obstacles []Obstacle
	for _, pod := range d.needKubelet() {
		result, profile := d.tryEviction(pod), d.r.Profiles().Eviction(pod.Labels)
		isExplained := func(reasons ...Reason) bool {
			return slices.ContainsFunc(explained, func(o Obstacle) bool {
				return slices.Contains(reasons, o.Reason) && o.Objects[0].Ref() == pod.Object.Ref()
			})
		}
		switch cannotMove := d.cannotMove(pod, profile); {
		case result.Outcome == cluster.RefusedByBudget && !isExplained(BudgetAllowsNone, BudgetsOverlap):
			obstacles = append(obstacles, pod.obstacle(BudgetAllowsNone, "A dry run of the eviction is refused: "+text.Quote(result.Message),
				pod.step(catalogue.CompareBudgets)).as(pod.Namespace))
		case result.Outcome == cluster.Refused && cannotMove == "" && !isExplained(WebhookDown):
			obstacles = append(obstacles, d.refusedEviction(pod, result.Message, profile))
		case cannotMove != "" && (result.Outcome == cluster.Refused || !d.admissionWasAsked(pod)):
			obstacles = append(obstacles, pod.obstacle(EvictionRefused, profile.Why+". "+cannotMove, pod.advice(profile.Advice)).as(string(pod.UID)))
		}
	}
	return obstacles
}

func (d *Drain) refusedEviction(pod Pod, message string, profile *profiles.Eviction) Obstacle {
	culprit, steps := admission.Explain(d.r, message)
	o := pod.obstacle(EvictionRefused, "A dry run of the eviction is refused: "+text.Quote(message), steps...)
	if o.Culprit = culprit; profile != nil && slices.ContainsFunc(profile.MovesPod, func(part string) bool { return strings.Contains(message, part) }) {
		o.Summary, o.NextSteps, o.Risk = o.Summary+". That starts to move the pod, so the drain only waits", nil, true
	}
	return o
}

// cannotMove quotes the condition because of which a project's webhook refuses a pod's eviction, or is empty.
func (d *Drain) cannotMove(pod Pod, profile *profiles.Eviction) string {
	if profile == nil || profile.RefusedUnless == "" || pod.Object.Controller() == nil {
		return ""
	}
	resource, offered := cluster.Discover(d.r).Lookup(cluster.KindOfOwner(*pod.Object.Controller()).GroupKind())
	if !offered || !resource.IsCustom() {
		return ""
	}
	controller, _ := d.r.Optional().Get(resource.Generic(), pod.Namespace, pod.Object.Controller().Name)
	condition := values.Find(values.OrZero(cluster.As[cluster.Generic](controller)).Status.Conditions, func(c cluster.Condition) bool {
		return c.Type == profile.RefusedUnless && c.Status == metav1.ConditionFalse
	})
	if condition == nil || !controller.Content().Passes(profile.RefusedWhen) {
		return ""
	}
	return controller.Reference() + " reports " + condition.Type + "=False: " + text.Quote(condition.Message)
}

func (p Pod) advice(advice profiles.Advice) api.Step {
	return p.step(catalogue.FollowProfile, api.StepParams{catalogue.Subject: advice.Instead, catalogue.Resource: advice.Show})
}
