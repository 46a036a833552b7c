package reporter

import (
	"time"

	"github.com/pastgrace/pastgrace/internal/diagnosis"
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

func (r *Reporter) logFinding(f diagnosis.Finding) {
	r.options.Log.Warn("finding", "schemaVersion", schemaVersion, "finding", f)
}

func (r *Reporter) logResolved(last diagnosis.Finding, how outcome, stuckFor time.Duration) {
	r.options.Log.Info("resolved", "schemaVersion", schemaVersion, "outcome", how, "durationSeconds", stuckFor.Round(time.Second).Seconds(), "finding", last)
}

func (r *Reporter) logProbe(probe diagnosis.Probe) {
	if probe.Failure == "" {
		r.options.Log.Info("source recovered", "source", probe.Source)
		return
	}
	r.options.Log.Warn("source failed", "source", probe.Source, "error", probe.Failure)
}

const schemaVersion = 1
