package reporter

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/pastgrace/pastgrace/internal/diagnosis"
)

// WriteText writes a finding for a person to read. wide adds its identifiers and every next step.
func WriteText(w io.Writer, f diagnosis.Finding, wide bool) error {
	const stepsShown = 2
	var text strings.Builder
	field := func(label string, lines ...string) {
		for _, line := range lines {
			fmt.Fprintf(&text, "  %-13s %s\n", label, line)
			label = ""
		}
	}
	fmt.Fprintf(&text, "%s/%s: %s\n  %s.\n\n", f.Namespace, f.Name, f.Reason, strings.TrimSuffix(f.Summary, "."))
	if f.Blocked() {
		field("Blocker", string(f.Blocker))
	}
	if f.Culprit.Name != "" {
		field("Culprit", culpritText(f.Culprit))
	}
	field("Force delete", fmt.Sprintf("%s: %s", f.ForceDelete, f.ForceDelete.Meaning()))
	if !f.Since.IsZero() {
		field("Stuck since", f.Since.Format(time.RFC3339))
	}
	steps := f.NextSteps
	if wide {
		field("UID", diagnosis.Clean(string(f.UID)))
		field("Phase", f.Phase)
	} else {
		steps = steps[:min(len(steps), stepsShown)]
	}
	field("Teardown", stagesText(f.Stage)...)
	field("Evidence", f.Evidence...)
	var unseen, next []string
	for _, u := range f.Unseen {
		unseen = append(unseen, fmt.Sprintf("%s: %s", u.Source, u.Why))
	}
	for i, step := range steps {
		next = append(next, fmt.Sprintf("%d. %s", i+1, diagnosis.Step{Where: step.Where, Action: step.Action}))
		if step.Command != "" {
			next = append(next, "     "+step.Command)
		}
	}
	field("Not seen", unseen...)
	field("Next", next...)
	_, err := io.WriteString(w, text.String())
	return err
}

func culpritText(c diagnosis.Culprit) string {
	text := fmt.Sprintf("%s %s", c.Kind, c.Name)
	if c.PID != 0 {
		text += fmt.Sprintf(" (PID %d)", c.PID)
	}
	return text
}

// stagesText groups the stages into those that are done, the one that waits, and the rest.
func stagesText(waiting diagnosis.Stage) []string {
	var lines, run []string
	flush := func(label string) {
		if len(run) > 0 {
			lines, run = append(lines, label+strings.Join(run, ", ")), nil
		}
	}
	for _, stage := range diagnosis.Stages() {
		if stage != waiting {
			run = append(run, string(stage))
			continue
		}
		flush("done     ")
		lines = append(lines, fmt.Sprintf("WAITING  %s: for %s", stage, stage.Awaits()))
	}
	flush("to come  ")
	return lines
}
