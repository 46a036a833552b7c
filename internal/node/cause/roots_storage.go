package cause

import (
	"cmp"
	"fmt"
	"regexp"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/values"
)

// A thread in an uninterruptible wait leaves it when the filesystem responds, and no restart of its process changes that.
func blockedOnStorage(p Pod, c Cause) *root {
	_, stopped := c.Params[catalogue.StoppedPID]
	_, blocked := c.Params[catalogue.BlockedTID]
	if c.Culprit.PID == 0 || stopped {
		return nil
	}
	// The kubelet has a thread for each volume, and one that hangs on another pod's volume blocks nothing else.
	isKubelet := c.Culprit.PID == values.OrZero(p.Daemons.Kubelet).PID
	wait := values.Find(values.OrZero(p.Current.Blockages).Waits, func(w evidence.Wait) bool {
		ofAVolume := isKubelet && (remote(w.Storage) || w.Storage.FUSE() || w.Unmounts.Pod != "")
		return w.For == c.Culprit.PID && (blocked || w.Frozen() || w.Storage.Troubled()) && !ofAVolume
	})
	if wait == nil {
		return nil
	}
	found := p.awaitedRoot(*wait)
	if found != nil {
		found.path = append(c.pathToCulprit(), found.path...)
	}
	return found
}

// awaitedRoot describes the storage that a thread waits for. It is nil if the storage shows nothing that would explain the wait.
func (p Pod) awaitedRoot(wait evidence.Wait) *root {
	found := p.storageRoot(wait.Storage, wait.Frozen(), cmp.Or(p.unmountedIn(wait), p.volumeOn(wait.Storage)))
	if found != nil {
		found.facts = append(found.facts, waitFact(wait))
	}
	return found
}

func waitFact(wait evidence.Wait) string {
	fact := teardown.ThreadFact(wait.Thread)
	if wait.Unmounts.Pod != "" {
		return fact + ", unmounting the volume"
	}
	return fact + ", on that storage"
}

// unmountedIn returns the pod's volume that a thread is unmounting, or the empty string.
func (p Pod) unmountedIn(wait evidence.Wait) string {
	if wait.Unmounts.Pod != p.Object.NodeUID() {
		return ""
	}
	return wait.Unmounts.Volume
}

// unmountOf returns the thread that is blocked in the unmount of a volume, or of any of the pod's if the name is empty.
func (p Pod) unmountOf(volume string) *evidence.Wait {
	return values.Find(values.OrZero(p.Current.Blockages).Waits, func(w evidence.Wait) bool {
		return p.unmountedIn(w) != "" && (volume == "" || p.unmountedIn(w) == volume)
	})
}

var (
	// The CSI specification has a driver answer Aborted while its earlier call for the same volume has not returned.
	operationPending = regexp.MustCompile(`code = Aborted`)
	// A soft mount returns one of these when its server does not respond.
	storageError = regexp.MustCompile(`(?i)host is down|connection timed out|input/output error|no route to host|resource temporarily unavailable`)
)

// onlyHangs reports whether an unmount has given no error, or one that says only that it has not returned.
func onlyHangs(err string) bool {
	return err == "" || teardown.TimedOut(evidence.Message{Error: err}) || operationPending.MatchString(err)
}

// The kubelet, or the CSI driver, first stats the mount point and then unmounts it. Either call waits for dead storage
// without a timeout, so nothing is logged.
func hungUnmount(p Pod, c Cause) *root {
	if c.Volume.Name == "" || c.Culprit.Kind == api.CulpritProcess {
		return nil
	}
	if wait := p.unmountOf(c.Volume.Name); wait != nil {
		return p.awaitedRoot(*wait)
	}
	if c.Volume.Mount == nil {
		return nil
	}
	blockages, device := values.OrZero(p.Current.Blockages), c.Volume.Mount.Device
	storage, described := blockages.Storage[device]
	served := described && (remote(storage) || storage.FUSE())
	// A local disk may be the node's own, for which others wait too. So may a server that is only busy.
	waits := values.Filter(blockages.Waits, func(w evidence.Wait) bool {
		inUnmount := served || w.For == values.OrZero(p.Daemons.Kubelet).PID || (described && w.Storage.Failed())
		return w.Storage.Device == device && inUnmount && (!w.Storage.Answers || w.Storage.Failed())
	})
	mayBeStorage := onlyHangs(c.Error) || storageError.MatchString(c.Error)
	if len(waits) > 0 {
		storage = waits[0].Storage
	} else if !mayBeStorage || (!storage.Failed() && (!served || !storage.Troubled())) {
		return nil
	}
	storage.MountOrigin = c.Volume.Mount.MountOrigin
	found := p.storageRoot(storage, len(waits) > 0 && waits[0].Frozen(), p.volumeOn(storage))
	for i := 0; found != nil && i < min(len(waits), 2); i++ {
		found.facts = append(found.facts, waitFact(waits[i]))
	}
	return found
}

// The kubelet does not wait for UnmountDevice before it deletes the pod. A staging mount that hangs therefore blocks
// nothing, but its dirty data can still be written.
func (p Pod) withHungUnstage(c Cause) Cause {
	wait := p.unmountOf("")
	if wait == nil || !api.StageVolumes.Before(p.Stage) {
		return c
	}
	found := p.awaitedRoot(*wait)
	switch {
	case found == nil:
		c.Facts = append(c.Facts, waitFact(*wait))
	case p.Gone():
		symptom := "The kubelet cannot unstage volume " + wait.Unmounts.Volume
		return Cause{Reason: api.KubeletVolumeTeardownBlocked, Summary: symptom}.causedBy(p, *found)
	default:
		c.Summary = found.summary + ", so its unmount has not finished. " + c.Summary
		c.Facts = append(c.Facts, found.facts...)
		if p.Survivor() == nil {
			c.Params = merged(c.Params, api.StepParams{catalogue.UnmountingTID: wait.TID.String()})
		}
	}
	return c
}

func remote(s evidence.Storage) bool {
	_, _, remote := evidence.Export(s.Type, s.Source)
	return remote && !s.FUSE()
}

// storageRoot describes unresponsive storage, from the pod's volume, if it is one, down to the server or device.
func (p Pod) storageRoot(s evidence.Storage, frozen bool, volume string) *root {
	found := &root{params: api.StepParams{catalogue.MountPoint: s.Point}}
	what := "the filesystem at " + cmp.Or(s.Point, s.Source)
	if s.Type == evidence.RawBlock {
		what = "a raw block volume"
	}
	if volume != "" {
		what, found.path = p.volumePath(volume)
	}
	switch {
	case s.Type == "":
		return nil
	case remote(s):
		found.describeServer(s, what)
	case s.FUSE():
		found.describeFUSE(s, what)
	case frozen && !s.Failed():
		found.kind, found.culprit = catalogue.RootFrozen, api.Culprit{Kind: api.CulpritFilesystem, Name: cmp.Or(s.Point, s.Source)}
		found.summary = fmt.Sprintf("The %s filesystem at %s, on %s, is frozen", s.Type, found.culprit.Name, s.Source)
	case !found.describeDisk(s, what):
		return nil
	}
	return found
}

// volumeOn returns the pod's volume that is on a filesystem. The node's own disk does not count, although emptyDirs are on it.
func (p Pod) volumeOn(s evidence.Storage) string {
	onIt := values.Filter(p.Mounts, func(m evidence.Mount) bool {
		return m.Device == s.Device && (m.IsPersistentRoot() || m.Type == evidence.RawBlock)
	})
	sameExport := values.Find(onIt, func(m evidence.Mount) bool { return m.Source == s.Source })
	return values.OrZero(cmp.Or(sameExport, values.Find(onIt, func(evidence.Mount) bool { return true }))).Volume
}

// volumePath describes a volume of the pod, and returns the path to it through its claim.
func (p Pod) volumePath(volume string) (string, []hop) {
	claim := p.ClaimOf(volume)
	if claim == "" {
		return "volume " + volume, []hop{{api.Culprit{Kind: api.CulpritVolume, Name: volume}.End(), "Volume " + volume + " has not been removed"}}
	}
	claimEnd := api.End{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: p.Object.Namespace, Name: claim}
	return fmt.Sprintf("claim %s (volume %s)", claim, volume), []hop{
		{claimEnd, "Claim " + claim + " is still mounted for the pod"},
		{api.End{APIVersion: "v1", Kind: "PersistentVolume", Name: volume}, "Volume " + volume + " is bound to it"},
	}
}
