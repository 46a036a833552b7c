package cause

import (
	"fmt"
	"slices"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/values"
)

// The shim's Kill and Delete each run the OCI runtime, which takes milliseconds. A wrapper can have any name, but
// unlike a hook it runs outside the pod's cgroup.
func ociRuntimeHangs(p Pod) *Cause {
	if !p.Terminating() {
		return nil
	}
	for _, shim := range p.Helpers.Shims {
		call := values.Find(shim.Children, func(child evidence.Thread) bool {
			isCall := evidence.IsOCIRuntime(child.Command) || p.OutsideCgroup(child)
			return isCall && p.SinceDelete(child.Started) && (p.takesTooLong(child) || p.hangsAgain(child))
		})
		if call == nil {
			continue
		}
		found := shimCause(shim.Thread, fmt.Sprintf("is waiting for the OCI runtime, %s, which has not returned", call))
		if len(p.Workload()) > 0 {
			found.Reason = api.RuntimeKillRefused
			found.Summary = fmt.Sprintf("The OCI runtime, %s, has not returned, and no signal has reached the pod's processes", call)
		}
		found.Culprit, found.Facts, found.Conclusive = processCulprit(*call), []string{teardown.ThreadFact(*call)}, p.takesTooLong(*call)
		found.Params, found.SeenUnderLoad = holderParams(*call), true
		return found
	}
	return nil
}

// hangsAgain reports whether a call is slow, and the stop before it timed out. The kubelet's timeout kills a hung call,
// and the next attempt starts another, so a fault of long standing can have a young process.
func (p Pod) hangsAgain(call evidence.Thread) bool {
	last := p.LatestMessage(evidence.TopicStopContainer, p.StillHolds)
	return last != nil && teardown.TimedOut(*last) && p.Now.Sub(call.Started) >= p.StuckAfter/15
}

// runc answers "container does not exist", which the shim's checkKillError turns into NotFound. containerd's
// stopContainer assumes that the container is about to exit, and waits for it.
func ociRuntimeLostState(p Pod) *Cause {
	container := values.Find(p.LiveContainers(), func(c evidence.Container) bool { return p.Helpers.Forgotten[c.ID] != "" })
	if container == nil || !p.Acknowledged() {
		return nil
	}
	threads := p.threadsOf(container.ID)
	// The shims were read later than the cgroup, so they reveal a container that has exited in between.
	stillRuns := slices.ContainsFunc(p.Helpers.Shims, func(s evidence.Shim) bool {
		return slices.ContainsFunc(s.Children, func(child evidence.Thread) bool { return child.In(threads) != nil })
	})
	if !stillRuns || threads[0].Dying {
		return nil
	}
	return &Cause{
		Reason: api.RuntimeKillRefused, Root: catalogue.RootOCIState,
		Culprit:    api.Culprit{Kind: api.CulpritContainer, Name: container.Name, PID: threads[0].PID},
		Summary:    fmt.Sprintf("The OCI runtime has no state for container %s, so no signal reaches %s", container.Name, threads[0]),
		Facts:      []string{"the OCI runtime's state directory " + p.Helpers.Forgotten[container.ID] + " is missing or empty"},
		Params:     processParams(threads[0]),
		Conclusive: true,
	}
}

func (p Pod) threadsOf(id evidence.ContainerID) []evidence.Thread {
	return teardown.Threads(values.Filter(p.Workload(), func(g evidence.Group) bool { return g.Container == id }))
}

// The kubelet's killContainer has got an error from StopContainer, and the kernel agrees: the process has no SIGKILL
// pending.
func killRefused(p Pod) *Cause {
	refusal, live := p.RefusedStop(), p.LiveContainers()
	if refusal == nil || len(live) == 0 {
		return nil
	}
	container := &live[0]
	isNamed := func(c evidence.Container) bool { return strings.Contains(refusal.Error, c.ID.Short()) }
	if named := values.Find(live, isNamed); named != nil {
		container = named
	} else if slices.ContainsFunc(p.Runtime.Containers, isNamed) {
		return nil // the error is about a container that has since exited
	}
	threads := p.threadsOf(container.ID)
	if len(threads) == 0 || threads[0].Dying {
		return nil
	}
	return &Cause{
		Reason:  api.RuntimeKillRefused,
		Culprit: api.Culprit{Kind: api.CulpritContainer, Name: container.Name, PID: threads[0].PID},
		Summary: fmt.Sprintf("The runtime fails to signal container %s, %s: %s",
			container.Name, threads[0], teardown.Clause(refusal.Error)),
		Error:         refusal.Error,
		Params:        processParams(threads[0]),
		Conclusive:    true,
		SeenUnderLoad: !definiteError.MatchString(refusal.Error),
	}
}
