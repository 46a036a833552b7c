package cause

import (
	"cmp"
	"fmt"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/values"
)

// A thread in an uninterruptible wait leaves it when the filesystem answers, and no restart of its process changes that.
func blockedOnStorage(p Pod, c Cause) *root {
	_, stopped := c.Params[catalogue.StoppedPID]
	_, blocked := c.Params[catalogue.BlockedTID]
	if c.Culprit.PID == 0 || stopped {
		return nil
	}
	// The kubelet has a thread for each volume, and one that hangs on another pod's holds nothing else up.
	isKubelet := c.Culprit.PID == values.OrZero(p.Daemons.Kubelet).PID
	wait := values.Find(values.OrZero(p.Current.Blockages).Waits, func(w evidence.Wait) bool {
		_, _, remote := evidence.Export(w.Storage.Type, w.Storage.Source)
		ofAVolume := isKubelet && (remote || w.Storage.FUSE())
		return w.For == c.Culprit.PID && (blocked || w.Frozen() || w.Storage.Troubled()) && !ofAVolume
	})
	if wait == nil {
		return nil
	}
	found := p.storageRoot(wait.Storage, wait.Frozen())
	found.path = append(c.victim(), found.path...)
	found.facts = append(found.facts, teardown.ThreadFact(wait.Thread)+", on that filesystem")
	return found
}

// The kubelet's UnmountVolume first looks at the mount point, and then runs umount. Either waits for a hard mount's
// server without a timeout, so nothing is logged.
func hungUnmount(p Pod, c Cause) *root {
	if c.Volume.Mount == nil || c.Culprit.Kind == api.CulpritProcess {
		return nil
	}
	blockages, device := values.OrZero(p.Current.Blockages), c.Volume.Mount.Device
	storage, remote := blockages.Storage[device]
	// A local disk may be the node's own, for which others wait too.
	waits := values.Filter(blockages.Waits, func(w evidence.Wait) bool {
		return w.Storage.Device == device && (remote || w.For == values.OrZero(p.Daemons.Kubelet).PID)
	})
	refused := c.Error != "" && !teardown.TimedOut(evidence.Message{Error: c.Error})
	if len(waits) > 0 {
		storage = waits[0].Storage
	} else if refused || !storage.Troubled() {
		return nil
	}
	storage.MountOrigin = c.Volume.Mount.MountOrigin
	found := p.storageRoot(storage, len(waits) > 0 && waits[0].Frozen())
	for _, wait := range waits[:min(len(waits), 2)] {
		found.facts = append(found.facts, teardown.ThreadFact(wait.Thread)+", on that filesystem")
	}
	return found
}

// storageRoot words a filesystem that does not answer, from the pod's volume down to what is behind it.
func (p Pod) storageRoot(s evidence.Storage, frozen bool) *root {
	found := &root{params: api.StepParams{catalogue.MountPoint: s.Point}}
	if s.Disk.State == "suspended" {
		found.params[catalogue.Mapping] = s.Disk.Mapping
	}
	what := "the filesystem at " + cmp.Or(s.Point, s.Source)
	if mount := p.mountOf(s); mount != nil {
		what, found.path = p.volumePath(mount.Volume)
	}
	switch server, export, remote := evidence.Export(s.Type, s.Source); {
	case remote && !s.FUSE():
		found.kind, found.culprit = catalogue.RootFileServer, api.Culprit{Kind: api.CulpritServer, Name: server}
		found.summary = fmt.Sprintf("%s %s does not answer for %s, which is %s", serverWords[s.Type], server, export, what)
		found.params[catalogue.Server], found.facts = cmp.Or(s.Address, server), []string{linkWords[s.Link]}
	case s.FUSE():
		found.describeFUSE(s, what)
	case frozen && s.Disk.State == "":
		found.kind, found.culprit = catalogue.RootFrozen, api.Culprit{Kind: api.CulpritFilesystem, Name: cmp.Or(s.Point, s.Source)}
		found.summary = fmt.Sprintf("The %s filesystem at %s, on %s, is frozen", s.Type, found.culprit.Name, s.Source)
	default:
		found.describeDisk(s, what)
	}
	return found
}

var serverWords = map[string]string{
	"nfs": "NFS server", "nfs4": "NFS server", "cifs": "SMB server", "smb3": "SMB server",
	"ceph": "The Ceph cluster at", "lustre": "Lustre server",
}

var linkWords = map[evidence.Link]string{
	evidence.LinkUnanswered: "the server has not acknowledged what the kernel last sent it",
	evidence.LinkUp:         "the kernel has a connection to the server, so the network is not at fault",
	evidence.LinkAbsent:     "the kernel has no connection to the server's usual port",
	"":                      "the connection to the server was not looked at",
}

func (r *root) describeFUSE(s evidence.Storage, what string) {
	_, connection, _ := strings.Cut(string(s.Device), ":")
	r.kind, r.params[catalogue.FUSEConnection] = catalogue.RootFUSEDaemon, connection
	if s.Daemon.PID == 0 {
		r.culprit = api.Culprit{Kind: api.CulpritFilesystem, Name: s.Type}
		r.summary = fmt.Sprintf("The FUSE daemon (%s) does not answer for %s", s.Type, what)
		return
	}
	r.culprit, r.params = processCulprit(s.Daemon), merged(r.params, processParams(s.Daemon))
	r.summary = fmt.Sprintf("The FUSE daemon, %s, does not answer for %s", s.Daemon.WithOwner(), what)
	if why := suspension(s.Daemon); why != "" {
		r.summary += ": it " + why
	}
}

func (r *root) describeDisk(s evidence.Storage, what string) {
	r.kind, r.culprit = catalogue.RootDisk, api.Culprit{Kind: api.CulpritDevice, Name: cmp.Or(s.Disk.Mapping, s.Disk.Name, s.Source)}
	device, state := r.culprit.Name, "does not complete its requests"
	if s.Disk.Target != "" {
		device += " (" + s.Disk.Target + ")"
	}
	if s.Disk.State != "" {
		state = "is " + s.Disk.State
	}
	r.summary = fmt.Sprintf("Device %s, which holds %s, %s", device, what, state)
	r.slight = s.Disk.State == "" // it may only be slow
	r.facts = []string{fmt.Sprintf("the device has %d requests in flight", s.Requests)}
}

// mountOf returns the pod's volume that lies on a filesystem. The node's own disk is none, although emptyDirs are on it.
func (p Pod) mountOf(s evidence.Storage) *evidence.Mount {
	onIt := values.Filter(p.Mounts, func(m evidence.Mount) bool { return m.Device == s.Device && m.IsPersistentRoot() })
	sameExport := values.Find(onIt, func(m evidence.Mount) bool { return m.Source == s.Source })
	return cmp.Or(sameExport, values.Find(onIt, func(evidence.Mount) bool { return true }))
}

// volumePath words a volume of the pod, and leads to it through its claim.
func (p Pod) volumePath(volume string) (string, []hop) {
	claim := p.ClaimOf(volume)
	if claim == "" {
		return "volume " + volume, []hop{{api.Culprit{Kind: api.CulpritVolume, Name: volume}.End(), "Volume " + volume + " is still there"}}
	}
	claimEnd := api.End{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: p.Object.Namespace, Name: claim}
	return fmt.Sprintf("claim %s (volume %s)", claim, volume), []hop{
		{claimEnd, "Claim " + claim + " is still mounted for the pod"},
		{api.End{APIVersion: "v1", Kind: "PersistentVolume", Name: volume}, "Volume " + volume + " is bound to it"},
	}
}
