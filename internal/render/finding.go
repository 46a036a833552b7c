package render

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/text"
)

// ValueColumn is where the text of a labelled line begins.
const ValueColumn = 16

// WriteFinding writes a finding for a person to read. wide adds its identifiers and every next step.
func WriteFinding(w io.Writer, f api.Finding, wide bool) error {
	const stepsShown = 2
	var page strings.Builder
	field := func(label string, lines ...string) {
		for _, line := range lines {
			fmt.Fprintf(&page, "%-*s%s\n", ValueColumn, "  "+label, line)
			label = ""
		}
	}
	fmt.Fprintf(&page, "%s/%s: %s\n  %s.\n\n", f.Namespace, f.Name, f.Reason, strings.TrimSuffix(f.Summary, "."))
	if f.Blocked() {
		field("Blocker", string(f.Blocker))
	}
	if f.Culprit.Name != "" {
		field("Culprit", culpritText(f.Culprit))
	}
	if f.Workload.Name != "" {
		field("Workload", f.Workload.String())
	}
	if len(f.Claims) > 0 {
		field("Claims", strings.Join(f.Claims, ", "))
	}
	field("Force delete", fmt.Sprintf("%s: %s", f.ForceDelete, f.ForceDelete.Meaning()))
	if deciding, decided := f.Safety.Deciding(); decided && !wide {
		field("Because", deciding.Detail)
	}
	if f.Replacement.Summary != "" {
		field("Replacement", f.Replacement.Summary)
	}
	if f.Allowance != "" {
		field("Allowance", string(f.Allowance))
	}
	if !f.Since.IsZero() {
		field("Stuck since", f.Since.Format(time.RFC3339))
	}
	steps := f.NextSteps
	if wide {
		field("UID", text.Clean(string(f.UID)))
		field("Phase", f.Phase)
		if !f.ObservedAt.IsZero() {
			field("Observed at", f.ObservedAt.Format(time.RFC3339))
		}
		field("Safety", checklist(f.Safety)...)
	} else {
		steps = steps[:min(len(steps), stepsShown)]
	}
	switch {
	case f.Stage == "":
	case f.Origin == api.OriginAPI:
		// The API does not show that the earlier stages are done.
		field("Teardown", waitingText(f.Stage))
	default:
		field("Teardown", stagesText(f.Stage)...)
	}
	field("Evidence", f.Evidence...)
	var unseen, next []string
	for _, u := range f.Unseen {
		unseen = append(unseen, fmt.Sprintf("%s: %s", u.Source, u.Why))
	}
	for i, step := range steps {
		next = append(next, fmt.Sprintf("%d. %s", i+1, api.Step{Where: step.Where, Action: step.Action}))
		if step.Command != "" {
			next = append(next, "     "+step.Command)
		}
	}
	field("Not seen", unseen...)
	field("Next", next...)
	_, err := io.WriteString(w, page.String())
	return err
}

// checklist aligns each check's result, name and detail.
func checklist(safety api.Safety) []string {
	var table strings.Builder
	columns := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	for _, check := range safety {
		fmt.Fprintf(columns, "%s\t%s\t%s\n", cmp.Or(check.Result, api.NotSeen), check.Name, check.Detail)
	}
	_ = columns.Flush() // a strings.Builder never fails
	return strings.FieldsFunc(table.String(), func(r rune) bool { return r == '\n' })
}

func culpritText(c api.Culprit) string {
	words := fmt.Sprintf("%s %s", c.Kind, c.Name)
	if c.PID != 0 {
		words += fmt.Sprintf(" (PID %d)", c.PID)
	}
	return words
}

// stagesText groups the stages into those that are done, the one that waits, and the rest.
func stagesText(waiting api.Stage) []string {
	var lines, run []string
	flush := func(label string) {
		if len(run) > 0 {
			lines, run = append(lines, label+strings.Join(run, ", ")), nil
		}
	}
	for _, stage := range api.Stages() {
		if stage != waiting {
			run = append(run, string(stage))
			continue
		}
		flush("done     ")
		lines = append(lines, waitingText(stage))
	}
	flush("to come  ")
	return lines
}

func waitingText(stage api.Stage) string {
	return fmt.Sprintf("WAITING  %s: for %s", stage, stage.Awaits())
}
