package reporter

import (
	"reflect"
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

// logFinding is called with the lock held, which keeps a pod's records in order.
func (r *Reporter) logFinding(f api.Finding) {
	r.logged[f.UID] = f
	r.options.Log.Warn("finding", "schemaVersion", api.SchemaVersion, "finding", f)
}

// logIfReworded logs the findings that differ from their last record in more than their date. It goes before each write
// of the NodeReport, so that the log has all that the report ever said. The caller has the lock.
func (r *Reporter) logIfReworded(findings []api.Finding) {
	for _, f := range findings {
		last, stuck := r.logged[f.UID]
		last.ObservedAt = f.ObservedAt
		if stuck && fingerprintOf(last) == fingerprintOf(f) && !reflect.DeepEqual(last, f) {
			r.logFinding(f)
		}
	}
}

func (r *Reporter) logResolved(last api.Finding, how outcome, stuckFor time.Duration) {
	r.options.Log.Info("resolved", "schemaVersion", api.SchemaVersion, "outcome", how,
		"durationSeconds", stuckFor.Round(time.Second).Seconds(), "finding", last)
}

func (r *Reporter) logProbe(probe evidence.Probe) {
	if probe.Failure == "" {
		r.options.Log.Info("source recovered", "source", probe.Source)
		return
	}
	r.options.Log.Warn("source failed", "source", probe.Source, "error", probe.Failure)
}
