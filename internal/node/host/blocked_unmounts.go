package host

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/pastgrace/pastgrace/evidence"
)

// BlockedUnmount is a thread that is blocked while it may be shutting a filesystem down.
type BlockedUnmount struct {
	evidence.Thread
	// Target is the path that it unmounts, if it is the umount program.
	Target string
}

// BlockedUnmounts finds the threads that are in umount2, and that do not run while they are watched.
func (h *Host) BlockedUnmounts(ctx context.Context) ([]BlockedUnmount, error) {
	table, failure := h.processes(ctx)
	var found []BlockedUnmount
	for _, process := range table {
		if !process.sysAdmin || process.inKernel() {
			continue
		}
		tids, err := h.pids("proc", process.PID.String(), "task")
		failure = cmp.Or(failure, err, ctx.Err())
		for _, tid := range tids {
			// A thread whose call cannot be read is stuck in exec.
			if call, blocked, _ := h.blockedCall(ctx, tid); blocked && isUnmount(call) {
				thread, _ := h.readTask(tid)
				found = append(found, BlockedUnmount{Thread: thread.Thread})
			}
		}
	}
	found = h.stillBlocked(found)
	for i, unmount := range found {
		found[i].Thread = h.withOwner(ctx, unmount.Thread)
		if unmount.Command == "umount" {
			arguments, _ := h.commandLine(ctx, h.taskOf(unmount.Thread)) // it then counts for any volume
			if last := len(arguments) - 1; last > 0 && strings.HasPrefix(arguments[last], "/") {
				found[i].Target = arguments[last]
			}
		}
	}
	return found, failure
}

func (h *Host) stillBlocked(unmounts []BlockedUnmount) []BlockedUnmount {
	// A healthy unmount waits for one RCU grace period.
	const watched = 250 * time.Millisecond
	if len(unmounts) > 0 {
		time.Sleep(watched)
	}
	return slices.DeleteFunc(unmounts, func(u BlockedUnmount) bool {
		now, err := h.readTask(u.TID)
		return err != nil || now.Switches != u.Switches
	})
}
