package cause

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/values"
)

// suspension words what keeps a process from running at all, or is empty.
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

// waitChannel words where a thread waits, for use after "blocked".
func waitChannel(t evidence.Thread) string { return "in " + cmp.Or(t.Wchan, "the kernel") }

func processCulprit(t evidence.Thread) api.Culprit {
	return api.Culprit{Kind: api.CulpritProcess, Name: t.Command, PID: t.PID}
}

// pidParams gives a process with its start time, without which no step signals it.
func pidParams(name api.StepParam, t evidence.Thread) api.StepParams {
	params := api.StepParams{name: t.PID.String()}
	if t.StartTicks > 0 {
		params[catalogue.StartOf(name)] = strconv.FormatUint(t.StartTicks, 10)
	}
	return params
}

// processParams names the process in steps, and offers SIGCONT only where it would help.
func processParams(t evidence.Thread) api.StepParams {
	if t.State == evidence.StateStopped {
		return merged(pidParams(catalogue.PID, t), pidParams(catalogue.StoppedPID, t))
	}
	return pidParams(catalogue.PID, t)
}

// blockedParams names a thread that is blocked in the kernel.
func blockedParams(t evidence.Thread) api.StepParams {
	return merged(pidParams(catalogue.PID, t), api.StepParams{catalogue.BlockedTID: t.TID.String()})
}

// holderParams names a process that is in the way, and has to be ended.
func holderParams(t evidence.Thread) api.StepParams { return pidParams(catalogue.HolderPID, t) }

// containerParams names a container that is to be stopped. Without crictl that is done through its first process,
// whose end the runtime takes for the container's.
func (p Pod) containerParams(c evidence.Container) api.StepParams {
	params := api.StepParams{catalogue.ContainerID: c.ID.Short()}
	threads := p.threadsOf(c.ID)
	if !p.Current.NoCrictl || len(threads) == 0 {
		return params
	}
	// The lowest PID is the first only until the node's PIDs wrap around. The shim's child always is.
	first := threads[0]
	for _, shim := range p.Helpers.Shims {
		if child := values.Find(shim.Children, func(t evidence.Thread) bool { return t.In(threads) != nil }); child != nil {
			first = *child
		}
	}
	return merged(params, pidParams(catalogue.ContainerPID, first))
}

// merged joins the values for several steps.
func merged(all ...api.StepParams) api.StepParams {
	params := api.StepParams{}
	for _, some := range all {
		maps.Copy(params, some)
	}
	return params
}

// holderPath leads to a process that is in the way, and on to the pod or unit that somebody would have to stop.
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

// SurvivorParams names a process that outlives the pod, for the step that ends it before the object is freed.
func SurvivorParams(p Pod) api.StepParams {
	if survivor := p.Survivor(); survivor != nil {
		return pidParams(catalogue.Survivor, *survivor)
	}
	return nil
}
