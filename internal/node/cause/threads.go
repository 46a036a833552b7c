package cause

import (
	"cmp"
	"fmt"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
)

// suspension describes what keeps a process from running at all, or is empty.
func suspension(t evidence.Thread) string {
	// A task in the v2 freezer sleeps in get_signal, or in do_freezer_trap if that is not inlined.
	inFreezerV2 := (t.State == evidence.StateSleeping && t.Wchan == "get_signal") || strings.Contains(t.Wchan, "freezer_trap")
	inFreezerV1 := strings.Contains(t.Wchan, "refrigerator")
	switch {
	case t.State == evidence.StateStopped, t.State == evidence.StateTraced:
		return fmt.Sprintf("is stopped (state %s)", t.State)
	case inFreezerV1, inFreezerV2:
		return "is frozen by its cgroup"
	}
	return ""
}

// notRunSince reports whether the thread has not been on a CPU since another sample.
func notRunSince(t evidence.Thread, earlier []evidence.Thread) bool {
	before := t.In(earlier)
	return before != nil && before.Switches == t.Switches
}

// stuckThread returns a daemon's thread that was blocked, without waking, in both samples.
func stuckThread(earlier, current *evidence.Daemon) *evidence.Thread {
	before := values.OrZero(earlier).Blocked
	return values.Find(values.OrZero(current).Blocked, func(t evidence.Thread) bool { return notRunSince(t, before) })
}

// waitChannel describes where a thread waits, for use after "blocked".
func waitChannel(t evidence.Thread) string { return "in " + cmp.Or(t.Wchan, "the kernel") }

func processCulprit(t evidence.Thread) api.Culprit {
	return api.Culprit{Kind: api.CulpritProcess, Name: t.Command, PID: t.PID}
}

// holderPath leads to a process that blocks the teardown, and then to the pod or unit that it runs in.
func holderPath(t evidence.Thread, fact string) []hop {
	path := []hop{{processCulprit(t).End(), t.String() + " " + fact}}
	if namespace, name, inPod := strings.Cut(t.Pod, "/"); inPod {
		return append(path, hop{api.End{APIVersion: "v1", Kind: api.KindPod, Namespace: namespace, Name: name}, "It runs in pod " + t.Pod})
	}
	if t.Unit != "" {
		return append(path, hop{api.Culprit{Kind: api.CulpritUnit, Name: t.Unit}.End(), "It runs in " + t.Unit})
	}
	return path
}
