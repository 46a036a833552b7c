package reports

import (
	"cmp"
	"fmt"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/text"
)

// Safety returns the statement's checks. Only a NodeReport has any.
func (s Statement) Safety() api.Safety { return s.finding.Safety }

// Apply replaces what the API alone gave with the statement. own holds the parameters that name the pod in a step.
func (s Statement) Apply(d *cause.Diagnosis, pod cluster.Object, clock cluster.Clock, own api.StepParams) {
	if s.medium == inReport {
		s.applyReport(d, pod, own)
	} else {
		s.applyMessage(d, pod, clock, own)
	}
	if d.ForceDelete.Reassures() && len(pod.Finalizers) > 0 {
		d.ForceDelete = api.Ineffective
	}
	if s.medium != inReport {
		d.Evidence = append(d.Evidence, VerdictEvidence(*d)...)
	}
	edges := d.WaitsOn
	if len(edges) == 0 && d.Culprit.Name != "" {
		edges = []api.Edge{cause.Reported(pod.End(), d.Culprit.End())}
	}
	d.Causes = []cause.Cause{{Reason: d.Reason, Stage: d.Stage, Culprit: d.Culprit, Summary: d.Summary, Steps: d.NextSteps, Edges: edges}}
}

// applyReport takes over a whole finding, so that it reads as it does on the node.
func (s Statement) applyReport(d *cause.Diagnosis, pod cluster.Object, own api.StepParams) {
	f := text.Rewrite(s.finding, text.DefuseReport)
	f.Origin, f.Phase, f.Replacement, f.NextSteps = api.OriginAgent, cmp.Or(d.Phase, f.Phase), api.Replacement{}, s.rebuildSteps(own)
	if f.Owners = nil; pod.Deleting() {
		f.Workload, f.Claims = d.Workload, d.Claims
	}
	if f.Blocked() {
		f.Since = cmp.Or(f.Since, d.Since)
	}
	if dropped := len(s.finding.NextSteps) - len(f.NextSteps); dropped > 0 {
		f.Unseen = append(f.Unseen, api.Unseen{Source: cluster.Reports.Source(), Why: fmt.Sprintf(
			"the report of node %s has %s that this plugin cannot verify; see the agent's log", f.Node, text.Count(dropped, "step"))})
	}
	d.Finding, d.Because = f, s.because
}

// applyMessage takes over the little that a condition or an Event holds. d has the API's verdict so far.
func (s Statement) applyMessage(d *cause.Diagnosis, pod cluster.Object, clock cluster.Clock, own api.StepParams) {
	said := s.finding
	d.Origin, d.Reason, d.Blocker, d.Summary, d.NextSteps = api.OriginAgent, said.Reason, said.Blocker, said.Summary, s.rebuildSteps(own)
	if hold := lifecycle.HoldWithoutGrace(pod.Finalizers); hold.Reason == d.Reason {
		d.Stage, d.Culprit = hold.Stage, hold.Culprit
	}
	if s.medium == inCondition {
		d.ObservedAt = said.ObservedAt // an Event has only the time of its writing
	}
	if !said.Blocked() {
		d.Summary, d.Since = "The agent saw the teardown resume "+clock.Relative(said.ObservedAt), time.Time{}
		return
	}
	if !said.Since.IsZero() && said.Since.Before(d.Since) {
		d.Since = said.Since
	}
	d.Evidence = append(d.Evidence, fmt.Sprintf("The agent last renewed its %s %s", s.medium, clock.Relative(said.ObservedAt)))
	if s.medium == inEvent {
		d.Evidence = append(d.Evidence, "Anyone can write such an Event, so it cannot show that the node is clean")
	}
	if s.medium != inEvent || said.ForceDelete.GraverThan(d.ForceDelete) {
		d.ForceDelete, d.Because, d.Safety = said.ForceDelete, s.because, nil
	}
	d.NextSteps = append(d.NextSteps, catalogue.SeeWholeFinding.Step(own))
}

// rebuildSteps builds a statement's steps again from the catalogue. Nothing else of them is shown, because people paste
// steps into a root shell.
func (s Statement) rebuildSteps(own api.StepParams) []api.Step {
	var steps []api.Step
	entry := catalogue.Lookup(s.finding.Reason)
	for _, claimed := range s.finding.NextSteps {
		if s.medium == inEvent {
			// Anyone can write an Event, and so choose the PID, the unit or the container to kill.
			claimed = api.Step{Action: claimed.Action}
		}
		step, known := entry.Rebuild(claimed, own)
		removesUnproven := (catalogue.RemovesFinalizer(step.ID) && step.Command == "") ||
			(catalogue.RemovesObject(step.ID) && (s.medium == inEvent || s.unconfirmed))
		if known && !removesUnproven {
			steps = append(steps, step)
		}
	}
	return steps
}

// VerdictEvidence states the deciding check as evidence, if there is one.
func VerdictEvidence(d cause.Diagnosis) []string {
	switch {
	case d.Because == "":
		return nil
	case d.ForceDelete == api.Ineffective:
		return []string{"Finalizers aside, " + d.Because}
	}
	return []string{fmt.Sprintf("Force delete is %s: %s", d.ForceDelete, d.Because)}
}
