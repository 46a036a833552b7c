package cause

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

var draDriver = regexp.MustCompile(`(?:DRA driver|plugin name|for driver) "?([a-z0-9][a-z0-9.-]*[a-z0-9])`)

// UnprepareDynamicResources calls each claim's driver, and the pod stays in the kubelet's checkpoint until all have
// answered.
func devicesNotReleased(p Pod) *Cause {
	failure, claims := p.Failure(evidence.TopicDevices), p.Folder.Claims
	if failure == nil && !p.kubeletHealthy() {
		return nil
	}
	var drivers []string
	for _, claim := range claims {
		drivers = append(drivers, claim.Drivers...)
	}
	slices.Sort(drivers)
	driver := cmp.Or(text.Submatch(draDriver, values.OrZero(failure).Error), strings.Join(slices.Compact(drivers), ", "), "(unknown)")
	summary := fmt.Sprintf("DRA driver %s has not released the pod's resource claims", driver)
	return &Cause{
		Reason:     api.KubeletDeviceReleaseBlocked,
		Culprit:    api.Culprit{Kind: api.CulpritDriver, Name: driver},
		Summary:    text.WithError(summary, values.OrZero(failure).Error),
		Conclusive: failure != nil,
	}
}

// driverAbsent matches the kubelet's errors for a CSI driver that is not registered, or whose socket is closed.
var driverAbsent = regexp.MustCompile(`code = Unavailable|not found in the list of registered|connection refused`)

// SyncTerminatedPod waits in WaitForUnmount, and then until the volumes' directories are gone, while the volume manager
// retries forever. With no holder and no error, a volume is reported as the cause only if the kubelet is healthy.
func volumeRemains(p Pod) *Cause {
	volume, holder, failure := p.blockingVolume()
	if holder == nil && failure == nil && !p.kubeletHealthy() {
		return nil
	}
	verb, unmount := "remove", p.unmountOf(volume.Name)
	if volume.Mount != nil || unmount != nil {
		verb = "unmount"
	}
	found := &Cause{
		Reason:     api.KubeletVolumeTeardownBlocked,
		Culprit:    api.Culprit{Kind: api.CulpritVolume, Name: volume.Name},
		Summary:    fmt.Sprintf("The kubelet cannot %s volume %s", verb, volume.Label()),
		Conclusive: holder != nil || failure != nil,
		Volume:     volume, Error: values.OrZero(failure).Error,
	}
	found.Symptom = found.Summary
	if !found.Conclusive {
		found.Summary = fmt.Sprintf("The kubelet has yet to %s volume %s. No error or holder was found", verb, volume.Label())
	}
	if unmount != nil && holder == nil {
		found.Summary = fmt.Sprintf("%s: %s is blocked %s", found.Symptom, unmount.WithOwner(), waitChannel(unmount.Thread))
	}
	switch {
	case holder != nil:
		found.Culprit = processCulprit(holder.Thread)
		found.Summary += fmt.Sprintf(", which %s holds through its %s", holder.WithOwner(), holder.Through)
		_, toVolume := p.volumePath(volume.Name)
		found.WaitsOn = p.edges(append(toVolume, holderPath(holder.Thread, "holds it")...)...)
		holders := p.holdersLike(*holder)
		found.Params, found.Facts = p.releaseParams(holders...), otherHolderFacts(holders)
	case volume.Driver != "":
		found.Culprit = api.Culprit{Kind: api.CulpritDriver, Name: volume.Driver}
		found.Params = api.StepParams{catalogue.Driver: volume.Driver}
		if !driverAbsent.MatchString(found.Error) {
			found.Params[catalogue.DriverRuns] = catalogue.Yes
		}
	case volume.Mount == nil && p.Saw(api.SourceMounts) && unmount == nil: // listing a mount could hang the reader's shell
		found.Params = api.StepParams{catalogue.VolumePath: volume.Path}
	}
	if unmount != nil {
		found.Params = merged(found.Params, api.StepParams{catalogue.BlockedTID: unmount.TID.String()})
	}
	found.Summary = text.WithError(found.Summary, teardown.Clause(found.Error))
	return found
}

// blockingVolume picks the volume with the strongest evidence, and always the same one while several fail in turn. A
// holder outweighs an error, and an error outweighs being persistent.
func (p Pod) blockingVolume() (blocking teardown.Volume, holder *evidence.Holder, failure *evidence.Message) {
	volumes := p.Volumes()
	if len(volumes) == 0 {
		failure = p.Failure(evidence.TopicVolume)
		blocking.Name, blocking.Plugin = values.OrZero(failure).Subject, "unseen"
		return blocking, nil, failure
	}
	best := -1
	for _, volume := range volumes {
		held := values.Find(p.Helpers.Holders, func(h evidence.Holder) bool { return volume.Mount != nil && h.Volume == volume.Name })
		failed := p.LatestMessage(evidence.TopicVolume, func(m evidence.Message) bool {
			return p.StillHolds(m) && (p.isAbout(m, volume) || (len(volumes) == 1 && !p.namesAnother(m)))
		})
		pinned := slices.ContainsFunc(p.Helpers.KernelHolders, func(h evidence.KernelHolder) bool { return h.Volume == volume.Name })
		score := 0
		for weight, counts := range []bool{volume.Persistent, failed != nil, pinned || p.hangs(volume), held != nil} {
			if counts {
				score += 1 << weight
			}
		}
		if score > best {
			best, blocking, holder, failure = score, volume, held, failed
		}
	}
	return blocking, holder, failure
}

func (p Pod) hangs(volume teardown.Volume) bool {
	blockages, device := values.OrZero(p.Current.Blockages), values.OrZero(volume.Mount).Device
	awaited := slices.ContainsFunc(blockages.Waits, func(w evidence.Wait) bool {
		return device != "" && w.Storage.Device == device && !w.Storage.Answers
	})
	return awaited || blockages.Storage[device].Troubled() || p.unmountOf(volume.Name) != nil
}

// isAbout reports whether a message is about the volume. The kubelet calls it
// by its own name or that in the pod's spec, or by a unique name that ends with the pod's UID and its name.
// A CSI volume's unique name has the driver instead.
func (p Pod) isAbout(m evidence.Message, v teardown.Volume) bool {
	inSpec := slices.ContainsFunc(p.Current.Volumes[p.Object.NodeUID()], func(claim evidence.PersistentVolume) bool {
		return v.Persistent && claim.Name == v.Name && m.Subject != "" && claim.InSpec == m.Subject
	})
	byName := m.Subject == v.Name || strings.HasSuffix(m.Subject, "-"+v.Name)
	byDriver := v.Plugin == evidence.CSIPlugin && strings.HasPrefix(m.Subject, "kubernetes.io/csi/"+v.Driver)
	return inSpec || byName || byDriver || strings.Contains(m.Error, "/"+v.Name+"/")
}

// namesAnother reports whether a message that is not known to be about a volume names one of the pod's others.
func (p Pod) namesAnother(m evidence.Message) bool {
	names := slices.Clone(p.Object.EphemeralVolumes)
	for _, volume := range p.Current.Volumes[p.Object.NodeUID()] {
		names = append(names, volume.Name, volume.InSpec)
	}
	return slices.ContainsFunc(names, func(name string) bool {
		return name != "" && (m.Subject == name || strings.HasSuffix(m.Subject, string(p.Object.UID)+"-"+name))
	})
}

// The pod container manager's Destroy kills what is in the cgroup and then removes it, which the kernel refuses while
// it has a thread.
func cgroupRemains(p Pod) *Cause {
	failure, threads := p.Failure(evidence.TopicCgroup), teardown.Threads(p.Cgroup.Groups)
	path := p.Cgroup.Path
	found := &Cause{Reason: api.KubeletCgroupRemovalBlocked, Params: api.StepParams{catalogue.Cgroup: path}, Conclusive: failure != nil}
	volumesSeenDone := p.kubeletHealthy() && p.Saw(api.SourceKubeletRoot)
	blocked, asleep := p.outlivesKill(threads)
	switch {
	case blocked != nil:
		found.Culprit, found.Conclusive = processCulprit(*blocked), found.Conclusive || asleep
		found.Summary = fmt.Sprintf("%s is still in the pod's cgroup, blocked %s with SIGKILL pending, so the kubelet cannot remove the cgroup",
			blocked, waitChannel(*blocked))
		found.Params = merged(found.Params, blockedParams(*blocked))
	case len(threads) > 0 && (failure != nil || volumesSeenDone):
		found.Culprit = processCulprit(threads[0])
		found.Summary = fmt.Sprintf("%s is still in the pod's cgroup, so the kubelet cannot remove the cgroup", threads[0])
		found.Params = merged(found.Params, processParams(threads[0]), p.releaseParams(threads[0]))
	case failure != nil:
		found.Culprit = api.Culprit{Kind: api.CulpritCgroup, Name: cmp.Or(path, "of the pod")}
		found.Summary = fmt.Sprintf("The kubelet cannot remove cgroup %s: %s", found.Culprit.Name, failure.Error)
	default:
		return nil
	}
	return found
}
