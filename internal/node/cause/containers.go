package cause

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// containerd serves list calls from memory, while its UpdateSync writes each container's status to disk. So a stalled disk
// blocks every stop, while list calls still succeed.
func runtimeBlocked(p Pod) *Cause {
	thread := stuckThread(p.EarlierDaemons().Runtime, p.Daemons.Runtime)
	if thread == nil {
		return nil
	}
	culprit := runtimeCulprit(p.Node)
	return &Cause{
		Reason:  api.RuntimeUnresponsive,
		Culprit: culprit,
		Summary: fmt.Sprintf("The container runtime (%s) responds to list calls, but is blocked %s", culprit.Name, waitChannel(*thread)),
		Facts:   []string{teardown.ThreadFact(*thread) + ", in both samples"},
		Params:  blockedParams(*thread),
	}
}

// containerd's stopContainer signals a container through its shim, and learns of its exit from it. CRI-O does both
// without conmon, whose exit would only lose the container's logs.
func shimSuspended(p Pod) *Cause {
	if p.OnCRIO() {
		return nil
	}
	shim := values.Find(p.Helpers.Shims, func(s evidence.Shim) bool { return suspension(s.Thread) != "" })
	// A tracer stops only the threads that try to work, and the first may be asleep.
	shim = cmp.Or(shim, values.Find(p.Helpers.Shims, func(s evidence.Shim) bool {
		return slices.ContainsFunc(values.OrZero(p.Current.Blockages).Traces, func(t evidence.Trace) bool {
			return t.PID == s.PID && suspension(t.Tracer) != ""
		})
	}))
	if shim == nil {
		return nil
	}
	found := shimCause(shim.Thread, cmp.Or(suspension(shim.Thread), "is not responding"))
	found.Conclusive = true
	return found
}

func shimCause(shim evidence.Thread, problem string) *Cause {
	return &Cause{
		Reason:  api.RuntimeShimUnresponsive,
		Culprit: processCulprit(shim),
		Summary: fmt.Sprintf("The runtime responds, but the pod's shim, %s, %s", shim, problem),
		Params:  merged(processParams(shim), api.StepParams{catalogue.ShimAtFault: catalogue.Yes}),
	}
}

// The shim's Init.delete unmounts the root filesystem, which fails with EBUSY while a process outside the container
// holds it.
func rootfsBusy(p Pod) *Cause {
	holder := values.Find(p.Helpers.Holders, func(h evidence.Holder) bool { return h.Rootfs != "" && p.AwaitsTaskDelete(h.Rootfs) })
	if holder == nil {
		return rootfsHeldByKernel(p)
	}
	return &Cause{
		Reason:  api.RuntimeRootfsBusy,
		WaitsOn: p.edges(holderPath(holder.Thread, "holds a container's root filesystem")...),
		Culprit: processCulprit(holder.Thread),
		Summary: fmt.Sprintf("%s holds the root filesystem of %s (through its %s), so the runtime cannot unmount it",
			holder.WithOwner(), p.ContainerName(holder.Rootfs), holder.Through),
		Facts:      otherHolderFacts(p.holdersLike(*holder)),
		Params:     p.releaseParams(p.holdersLike(*holder)...),
		Conclusive: true,
	}
}

func rootfsHeldByKernel(p Pod) *Cause {
	holder := values.Find(p.Helpers.KernelHolders, func(h evidence.KernelHolder) bool { return h.Rootfs != "" && p.AwaitsTaskDelete(h.Rootfs) })
	if holder == nil {
		return nil
	}
	return &Cause{Reason: api.RuntimeRootfsBusy, Summary: "The runtime cannot unmount it, so it still reports the container as running"}
}

// containerd's verbose PodSandboxStatus asks the shim for its task's state. On an overloaded node, a timeout does
// not show that the shim is at fault.
func shimUnresponsive(p Pod) *Cause {
	sandbox := values.Find(p.OpenSandboxes(), func(s evidence.Sandbox) bool { return s.ShimSilent })
	if sandbox == nil || p.Overloaded {
		return nil
	}
	// With several shims, it is not known which belongs to this sandbox.
	if shims := p.Helpers.Shims; len(shims) == 1 {
		found := shimCause(shims[0].Thread, "is not responding")
		found.Facts = []string{teardown.ThreadFact(shims[0].Thread)}
		return found
	}
	name := "shim of sandbox " + sandbox.ID.Short()
	return &Cause{
		Reason:  api.RuntimeShimUnresponsive,
		Culprit: api.Culprit{Kind: api.CulpritComponent, Name: name},
		Summary: fmt.Sprintf("The runtime responds, but the %s is not responding", name),
	}
}

// containerd's handleContainerExit retries a task's deletion with backoff, and reports the container as running until
// it succeeds. The cgroup must be empty in both samples, since a single sample can catch a normal exit in progress.
func staleState(p Pod) *Cause {
	container := values.Find(p.RunningContainers(), p.ProvenDead)
	earlier, seenEarlier := p.Earlier.Cgroups[p.Object.NodeUID()]
	if container == nil || !seenEarlier ||
		slices.ContainsFunc(earlier.Groups, func(g evidence.Group) bool { return g.Container == container.ID }) {
		return nil
	}
	found := &Cause{
		Reason:  api.RuntimeStaleState,
		Culprit: api.Culprit{Kind: api.CulpritContainer, Name: container.Name},
		Summary: fmt.Sprintf("The runtime reports container %s as running, but its cgroup is empty", container.Name),
	}
	// A runtime that is only slow logs no error, or a timeout.
	if failure := p.Failure(evidence.TopicReap); failure != nil {
		found.Summary = text.WithError(found.Summary, teardown.Clause(failure.Error))
		found.Error = failure.Error
		found.Conclusive, found.SeenUnderLoad = !teardown.TimedOut(*failure), !definiteError.MatchString(failure.Error)
		if rootfsError.MatchString(failure.Error) { // held in a way that no link in /proc shows
			found.Reason, found.Params = api.RuntimeRootfsBusy, api.StepParams{catalogue.ContainerID: container.ID.Short()}
			found.Summary = fmt.Sprintf("The runtime cannot unmount the root filesystem of container %s, and no holder was found: %s",
				container.Name, teardown.Clause(failure.Error))
		}
	}
	return found
}

var rootfsError = regexp.MustCompile(`rootfs.*resource busy`)
