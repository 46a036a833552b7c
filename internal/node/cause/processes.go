package cause

import (
	"fmt"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/values"
)

// A task in the v1 freezer's __refrigerator handles no signal until it is thawed. The v2 freezer lets SIGKILL through.
func cgroupFrozen(p Pod) *Cause {
	group := values.Find(p.Cgroup.Groups, func(g evidence.Group) bool { return g.Freezer != "" })
	if group == nil {
		return nil
	}
	return &Cause{
		Reason:     api.RuntimeCgroupFrozen,
		Culprit:    api.Culprit{Kind: api.CulpritCgroup, Name: group.Freezer},
		Summary:    fmt.Sprintf("The pod's processes are frozen by the cgroup v1 freezer, so they cannot be killed: %s is FROZEN", group.Freezer),
		Params:     api.StepParams{catalogue.Freezer: group.Freezer},
		Conclusive: true,
	}
}

// The runtime has done its part once SIGKILL is pending, but a thread acts on that only when it leaves the kernel.
// containerd's stopContainer waits for the exit forever.
func processUnkillable(p Pod) *Cause {
	var found *Cause
	for _, group := range p.Cgroup.Groups {
		// A process outside the containers' cgroups blocks a later stage.
		if group.Container == "" || group.Monitor {
			continue
		}
		thread, asleep := p.outlivesKill(group.Threads)
		improves := found == nil || (asleep && !found.Conclusive)
		if thread == nil || !improves {
			continue
		}
		found = &Cause{
			Reason:  api.RuntimeProcessUnkillable,
			Culprit: processCulprit(*thread),
			Summary: fmt.Sprintf("%s of %s is blocked %s with SIGKILL pending, and can still write when it wakes",
				thread, p.ContainerName(group.Container), waitChannel(*thread)),
			Facts:      []string{teardown.ThreadFact(*thread) + ", in both samples"},
			Params:     blockedParams(*thread),
			Conclusive: asleep,
		}
	}
	return found
}

// outlivesKill returns a thread that was dying in both samples, and whether it
// has not run between them. A namespace's init only waits for the others.
func (p Pod) outlivesKill(threads []evidence.Thread) (found *evidence.Thread, asleep bool) {
	earlier := teardown.Threads(p.Earlier.Cgroups[p.Object.NodeUID()].Groups)
	for _, thread := range threads {
		before := thread.In(earlier)
		dyingInBoth := thread.Dying && before != nil && before.Dying
		if !dyingInBoth || thread.State == evidence.StateRunning || thread.AwaitsNamespace() {
			continue
		}
		if notRunSince(thread, earlier) {
			return &thread, true
		}
		found = &thread
	}
	return found, false
}

// The kernel's zap_pid_ns_processes blocks a container's first process until every other in its PID namespace has been
// reaped, also one whose parent is outside.
func namespaceNotEmpty(p Pod) *Cause {
	stragglers := p.Helpers.Stragglers
	if len(stragglers) == 0 {
		return nil
	}
	left := stragglers[0]
	found := &Cause{Reason: api.RuntimeProcessUnkillable, Conclusive: true}
	found.Facts = []string{teardown.ThreadFact(left.Thread), teardown.ThreadFact(left.Parent)}
	const waits = "A container cannot exit until its PID namespace is empty, and "
	if left.State == evidence.StateZombie {
		found.Culprit, found.Params = processCulprit(left.Parent), processParams(left.Parent)
		if !p.runsNode(left.Parent) {
			found.Params = merged(found.Params, holderParams(left.Parent))
		}
		found.Summary = waits + fmt.Sprintf("%s, which is outside it, has not reaped its zombie child %s", left.Parent, left.Thread)
	} else {
		found.Culprit, found.Params = processCulprit(left.Thread), blockedParams(left.Thread)
		found.Summary = waits + fmt.Sprintf("%s, which entered it from outside, is blocked %s", left.Thread, waitChannel(left.Thread))
	}
	return found
}
