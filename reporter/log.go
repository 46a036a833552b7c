package reporter

import (
	"reflect"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/telemetry"
)

// logFinding is called with the lock held, which keeps a pod's records in order.
func (r *Reporter) logFinding(f api.Finding) {
	r.logged[f.UID] = f
	telemetry.LogFinding(r.options.Log, f)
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

func (r *Reporter) logProbe(probe evidence.Probe) {
	if probe.Failure == "" {
		r.options.Log.Info("source recovered", "source", probe.Source)
		return
	}
	r.options.Log.Warn("source failed", "source", probe.Source, "error", probe.Failure)
}
