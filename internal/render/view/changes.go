package view

import (
	"io"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/triage"
	"github.com/pastgrace/pastgrace/internal/values"
)

// WriteChanges prints a line for each change. The first deletion of each new root cause also gets the cause and its first step.
func WriteChanges(w io.Writer, clock cluster.Clock, changes []triage.Change, options render.Options) error {
	p := newPage(options, clock)
	stamp, explained := left.With(clock.Now.UTC().Format(time.TimeOnly+"Z ")), sets.New[cause.Key]()
	for _, change := range changes {
		switch name := change.Object.Located(); {
		case change.Type == triage.Finished:
			p.Paragraph(stamp, render.Green, name+" is gone.")
		case change.Type == triage.NoLongerBlocking:
			p.Paragraph(stamp, render.Green, name+" no longer blocks it.")
		case !change.Blocked():
			p.Paragraph(stamp, render.Plain, name+" is terminating, and not stuck: "+string(change.Reason)+".")
		default:
			line := name + " is stuck: " + string(change.Reason)
			if change.ForceDelete != "" && change.Object.Deleting() {
				line += ", force delete " + string(change.ForceDelete)
			}
			if p.Paragraph(stamp, render.Bold, line+"."); explained.Has(change.Roots[0].Identity()) {
				continue
			}
			explained.Insert(change.Roots[0].Identity())
			p.Paragraph(stamp.Continued(), render.Plain, render.Sentence(change.Summary))
			for _, step := range values.First(change.NextSteps, 1) {
				p.Step(stamp.Continued().With("Next: "), step)
			}
		}
	}
	return p.Print(w)
}
