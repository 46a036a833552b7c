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
		for _, pod := range values.Filter(c.needKubelet(), func(pod *corev1.Pod) bool { return slices.Contains(hazard.Pods, pod.UID) }) {
			o := c.obstacle(pod, ObstacleReason(hazard.Reason), words.DefuseReport(hazard.Summary), c.remedies(hazard, pod)...)
			o.Culprit = api.Culprit{
				Kind: api.CulpritKind(words.DefuseReport(string(hazard.Culprit.Kind))), Name: words.DefuseReport(hazard.Culprit.Name),
				PID: hazard.Culprit.PID,
			}
			obstacles = append(obstacles, o.riskIf(!hazard.Certain))
		}
	}
	return obstacles
}

func (c drainCase) remedies(hazard api.Hazard, pod *corev1.Pod) []api.Step {
	said := statement{medium: inReport, finding: api.Finding{Reason: hazard.Reason, NextSteps: hazard.NextSteps}}
	// A hazard lies on the node, so no step that removes an object is its remedy.
	return values.Filter(said.rebuildSteps(c.params(pod)), func(step api.Step) bool { return !catalogue.RemovesObject(step.ID) })
}

// nodeRemedies gives the agent's steps for a fault of the whole node.
func (c drainCase) nodeRemedies() []api.Step {
	ofNode := values.Find(c.agentForecast().Hazards, func(h api.Hazard) bool { return len(h.Pods) == 0 })
	if ofNode == nil || !agentsGive(catalogue.Lookup(ofNode.Reason)) {
		return nil
	}
	return c.remedies(*ofNode, nil)
}

// hazardGaps says what the agent could not read beneath the running pods.
func (c drainCase) hazardGaps() (gaps []api.Unseen) {
	for _, unseen := range c.agentForecast().Unseen {
		gaps = append(gaps, api.Unseen{Source: api.Source(words.DefuseReport(string(unseen.Source))), Why: words.DefuseReport(unseen.Why)})
	}
	return gaps
}
