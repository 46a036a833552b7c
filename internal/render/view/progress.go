package view

import (
	"fmt"
	"io"
	"time"

	"github.com/pastgrace/pastgrace/internal/text"
)

const (
	quietFor = 2 * time.Second
	// A terminal's one line is redrawn often; a log gets few lines.
	redrawEvery = 100 * time.Millisecond
	logEvery    = 5 * time.Second
	statusLimit = 70
)

// Progress tells how far a scan has come, once it has proved to be a long one.
type Progress struct {
	out      io.Writer
	terminal bool
	now      func() time.Time
	next     time.Time
	drawn    bool
}

// NewProgress starts the wait before the first status.
func NewProgress(out io.Writer, terminal bool, now func() time.Time) *Progress {
	return &Progress{out: out, terminal: terminal, now: now, next: now().Add(quietFor)}
}

// Update shows a status, if one is due.
func (p *Progress) Update(status string) {
	now := p.now()
	if now.Before(p.next) {
		return
	}
	if status = text.Clean(status); p.terminal {
		p.draw(text.Truncate(status, statusLimit))
		p.next, p.drawn = now.Add(redrawEvery), true
	} else {
		_, _ = fmt.Fprintln(p.out, status)
		p.next = now.Add(logEvery)
	}
}

// Done wipes the status from a terminal.
func (p *Progress) Done() {
	if p.drawn {
		p.draw("")
	}
}

func (p *Progress) draw(status string) { _, _ = fmt.Fprintf(p.out, "\r%-*s\r", statusLimit, status) }
