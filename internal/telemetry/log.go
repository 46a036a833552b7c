// Package telemetry holds the log records and the series that the agent and the watcher both write. They are a stable
// format; see docs/reference.md.
package telemetry

import (
	"fmt"
	"io"
	"log/slog"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// NewLogger never logs below Debug, where client-go would log entire pods.
func NewLogger(w io.Writer, format string, verbosity uint8) (*slog.Logger, error) {
	options := &slog.HandlerOptions{Level: slog.LevelInfo}
	if verbosity > 0 {
		options.Level = slog.LevelDebug
	}
	var log *slog.Logger
	out := &spool{out: w, onDropped: func(records int) { log.Warn("records dropped", "count", records) }}
	switch format {
	case "json":
		log = slog.New(slog.NewJSONHandler(out, options))
	case "text":
		log = slog.New(slog.NewTextHandler(out, options))
	default:
		return nil, fmt.Errorf("--log-format must be json or text, not %q", format)
	}
	return log, nil
}

// LogFinding writes the record of a finding that is new, or has changed.
func LogFinding(log *slog.Logger, f api.Finding) {
	log.Warn("finding", "schemaVersion", api.SchemaVersion, "finding", f)
}

// LogResolved writes the record of an object that is no longer stuck.
func LogResolved(log *slog.Logger, root api.Finding, how api.Outcome, stuckFor time.Duration) {
	log.Info("resolved", "schemaVersion", api.SchemaVersion, "outcome", how,
		"durationSeconds", stuckFor.Round(time.Second).Seconds(), "finding", root)
}
