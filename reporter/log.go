package reporter

import (
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
)

// outcome is how a pod ceased to be stuck. These records are a stable format;
// see docs/reference.md.
type outcome string

const (
	outcomeDeleted outcome = "deleted"
	outcomeForced  outcome = "forced"
	outcomeResumed outcome = "resumed"
	outcomeStopped outcome = "stopped"
)

func (r *Reporter) logFinding(f api.Finding) {
	r.options.Log.Warn("finding", "schemaVersion", api.SchemaVersion, "finding", f)
}

func (r *Reporter) logResolved(last api.Finding, how outcome, stuckFor time.Duration) {
	r.options.Log.Info("resolved", "schemaVersion", api.SchemaVersion, "outcome", how, "durationSeconds", stuckFor.Round(time.Second).Seconds(), "finding", last)
}

func (r *Reporter) logProbe(probe evidence.Probe) {
	if probe.Failure == "" {
		r.options.Log.Info("source recovered", "source", probe.Source)
		return
	}
	r.options.Log.Warn("source failed", "source", probe.Source, "error", probe.Failure)
}
