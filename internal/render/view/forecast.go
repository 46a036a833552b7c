package view

import (
	"fmt"
	"io"

	"github.com/pastgrace/pastgrace/internal/forecast"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// WriteForecast prints what a deletion would do.
func WriteForecast(w io.Writer, f *forecast.Forecast, options render.Options) error {
	if options.Format.Structured() {
		return render.Encode(w, options.Format, f)
	}
	p, size := newPage(options, f.Clock), " ("+text.Count(f.Deletes, "object")+" would be deleted)."
	switch certain := values.Filter(f.Hangs, func(h forecast.Problem) bool { return h.Certain }); {
	case len(certain) > 0:
		p.Paragraph(left, render.Red, "This deletion would hang, or leave something that does"+size)
	case len(f.Hangs) > 0:
		p.Paragraph(left, render.Red, "This deletion risks a hang"+size)
	case f.Partial:
		p.Paragraph(left, render.Yellow, "Nothing that would hang was found among what could be read"+size)
	default:
		p.Paragraph(left, render.Green, "Nothing that would hang was found"+size)
	}
	p.problems(f.Hangs, func(h forecast.Problem) (string, render.Tone) {
		if h.Certain {
			return "Would hang", render.Red
		}
		return "Risk of a hang", render.Red
	})
	p.problems(f.Risks, func(forecast.Problem) (string, render.Tone) { return "To check", render.Yellow })
	p.boundedBullets(left, "Would be lost:", f.Losses)
	p.Steps(left, "An order that works:", f.Order)
	if p.Blank(); len(f.Kept) > 0 {
		p.Paragraph(left, render.Faint, "Left out, since helm uninstall keeps them: "+p.names(f.Kept)+".")
	}
	if len(f.Absent) > 0 {
		p.Paragraph(left, render.Faint, "In the manifest, and not found: "+p.names(f.Absent)+".")
	}
	p.refreshes(f.Refreshes, "the pods on these nodes are evaluated from the API")
	p.unseen(f.Unseen)
	p.Blank()
	p.evaluatedAt()
	return p.Print(w)
}

func (p *page) problems(problems []forecast.Problem, label func(forecast.Problem) (string, render.Tone)) {
	shown, rest := bounded(p, problems, causesShown)
	for _, problem := range shown {
		heading, tone := label(problem)
		p.Blank()
		p.Paragraph(left, tone, fmt.Sprintf("%s: %s", heading, problem.Reason))
		if p.Paragraph(body, render.Plain, render.Sentence(problem.Summary)); len(problem.Objects) > 0 {
			p.Paragraph(body.With("Objects: "), render.Plain, p.names(problem.Names()))
		}
	}
	if rest != "" {
		p.Paragraph(left, render.Faint, rest)
	}
}
