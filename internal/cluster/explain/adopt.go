package explain

import (
	"fmt"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
)

// adopt lets a statement that is believed replace what the API alone gave.
func (c podCase) adopt(r *Result, s statement) {
	r.Since = c.object.Deadline
	if s.medium == inReport {
		r.adoptReport(s, c.paramsGiven(s.finding.Safety))
	} else {
		r.adoptMessage(s, c.Clock, c.params())
	}
	if r.ForceDelete.Reassures() && len(c.pod.Finalizers) > 0 {
		r.ForceDelete = api.Ineffective
	}
	if s.medium != inReport {
		if hold := lifecycle.HoldWithoutGrace(c.object.Finalizers); hold.Reason == r.Reason {
			r.Stage, r.Culprit = hold.Stage, hold.Culprit
		}
		r.Evidence = append(r.Evidence, r.grounds()...)
	}
	r.Causes = r.reportedCause(c.object.End())
}

// adoptMessage takes over the little that a condition or an Event holds. r has the API's verdict so far.
func (r *Result) adoptMessage(s statement, clock cluster.Clock, own api.StepParams) {
	said := s.finding
	r.Origin, r.Reason, r.Blocker, r.Summary = api.OriginAgent, said.Reason, said.Blocker, said.Summary
	r.Stage, r.Culprit, r.NextSteps = "", api.Culprit{}, s.rebuildSteps(own)
	if s.medium == inCondition {
		r.ObservedAt = said.ObservedAt // an Event has only the time of its writing
	}
	if !said.Blocked() {
		r.Summary, r.Since = "The agent saw the teardown move again "+clock.Relative(said.ObservedAt), time.Time{}
		return
	}
	if r.Since.IsZero() || (!said.Since.IsZero() && said.Since.Before(r.Since)) {
		r.Since = said.Since
	}
	r.Evidence = append(r.Evidence, fmt.Sprintf("The agent last renewed its %s %s", s.medium, clock.Relative(said.ObservedAt)))
	if s.medium == inEvent {
		r.Evidence = append(r.Evidence, "Others than the agent can write such an Event, so it cannot show that the node is clean")
	}
	if s.medium != inEvent || said.ForceDelete.GraverThan(r.ForceDelete) {
		r.ForceDelete, r.Because, r.Safety = said.ForceDelete, s.because, nil
	}
	r.NextSteps = append(r.NextSteps, catalogue.SeeWholeFinding.Step(own))
}

// rebuildSteps makes a statement's steps anew from the catalogue, for the pod that own names. Nothing else of them is
// shown anywhere, because people paste steps into a root shell.
func (s statement) rebuildSteps(own api.StepParams) []api.Step {
	var steps []api.Step
	entry := catalogue.Lookup(s.finding.Reason)
	for _, claimed := range s.finding.NextSteps {
		if s.medium == inEvent {
			// A PID, a unit or a container's ID would be a stranger's choice of victim.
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

// reportedCause gives a finding that came from an agent as the one cause of its pod.
func (r *Result) reportedCause(pod api.End) []Cause {
	cause := Cause{Reason: r.Reason, Stage: r.Stage, Culprit: r.Culprit, Summary: r.Summary, Steps: r.NextSteps}
	if cause.Edges = r.WaitsOn; len(cause.Edges) == 0 && r.Culprit.Name != "" {
		cause.Edges = []api.Edge{reported(pod, r.Culprit.End())}
	}
	return []Cause{cause}
}
