package host

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/pastgrace/pastgrace/evidence"
)

// ErrMemoryLocked says that a process's command line, environment or memory maps were not read, because the read would
// wait for its mmap_lock in state D.
var ErrMemoryLocked = errors.New("is blocked while it holds or waits for its memory lock")

// readMemory runs a read that takes a process's mmap_lock: cmdline, environ, maps or mem.
func readMemory[T any](ctx context.Context, h *Host, task Task, what string, read func() (T, error)) (T, error) {
	_, err := h.snapshot.Load().memoryLock.get(ctx, task.PID, func() (struct{}, error) { return struct{}{}, h.awaitMemoryLock(ctx, task) })
	if err != nil {
		var nothing T
		return nothing, fmt.Errorf("could not read the %s of %s: %w", what, task.Thread, err)
	}
	return readOfTask(ctx, h, task, what, read)
}

// awaitMemoryLock gives a healthy process time to finish its call.
func (h *Host) awaitMemoryLock(ctx context.Context, task Task) error {
	const tries, pause = 5, 40 * time.Millisecond
	tids, err := h.pids("proc", task.PID.String(), "task")
	for _, tid := range tids {
		for try := 1; h.mayLockMemory(ctx, tid); try++ {
			if try == tries {
				return fmt.Errorf("thread %d %w", tid, ErrMemoryLocked)
			}
			time.Sleep(pause)
		}
	}
	return err
}

// mayLockMemory reports whether a thread is blocked in a system call that takes the lock for writing. Only then does a
// reader wait: for that thread, or behind it in the lock's queue.
func (h *Host) mayLockMemory(ctx context.Context, tid evidence.PID) bool {
	call, blocked, err := h.blockedCall(ctx, tid)
	return errors.Is(err, errBlocked) || (blocked && locksMemory(call))
}

// blockedCall returns the number of the system call in which a thread is in state D. The read itself waits only for a
// thread that is stuck inside exec.
func (h *Host) blockedCall(ctx context.Context, tid evidence.PID) (number int, blocked bool, _ error) {
	if thread, err := h.readTask(tid); err != nil || thread.State != evidence.StateBlocked {
		return 0, false, unlessGone(err)
	}
	call, err := guarded(ctx, h.tasks, fmt.Sprintf("the system call of thread %d", tid), func() (string, error) {
		return h.attribute("proc", tid.String(), "syscall")
	})
	first, _, _ := strings.Cut(call, " ")
	number, notANumber := strconv.Atoi(first)
	return number, notANumber == nil, err
}

// commandLine returns a process's arguments. They are empty if it has ended.
func (h *Host) commandLine(ctx context.Context, task Task) ([]string, error) {
	return h.snapshot.Load().arguments.get(ctx, task.TID, func() ([]string, error) {
		return readMemory(ctx, h, task, "command line", func() ([]string, error) {
			line, err := readKernelFile(task.file("cmdline"))
			if line == "" {
				return nil, err
			}
			return strings.Split(strings.TrimRight(line, "\x00"), "\x00"), err
		})
	})
}
