package cause

import (
	"cmp"
	"fmt"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
)

// describeDisk names the layer that is at fault. It reports false if no layer shows anything.
func (r *root) describeDisk(s evidence.Storage, what string) bool {
	top, lowest := s.Disk, s.Disk.Lowest()
	holder := fmt.Sprintf("device %s, which holds %s,", cmp.Or(diskName(top), s.Source), what)
	r.params[catalogue.BlockDevice] = top.Name
	multipath := top
	for multipath.Kind != evidence.Multipath && multipath.Beneath != nil {
		multipath = *multipath.Beneath
	}
	if top.Beneath != nil {
		r.facts = []string{"the device stack is " + stackOf(top)}
	}
	switch {
	case lowest.State == evidence.DiskSuspended:
		r.params[catalogue.Mapping] = lowest.Mapping
		r.describeDevice(s, what, "is suspended")
	case multipath.Paths > 0, lowest.State == evidence.DiskPathless:
		r.describeLostPaths(multipath, holder)
	case lowest.Portals != "":
		r.blameTarget(lowest, lowest.Portals)
		r.summary += fmt.Sprintf(", so %s is not completing I/O", holder)
	case lowest.State == evidence.DiskPoolFull, lowest.Kind == evidence.ThinPool && !s.Answers:
		r.describePool(lowest, holder)
	case lowest.State != "":
		r.describeDevice(s, what, "is "+lowest.State)
	case s.Requests == 0 && top.Beneath == nil:
		return false
	default:
		state := "is not completing I/O"
		if s.Answers {
			state = "is slow"
		}
		r.describeDevice(s, what, state)
		r.inconclusive = true
		if s.Requests > 0 {
			r.facts = append(r.facts, fmt.Sprintf("%s has %d requests in flight", diskName(top), s.Requests))
		}
	}
	return true
}

func diskName(d evidence.Disk) string { return cmp.Or(d.Mapping, d.Name) }

func stackOf(d evidence.Disk) string {
	if d.Beneath == nil {
		return diskName(d)
	}
	return diskName(d) + " on " + stackOf(*d.Beneath)
}

func (r *root) describeDevice(s evidence.Storage, what, state string) {
	top, lowest := s.Disk, s.Disk.Lowest()
	if lowest.State == "" && lowest.Kind == evidence.ThinPool { // the pool shows no fault
		lowest, top.Beneath = top, nil
	}
	r.kind, r.culprit = catalogue.RootDisk, api.Culprit{Kind: api.CulpritDevice, Name: cmp.Or(diskName(lowest), s.Source)}
	device := r.culprit.Name
	if lowest.Target != "" {
		device += " (" + lowest.Target + ")"
	}
	if top.Beneath != nil {
		what += " through " + diskName(top)
	}
	r.summary = fmt.Sprintf("Device %s, which holds %s, %s", device, what, state)
}

// blameTarget names the portals of a failed iSCSI session or NVMe connection.
func (r *root) blameTarget(path evidence.Disk, portals string) {
	r.kind, r.culprit = catalogue.RootStoragePath, api.Culprit{Kind: api.CulpritServer, Name: portals}
	if path.Kind == evidence.NVMeOF {
		r.params[catalogue.NVMeDevice] = path.Name
		r.summary = fmt.Sprintf("The connection to NVMe target %s at %s is down", path.Target, portals)
	} else {
		r.params[catalogue.ISCSISession] = path.Session
		r.summary = fmt.Sprintf("The session with iSCSI portal %s (%s) has failed", portals, path.Target)
	}
	r.facts = append(r.facts, fmt.Sprintf("device %s is in state %s", path.Name, path.State))
}

func (r *root) describeLostPaths(multipath evidence.Disk, holder string) {
	lost := fmt.Sprintf("Multipath device %s has lost every path", diskName(multipath))
	r.kind, r.culprit, r.summary = catalogue.RootStoragePath, api.Culprit{Kind: api.CulpritDevice, Name: diskName(multipath)}, lost
	if path := multipath.Lowest(); path.Portals != "" {
		r.blameTarget(path, multipath.Portals)
		r.summary = fmt.Sprintf("%s, to portals %s of target %s", lost, multipath.Portals, path.Target)
	}
	r.params[catalogue.Multipath] = multipath.Mapping
	r.summary += fmt.Sprintf(", so %s is not completing I/O", holder)
}

func (r *root) describePool(pool evidence.Disk, holder string) {
	inLVM := lvmPoolName(pool.Mapping)
	r.kind, r.culprit = catalogue.RootThinPool, api.Culprit{Kind: api.CulpritDevice, Name: cmp.Or(inLVM, pool.Mapping)}
	r.params[catalogue.PoolMapping] = pool.Mapping
	if pool.State != evidence.DiskPoolFull {
		r.summary = fmt.Sprintf("Thin pool %s is probably out of data space: %s is not completing I/O, and the underlying disks are idle",
			r.culprit.Name, holder)
		r.inconclusive = true
		return
	}
	r.params[catalogue.Pool] = inLVM
	r.summary = fmt.Sprintf("Thin pool %s is out of data space, so %s is not completing writes", r.culprit.Name, holder)
	r.facts = append(r.facts, "the kernel's log reports that the pool is in out-of-data-space mode, and queues I/O")
}

// lvmPoolName turns the name of a pool's mapping, vg-lv-tpool, into vg/lv. LVM doubles a dash within either name.
func lvmPoolName(mapping string) string {
	parts := strings.Split(strings.ReplaceAll(mapping, "--", "\x00"), "-")
	if len(parts) != 3 || parts[2] != "tpool" {
		return ""
	}
	return strings.ReplaceAll(parts[0]+"/"+parts[1], "\x00", "-")
}
