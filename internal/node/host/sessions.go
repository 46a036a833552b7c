package host

import (
	"context"

	"github.com/prometheus/procfs"

	"github.com/pastgrace/pastgrace/evidence"
)

// Session is a process's session, as setsid(2) makes one. It is zero if it could not be read.
type Session struct {
	ID       evidence.PID
	Terminal bool
}

// SessionOf reads a process's session.
func (h *Host) SessionOf(ctx context.Context, pid evidence.PID) Session {
	stat, _ := readRisky(ctx, h, pid, "session", procfs.Proc.Stat)
	return Session{ID: evidence.PID(stat.Session), Terminal: stat.TTY != 0}
}
