package logparse

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
)

// exitError finds, reading backwards, why a daemon's latest finished run ended, and when the one before it did.
type exitError struct {
	pid       evidence.PID
	found     evidence.Message
	fatal     bool
	runBefore time.Time
}

var fatalLine = regexp.MustCompile(`^(?:F\d{4} |panic: |fatal error: |Error: |containerd: )|"command failed"|level=fatal|Failed at step `)

func (w *exitError) consider(l Line, live evidence.PID) {
	known := l.PID != 0
	if known && l.PID == live {
		return
	}
	if known && w.pid != 0 && l.PID != w.pid {
		w.runBefore = cmp.Or(w.runBefore, l.At)
		return
	}
	// An ordinary error counts only as the very last line, and never if it is one
	// of those that print a container's specification.
	final := known && w.pid == 0 && strings.HasPrefix(l.Text, "E") && beginsMessage(l.Text) && !strings.Contains(l.Text, "Container{")
	if w.pid = cmp.Or(w.pid, l.PID); w.fatal {
		return
	}
	if w.fatal = fatalLine.MatchString(l.Text); !w.fatal && !final {
		return
	}
	line := parseLogLine(l.Text)
	w.found = evidence.Message{At: l.At, Topic: evidence.TopicExit, Error: text.ExcerptEnds(text.WithError(line.message, line.err))}
}
