package cause

import (
	"maps"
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
