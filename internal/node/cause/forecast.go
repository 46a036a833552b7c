package cause

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/values"
)

// hazardRules check a running pod, in the order of its teardown. Each needs its evidence in both samples.
// Conclusive marks a hazard that is certain to block the pod.
var hazardRules = []func(Pod) *Cause{
	cgroupFrozen,
	threadTraced,
	threadBlocked,
	shimHung,
	rootfsInUse,
	networkPluginMissing,
	mountDead,
	volumeInUse,
}

// Forecast returns what would block a pod if it were deleted now.
func Forecast(pod Pod) (hazards []Cause) {
	for _, rule := range hazardRules {
		found := rule(pod)
		// A dead server shows in a thread and in a mount, and needs only one fix.
		if found != nil && !slices.ContainsFunc(hazards, func(c Cause) bool { return c.Culprit == found.Culprit }) {
			hazards = append(hazards, *found)
		}
	}
	return hazards
}

func threadTraced(p Pod) *Cause {
	for _, trace := range values.OrZero(p.Current.Blockages).Traces {
		if trace.In(teardown.Threads(p.Cgroup.Groups)) == nil || suspension(trace.Tracer) == "" {
			continue
		}
		found := Cause{
			Reason: api.RuntimeProcessUnkillable, Culprit: api.Culprit{PID: trace.For}, Conclusive: true,
			Summary: "The container would not be able to exit",
		}
		return new(WithRootCause(p, found))
	}
	return nil
}

var (
	// SIGKILL ends a parent's wait in vfork.
	harmlessWait = regexp.MustCompile(`vfork|kernel_clone|do_fork`)
	// A thread waits in these for a disk that is only slow, too.
	pageWait = regexp.MustCompile(`io_schedule|folio|page|writeback|wait_for_completion`)
)

func threadBlocked(p Pod) *Cause {
	earlier := teardown.Threads(p.Earlier.Cgroups[p.Object.UID].Groups)
	var found *Cause
	for _, thread := range teardown.Threads(p.Cgroup.Groups) {
		if thread.State == evidence.StateTraced || thread.In(earlier) == nil || harmlessWait.MatchString(thread.Wchan) {
			continue
		}
		asleep := notRunSince(thread, earlier)
		blocked := Cause{
			Reason: api.RuntimeProcessUnkillable, Culprit: processCulprit(thread), Params: blockedParams(thread),
			Summary:    fmt.Sprintf("%s is blocked %s", thread, waitChannel(thread)),
			Conclusive: asleep && thread.State == evidence.StateBlocked && !pageWait.MatchString(thread.Wchan),
		}
		wait := values.OrZero(values.Find(values.OrZero(p.Current.Blockages).Waits, func(w evidence.Wait) bool { return w.TID == thread.TID }))
		if storage := p.awaitedRoot(wait); storage != nil {
			blocked = blocked.causedBy(p, *storage)
			if blocked.Conclusive = storageDead(wait, asleep); !blocked.Conclusive {
				blocked.Summary += ". It may only be slow"
			}
		}
		if blocked.Conclusive {
			return &blocked
		}
		if asleep && found == nil {
			found = &blocked
		}
	}
	return found
}

// storageDead distinguishes unresponsive storage from slow storage, for a thread that waited in both samples.
// One that waits for a server wakes for each new attempt to connect.
func storageDead(wait evidence.Wait, asleep bool) bool {
	switch s := wait.Storage; {
	case s.Failed(), s.Link == evidence.LinkAbsent && !s.Answers:
		return true
	case s.FUSE(), wait.Frozen(), strings.HasPrefix(s.Type, "nfs") && !s.Answers:
		return asleep
	}
	return false
}

func shimHung(p Pod) *Cause {
	if found := shimSuspended(p); found != nil {
		return new(WithRootCause(p, *found))
	}
	// Only the earlier sample asks the shims.
	p.Pod = new(*p.Pod)
	p.Runtime = values.OrZero(p.Earlier.Runtime).Pods[p.Object.UID]
	found := shimUnresponsive(p)
	if found != nil {
		found.Conclusive = p.anotherShimAnswered()
	}
	return found
}

// anotherShimAnswered shows that a timeout did not affect the whole node.
func (p Pod) anotherShimAnswered() bool {
	for _, pod := range values.OrZero(p.Earlier.Runtime).Pods {
		if slices.ContainsFunc(pod.Sandboxes, func(s evidence.Sandbox) bool { return s.Ready && !s.ShimSilent }) {
			return true
		}
	}
	return false
}

// lastingHolder returns a process that held the same thing in both samples, and is not part of the pod or of its runtime.
func (p Pod) lastingHolder(holds func(evidence.Holder) bool) *evidence.Holder {
	return values.Find(p.Helpers.Holders, func(h evidence.Holder) bool {
		ofRuntime := slices.ContainsFunc(p.Helpers.Shims, func(s evidence.Shim) bool { return s.PID == h.PID || h.In(s.Children) != nil })
		ofPod := h.Pod == p.Object.Namespace+"/"+p.Object.Name
		lasts := slices.ContainsFunc(p.Earlier.Helpers[p.Object.UID].Holders, func(before evidence.Holder) bool { return before.PID == h.PID })
		return holds(h) && lasts && !ofRuntime && !ofPod
	})
}

// A holder in another pod may be evicted too, and so is not certain.
func (p Pod) holderCause(reason api.Reason, holder *evidence.Holder, held string) *Cause {
	return &Cause{
		Reason: reason, Culprit: processCulprit(holder.Thread), Conclusive: holder.Pod == "",
		Params:  p.releaseParams(p.holdersLike(*holder)...),
		Summary: fmt.Sprintf("%s holds %s through its %s, so the unmount would fail", holder.WithOwner(), held, holder.Through),
	}
}

func rootfsInUse(p Pod) *Cause {
	holder := p.lastingHolder(func(h evidence.Holder) bool { return h.Rootfs != "" })
	if holder == nil {
		return nil
	}
	return p.holderCause(api.RuntimeRootfsBusy, holder, "the root filesystem of "+p.ContainerName(holder.Rootfs))
}

// containerd's teardownPodNetwork runs the configuration that it has now, and fails without one.
func networkPluginMissing(p Pod) *Cause {
	network := values.OrZero(p.Current.Network)
	found := &Cause{Reason: api.RuntimeNetworkTeardownBlocked, Culprit: api.Culprit{Kind: api.CulpritCNIPlugin, Name: "CNI"}}
	switch {
	case p.Object.HostNetwork, len(p.OpenSandboxes()) == 0:
		return nil
	case len(network.Missing) > 0:
		found.Culprit.Name, found.Conclusive = network.Missing[0], true
		found.Summary = fmt.Sprintf("CNI plugin %s is not in %s, so the network teardown of every pod would fail",
			strings.Join(network.Missing, " and "), strings.Join(network.Folders, " or "))
	case network.NotReady != "":
		found.Summary, found.Conclusive = "The runtime's network is not ready: "+network.NotReady, !p.OnCRIO()
	default:
		return nil
	}
	return found
}

// Nothing may wait on a dead mount but the kubelet's statfs of each volume, once a minute. Until then only a failed attempt
// to connect shows that the server has gone.
func mountDead(p Pod) *Cause {
	now, before := values.OrZero(p.Current.Blockages), values.OrZero(p.Earlier.Blockages)
	for _, mount := range values.Filter(p.Mounts, evidence.Mount.IsPersistentRoot) {
		storage := now.Storage[mount.Device]
		served := remote(storage) || storage.FUSE()
		awaited := slices.ContainsFunc(now.Waits, func(w evidence.Wait) bool {
			same := values.Find(before.Waits, func(earlier evidence.Wait) bool { return earlier.TID == w.TID })
			return w.Storage.Device == mount.Device && same != nil && storageDead(w, same.Switches == w.Switches)
		})
		failed := storage.Failed() && before.Storage[mount.Device].Failed()
		if !failed && (!served || (!awaited && suspension(storage.Daemon) == "")) {
			continue
		}
		storage.MountOrigin = mount.MountOrigin
		found, root := Cause{Reason: api.KubeletVolumeTeardownBlocked, Summary: "The kubelet would not be able to unmount it"}, p.storageRoot(storage, false, mount.Volume)
		if root.inconclusive = !served; root.inconclusive { // only a filesystem's last unmount writes to its disk
			found.Summary = "The volume's last unmount would hang"
		}
		return new(found.causedBy(p, *root))
	}
	return nil
}

func volumeInUse(p Pod) *Cause {
	for _, volume := range values.Filter(p.Volumes(), func(v teardown.Volume) bool { return v.Mount != nil }) {
		if holder := p.lastingHolder(func(h evidence.Holder) bool { return h.Volume == volume.Name }); holder != nil {
			return p.holderCause(api.KubeletVolumeTeardownBlocked, holder, "volume "+volume.Name)
		}
	}
	for _, holder := range values.Filter(p.Helpers.KernelHolders, func(h evidence.KernelHolder) bool { return h.Volume != "" }) {
		found := Cause{Reason: api.KubeletVolumeTeardownBlocked, Summary: "Unless the pod cleans that up when it stops, the volume cannot be removed"}
		found.Volume.Name = holder.Volume
		if root := kernelHolder(p, found); root != nil {
			root.inconclusive = true
			return new(found.causedBy(p, *root))
		}
	}
	return nil
}
