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

// logIfChanged logs the findings that differ from their last record in more than the time. It runs before each write of the
// NodeReport, so that the log has everything that the report contained. The caller holds the lock.
func (r *Reporter) logIfChanged(findings []api.Finding) {
	for _, f := range findings {
		last, stuck := r.logged[f.UID]
		last.ObservedAt = f.ObservedAt
		if stuck && telemetry.FingerprintOf(last) == telemetry.FingerprintOf(f) && !reflect.DeepEqual(last, f) {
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
