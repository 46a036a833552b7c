package diagnosis

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

func (t Thread) stopped() bool { return t.State == StateStopped || t.State == StateTraced }

// frozen recognises the kernel's two freezers. The v2 one shows as a plain sleep.
func (t Thread) frozen() bool {
	return t.State == StateSleeping && t.Wchan == "get_signal" || strings.Contains(t.Wchan, "freezer_trap") || strings.Contains(t.Wchan, "refrigerator")
}

// suspension words what keeps a process from running at all, or is empty.
func (t Thread) suspension() string {
	switch {
	case t.stopped():
		return fmt.Sprintf("is stopped (state %s)", t.State)
	case t.frozen():
		return "is frozen by its cgroup"
	}
	return ""
}

// AwaitsNamespace reports whether this is a container's first process, which has
// exited and only waits for the rest of its PID namespace.
func (t Thread) AwaitsNamespace() bool { return strings.HasPrefix(t.Wchan, "zap_pid_ns") }

// motionlessIn reports whether the thread has not run since another sample.
func (t Thread) motionlessIn(earlier []Thread) bool {
	before := t.sameIn(earlier)
	return before != nil && before.Switches == t.Switches
}

// stuckThread returns a daemon's thread that was blocked, without waking, in both samples.
func stuckThread(earlier, current *Daemon) *Thread {
	return find(orEmpty(current).Blocked, func(t Thread) bool { return t.motionlessIn(orEmpty(earlier).Blocked) })
}

// where words the wait channel, for use after "blocked" or "waits".
func (t Thread) where() string { return "in " + cmp.Or(t.Wchan, "the kernel") }

func (t Thread) fact() string {
	text := fmt.Sprintf("thread %d of %s is in state %s", t.TID, t, t.State)
	if t.Wchan != "" {
		text += " in " + t.Wchan
	}
	if t.Dying {
		text += ", already killed"
	}
	return text
}

func (t Thread) culprit() Culprit { return Culprit{CulpritProcess, t.Command, t.PID} }

// params names the process in steps, and offers SIGCONT only where it would help.
func (t Thread) params() params {
	values := params{paramPID: t.PID.String()}
	if t.State == StateStopped {
		values[paramStoppedPID] = t.PID.String()
	}
	return values
}

func (p PID) String() string { return strconv.Itoa(int(p)) }

// sameIn finds the thread in another sample's list.
func (t Thread) sameIn(others []Thread) *Thread {
	return find(others, func(other Thread) bool { return other.TID == t.TID })
}
