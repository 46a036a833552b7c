package view

import (
	"io"
	"time"

	"github.com/pastgrace/pastgrace/internal/cluster/explain"
)

// ChangeType is what has happened to a deletion between two scans of a watch.
type ChangeType int

// The types of change.
const (
	// Updated is a deletion that is new, or has another cause or verdict.
	Updated ChangeType = iota
	Finished
	// NoLongerBlocking is an object that the watched one has stopped waiting for. It may still exist.
	NoLongerBlocking
)

// Change is one deletion's change. Its Result is the last that was seen.
type Change struct {
	Type ChangeType
	explain.Result
}

// WriteChanges prints a line for each change. The first deletion of each new problem also gets its cause and first step.
func WriteChanges(w io.Writer, at time.Time, changes []Change, options Options) error {
	p := page{Options: options}
	stamp, explained := indent(0).with(at.UTC().Format(time.TimeOnly+"Z ")), map[string]bool{}
	below := margin{stamp.rest, stamp.rest}
	for _, change := range changes {
		name := change.Object.Located()
		switch {
		case change.Type == Finished:
			p.paragraph(stamp, green, name+" is gone.")
		case change.Type == NoLongerBlocking:
			p.paragraph(stamp, green, name+" no longer blocks it.")
		case !change.Blocked():
			p.paragraph(stamp, plain, name+" is terminating, and not stuck: "+string(change.Reason)+".")
		default:
			line := name + " is stuck: " + string(change.Reason)
			if change.ForceDelete != "" {
				line += ", force delete " + string(change.ForceDelete)
			}
			p.paragraph(stamp, bold, line+".")
			if explained[change.Summary] {
				continue
			}
			explained[change.Summary] = true
			p.paragraph(below, plain, sentence(change.Summary))
			for _, step := range change.NextSteps[:min(len(change.NextSteps), 1)] {
				p.paragraph(below.with("Next: "), plain, "["+string(step.Where)+"] "+sentence(step.Action))
				if step.Command != "" {
					p.line(below.rest+"  ", cyan, step.Command)
				}
			}
		}
	}
	_, err := io.WriteString(w, p.content.String())
	return err
}
