package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// WriteFinding writes the node's own account of a finding. wide adds the checklist, the identifiers and every step.
func WriteFinding(w io.Writer, f api.Finding, wide bool) error {
	const stepsShown = 2
	p := &Page{}
	p.Paragraph(Indent(0), Bold, fmt.Sprintf("%s/%s: %s", f.Namespace, f.Name, f.Reason))
	deciding, _ := f.Safety.Deciding()
	p.Field("Cause", Plain, Sentence(f.Summary))
	if f.Blocked() {
		p.Field("Blocker", Plain, string(f.Blocker))
	}
	p.Consequences(f, deciding.Detail)
	if !wide {
		f.NextSteps = values.First(f.NextSteps, stepsShown)
	}
	p.Steps(Indent(1), "Next:", f.NextSteps)
	p.Details(f, wide)
	p.Field("Not seen", Plain, values.Map(f.Unseen, func(u api.Unseen) string { return string(u.Source) + ": " + u.Why })...)
	return p.Print(w)
}

func fieldMargin(label string) Margin { return Indent(1).With(fmt.Sprintf("%-14s", label+":")) }

// Field prints values beside a label. It skips those that are empty.
func (p *Page) Field(label string, tone Tone, contents ...string) {
	m := fieldMargin(label)
	for _, content := range contents {
		if content != "" {
			p.Paragraph(m, tone, content)
			m = m.Continued()
		}
	}
}

// Consequences prints a finding's culprit, its verdict with the deciding check, and its replacement.
func (p *Page) Consequences(f api.Finding, because string) {
	p.Field("Culprit", Plain, Culprit(f.Culprit))
	switch gone := catalogue.Lookup(f.Reason).ObjectGone; {
	case gone && !f.ForceDelete.Reassures():
		// There is no object left to force-delete.
		p.Field("At risk", Yellow, Sentence(because))
	case !gone && f.ForceDelete != "":
		p.Verdict(fieldMargin("Force delete"), f.ForceDelete, because)
	}
	p.Field("Replacement", Plain, Sentence(f.Replacement.Summary))
}

// Verdict prints a verdict with the check that decides it or, if none does, with its meaning.
func (p *Page) Verdict(m Margin, verdict api.Verdict, because string) {
	tone, content := Yellow, string(verdict)+", because "+because
	switch {
	case because == "":
		content = fmt.Sprintf("%s: %s", verdict, verdict.Meaning())
	case verdict == api.Ineffective:
		content = fmt.Sprintf("%s: %s. Also, %s", verdict, verdict.Meaning(), because)
	}
	switch verdict {
	case api.Unsafe:
		tone = Red
	case api.Safe:
		tone = Green
	}
	p.Paragraph(m, tone, Sentence(content))
}

// Details prints the teardown's progress and the evidence and, if asked, the identifiers and every safety check.
func (p *Page) Details(f api.Finding, checklist bool) {
	p.Blank()
	p.Field("Workload", Plain, f.Workload.String())
	p.Field("Claims", Plain, strings.Join(f.Claims, ", "))
	p.Field("Allowance", Plain, string(f.Allowance))
	p.Field("Stuck since", Plain, timestamp(f.Since))
	if checklist {
		p.Field("UID", Plain, string(f.UID))
		p.Field("Phase", Plain, f.Phase)
		p.Field("Observed at", Plain, timestamp(f.ObservedAt))
		m := fieldMargin("Safety")
		for _, check := range f.Safety {
			p.Paragraph(m.With(fmt.Sprintf("%-8s %-17s", cmp.Or(check.Result, api.NotSeen), check.Name)), Plain, check.Detail)
			m = m.Continued()
		}
	}
	p.teardown(f)
	m := fieldMargin("Evidence")
	for _, fact := range f.Evidence {
		p.Paragraph(m.With("- "), Plain, fact)
		m = m.Continued()
	}
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return text.Timestamp(t)
}

// teardown lists the stages that are done, the one that waits, and the rest.
func (p *Page) teardown(f api.Finding) {
	stages := values.Map(api.Stages(), func(stage api.Stage) string { return string(stage) })
	at, m := slices.Index(stages, string(f.Stage)), fieldMargin("Teardown")
	add := func(label string, content ...string) {
		if len(content) > 0 {
			p.Paragraph(m.With(fmt.Sprintf("%-9s", label)), Plain, strings.Join(content, ", "))
			m = m.Continued()
		}
	}
	if at < 0 {
		return
	}
	// The API does not show the state of the other stages.
	if f.Origin != api.OriginAPI {
		add("done", stages[:at]...)
		defer add("pending", stages[at+1:]...)
	}
	add("WAITING", fmt.Sprintf("%s: for %s", f.Stage, f.Stage.Awaits()))
}

// Culprit names a culprit, and is empty if there is none.
func Culprit(c api.Culprit) string {
	switch {
	case c.Name == "", c.Kind == api.CulpritObject, c.Kind == api.CulpritHook && strings.Contains(c.Name, " hook "):
		return c.Name
	case c.PID != 0:
		return fmt.Sprintf("%s %s (PID %d)", c.Kind, c.Name, c.PID)
	}
	return fmt.Sprintf("%s %s", c.Kind, c.Name)
}
