package cause

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/values"
)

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

// holderParams names a process that blocks the teardown and has to be stopped.
func holderParams(t evidence.Thread) api.StepParams { return pidParams(catalogue.HolderPID, t) }

// containerParams names a container that is to be stopped. Without crictl that is done through its first process,
// whose exit the runtime treats as the container's.
func (p Pod) containerParams(c evidence.Container) api.StepParams {
	params := api.StepParams{catalogue.ContainerID: c.ID.Short()}
	threads := p.threadsOf(c.ID)
	if !p.Current.NoCrictl || len(threads) == 0 {
		return params
	}
	// The lowest PID is the first only until the node's PIDs wrap around. A shim's later children are hooks and exec sessions.
	first, children := threads[0], []evidence.Thread{}
	for _, shim := range p.Helpers.Shims {
		children = append(children, values.Filter(shim.Children, func(t evidence.Thread) bool { return t.In(threads) != nil })...)
	}
	if len(children) > 0 {
		first = slices.MinFunc(children, func(a, b evidence.Thread) int { return cmp.Compare(a.StartTicks, b.StartTicks) })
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
