package host

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
)

// task is a thread, with what only this package needs of it.
type task struct {
	evidence.Thread
	parent, tracer evidence.PID
	// nested is set for a task in a container's PID namespace.
	nested bool
	// sysAdmin is set for a task with CAP_SYS_ADMIN, which it needs to mount and unmount.
	sysAdmin bool
	// hasMemory is false for a kernel thread, and for a task that is exiting.
	hasMemory bool
}

func (t task) zombie() bool { return t.State == evidence.StateZombie }

// inKernel also asks for a task without memory. In a node that is a container, PID 2 is an ordinary process, and on any
// node the kernel's helper programs are its children.
func (t task) inKernel() bool {
	return (t.PID == kthreadd || t.parent == kthreadd) && !t.hasMemory && !t.zombie()
}

// taskOf is a thread as the readers of its files take it.
func (h *Host) taskOf(thread evidence.Thread) Task {
	return Task{Thread: thread, Root: "/", folder: h.direct("proc", thread.TID.String())}
}

// readTask reads /proc/TID/status, the one file about a task that never blocks.
func (h *Host) readTask(tid evidence.PID) (task, error) {
	status, err := readKernelFile(h.direct("proc", tid.String(), "status"))
	if err != nil {
		return task{}, err
	}
	return parseStatus(tid, status), nil
}

// parseStatus exists because procfs leaves out the state and the signals.
func parseStatus(tid evidence.PID, status string) task {
	t := task{Thread: evidence.Thread{PID: tid, TID: tid}}
	for line := range strings.Lines(status) {
		key, value, _ := strings.Cut(line, ":")
		value = strings.TrimSpace(value)
		switch key {
		case "Name":
			t.Command = text.Excerpt(value)
		case "State":
			t.State = evidence.ThreadState(text.Excerpt(value[:min(1, len(value))]))
		case "Tgid":
			t.PID = parsePID(value)
		case "PPid":
			t.parent = parsePID(value)
		case "TracerPid":
			t.tracer = parsePID(value)
		case "VmSize":
			t.hasMemory = true
		case "CapEff":
			const capSysAdmin = 21
			capabilities, _ := strconv.ParseUint(value, 16, 64)
			t.sysAdmin = capabilities&(1<<capSysAdmin) != 0
		case "NSpid":
			t.nested = strings.ContainsAny(value, " \t")
		case "SigPnd", "ShdPnd":
			pending, _ := strconv.ParseUint(value, 16, 64)
			t.Dying = t.Dying || pending&(1<<(syscall.SIGKILL-1)) != 0
		case "voluntary_ctxt_switches", "nonvoluntary_ctxt_switches":
			switches, _ := strconv.ParseUint(value, 10, 64)
			t.Switches += switches
		}
	}
	return t
}

// parsePID returns 0 for anything that is not a PID.
func parsePID(content string) evidence.PID {
	pid, err := strconv.ParseUint(content, 10, 31)
	if err != nil {
		return 0
	}
	return evidence.PID(pid)
}

func (h *Host) proc(pid evidence.PID) (procfs.Proc, error) {
	fs, err := procfs.NewFS(h.direct("proc"))
	if err != nil {
		return procfs.Proc{}, err
	}
	return fs.Proc(int(pid))
}

// readRisky reads a file of /proc/PID that blocks while the task is stuck in exec. For one that takes its memory lock, use
// readMemory.
func readRisky[T any](ctx context.Context, h *Host, pid evidence.PID, what string, read func(procfs.Proc) (T, error)) (T, error) {
	return guarded(ctx, h.tasks, fmt.Sprintf("the %s of PID %d", what, pid), func() (value T, err error) {
		proc, err := h.proc(pid)
		if err != nil {
			return value, err
		}
		return read(proc)
	})
}

// detailed adds the wait channel, the start time and whether the thread is
// inside exit. A thread is still worth reporting without them.
func (h *Host) detailed(ctx context.Context, thread evidence.Thread) evidence.Thread {
	const (
		flagExiting = 0x4 // PF_EXITING
		tick        = 10 * time.Millisecond
	)
	full, err := readRisky(ctx, h, thread.TID, "stat", func(proc procfs.Proc) (evidence.Thread, error) {
		full := thread
		wchan, _ := proc.Wchan()
		full.Wchan = text.Excerpt(wchan)
		if stat, err := proc.Stat(); err == nil {
			full.StartTicks = stat.Starttime
			full.Dying = full.Dying || stat.Flags&flagExiting != 0
			if boot := h.bootTime(); !boot.IsZero() {
				full.Started = boot.Add(time.Duration(stat.Starttime) * tick)
			}
		}
		if thread.TID != thread.PID {
			full.StartTicks = h.startTicks(thread.PID)
		}
		return full, nil
	})
	if err != nil {
		return thread
	}
	return full
}

// withOwner is detailed, with the unit or the pod that somebody would have to stop.
func (h *Host) withOwner(ctx context.Context, thread evidence.Thread) evidence.Thread {
	cgroups, _ := h.attribute("proc", thread.TID.String(), "cgroup")
	pod, unit := cgroupOwner(cgroups + "\n")
	thread.Pod, thread.Unit = h.podName(pod), unit
	return h.detailed(ctx, thread)
}

// startTicks is zero if it could not be read, and no step then signals the process.
func (h *Host) startTicks(pid evidence.PID) uint64 {
	proc, err := h.proc(pid)
	if err != nil {
		return 0
	}
	stat, _ := proc.Stat()
	return stat.Starttime
}

// bootTime comes from the uptime, which is finer and cheaper than /proc/stat.
func (h *Host) bootTime() time.Time {
	content, _ := h.attribute("proc", "uptime")
	seconds, _, _ := strings.Cut(content, " ")
	uptime, err := time.ParseDuration(seconds + "s")
	if err != nil {
		return time.Time{}
	}
	return time.Now().Add(-uptime).Round(10 * time.Millisecond)
}

// pids lists the numbered entries of /proc, or of a task directory in it.
func (h *Host) pids(elements ...string) ([]evidence.PID, error) {
	entries, err := names(h.direct(elements...))
	var pids []evidence.PID
	for _, entry := range entries {
		if pid := parsePID(entry); pid != 0 {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

func (h *Host) processIDs() ([]evidence.PID, error) {
	pids, err := h.pids("proc")
	if err == nil && len(pids) == 0 {
		err = fmt.Errorf("%s lists no process", h.direct("proc"))
	}
	slices.Sort(pids)
	return pids, err
}

// Daemon describes a long-running process. It returns nil if there is none with that PID.
func (h *Host) Daemon(ctx context.Context, pid evidence.PID) (*evidence.Daemon, error) {
	const blockedShown = 4
	leader, err := h.readTask(pid)
	if err != nil {
		return nil, unlessGone(err)
	}
	daemon := &evidence.Daemon{Thread: h.detailed(ctx, leader.Thread)}
	tids, err := h.pids("proc", pid.String(), "task")
	for _, tid := range tids {
		if proc, err := h.proc(tid); err == nil {
			stat, _ := proc.Schedstat() // zero on kernels without it
			daemon.Ran += time.Duration(stat.RunningNanoseconds)
			daemon.Waited += time.Duration(stat.WaitingNanoseconds)
		}
		switch thread, err := h.readTask(tid); {
		case unlessGone(err) != nil:
			return nil, err
		case thread.State == evidence.StateRunning:
			daemon.Runnable++
		case thread.State == evidence.StateBlocked && len(daemon.Blocked) < blockedShown:
			daemon.Blocked = append(daemon.Blocked, h.detailed(ctx, thread.Thread))
		}
	}
	return daemon, err
}
