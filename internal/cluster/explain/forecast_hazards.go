package explain

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/values"
)

// agentForecast is empty unless the node's agent has just answered. Anything older may have been mended.
func (c drainCase) agentForecast() api.Forecast {
	if !c.Looks.Answered(c.node.name) {
		return api.Forecast{}
	}
	return values.OrZero(c.report(c.node.name)).Status.Forecast
}

// hazards gives what the agent has seen beneath the pods that are still to be evicted.
func (c drainCase) hazards() []Obstacle {
	var obstacles []Obstacle
	for _, hazard := range c.agentForecast().Hazards {
		if !agentsGive(catalogue.Lookup(hazard.Reason)) {
			continue
		}
		said := statement{medium: inReport, finding: api.Finding{Reason: hazard.Reason, NextSteps: hazard.NextSteps}}
		for _, pod := range values.Filter(c.needKubelet(), func(pod *corev1.Pod) bool { return slices.Contains(hazard.Pods, pod.UID) }) {
			o := c.obstacle(pod, ObstacleReason(hazard.Reason), words.DefuseReport(hazard.Summary), said.rebuildSteps(c.params(pod))...)
			o.Culprit = api.Culprit{
				Kind: api.CulpritKind(words.DefuseReport(string(hazard.Culprit.Kind))), Name: words.DefuseReport(hazard.Culprit.Name),
				PID: hazard.Culprit.PID,
			}
			obstacles = append(obstacles, o.riskIf(!hazard.Certain))
		}
	}
	return obstacles
}

// hazardGaps says what the agent could not read beneath the running pods.
func (c drainCase) hazardGaps() (gaps []api.Unseen) {
	for _, unseen := range c.agentForecast().Unseen {
		gaps = append(gaps, api.Unseen{Source: api.Source(words.DefuseReport(string(unseen.Source))), Why: words.DefuseReport(unseen.Why)})
	}
	return gaps
}
