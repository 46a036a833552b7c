package teardown

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Volume is a volume that has not been cleaned up, with everything known about it.
type Volume struct {
	evidence.Volume
	Mount      *evidence.Mount
	Persistent bool
	// ReadOnly marks a persistent volume that the pod could not write to.
	ReadOnly bool
}

// Volumes joins the pod's directory with the mount table; either may be unseen.
func (p *Pod) Volumes() []Volume {
	var volumes []Volume
	for _, volume := range p.Folder.Volumes {
		volumes = append(volumes, Volume{Volume: volume})
	}
	for _, mount := range p.Mounts {
		known := values.Find(volumes, func(v Volume) bool {
			// A subPath has only a name, which a persistent volume and an ephemeral one can share.
			sameKind := mount.Plugin == "" && p.isPersistent(v.Volume) == p.subPathIsPersistent(mount.Volume)
			return v.Name == mount.Volume && (sameKind || mount.Plugin == v.Plugin)
		})
		switch {
		case known == nil:
			volumes = append(volumes, Volume{Volume: evidence.Volume{Name: mount.Volume, Plugin: mount.Plugin}, Mount: &mount})
		case known.Mount == nil, strings.HasPrefix(mount.Path, known.Mount.Path+"/"): // what is mounted inside holds the rest
			known.Mount = &mount
		}
	}
	for i, volume := range volumes {
		volumes[i].Persistent, volumes[i].ReadOnly = p.isPersistent(volume.Volume), p.isReadOnly(volume.Name)
	}
	slices.SortStableFunc(volumes, func(a, b Volume) int { return cmp.Compare(a.Name, b.Name) })
	return volumes
}

// isPersistent decides by the plugin, since a claim's directory has its PersistentVolume's name, which the pod's spec may use
// for something else. Whatever cannot be shown to be ephemeral counts as persistent.
func (p *Pod) isPersistent(v evidence.Volume) bool {
	switch v.Plugin {
	case "":
		return p.subPathIsPersistent(v.Name)
	case evidence.CSIPlugin:
		return !slices.Contains(p.Object.ReadOnlyCSI, v.Name) || p.ClaimOf(v.Name) != ""
	}
	return !v.Plugin.Ephemeral()
}

func (p *Pod) subPathIsPersistent(name string) bool {
	hasFolder := func(ephemeral bool) bool {
		return slices.ContainsFunc(p.Folder.Volumes, func(v evidence.Volume) bool {
			return v.Name == name && v.Plugin != "" && p.isPersistent(v) != ephemeral
		})
	}
	ephemeral := slices.Contains(p.Object.EphemeralVolumes, name) || hasFolder(true)
	return !ephemeral || hasFolder(false) || p.ClaimOf(name) != ""
}

func (p *Pod) isReadOnly(name string) bool {
	known := slices.Concat(p.Object.PersistentVolumes, p.Current.Volumes[p.Object.NodeUID()])
	named := values.Filter(known, func(v evidence.PersistentVolume) bool { return v.Name == name })
	// A claim that was not followed to its volume may have any name.
	followed := p.Current.Volumes[p.Object.NodeUID()] != nil && !slices.ContainsFunc(known, func(v evidence.PersistentVolume) bool { return v.Unread != "" })
	return evidence.AllReadOnly(p.Object.PersistentVolumes) || (followed && evidence.AllReadOnly(named))
}

// HasWritableVolume reports whether the pod has a persistent volume that it could write to.
func (p *Pod) HasWritableVolume() bool {
	return slices.ContainsFunc(p.Object.PersistentVolumes, func(v evidence.PersistentVolume) bool { return !v.ReadOnly })
}

// ClaimOf returns the pod's claim on a PersistentVolume, if that is known.
func (p *Pod) ClaimOf(volume string) string {
	known := p.Current.Volumes[p.Object.NodeUID()]
	return values.OrZero(values.Find(known, func(v evidence.PersistentVolume) bool { return v.Name == volume })).Claim
}

// Writable reports whether data that outlasts the pod could still be written from this node.
func (v Volume) Writable() bool { return v.Persistent && !v.ReadOnly && (v.Mount != nil || v.Block) }

// Label describes the volume with its driver or plugin.
func (v Volume) Label() string {
	if v.Driver != "" {
		return v.Name + " (CSI driver " + v.Driver + ")"
	}
	return v.Name + " (" + cmp.Or(strings.TrimPrefix(string(v.Plugin), "kubernetes.io~"), "subPath") + ")"
}

// Fact describes what is left of the volume.
func (v Volume) Fact() string {
	subject := "volume " + v.Label()
	if v.Persistent && v.ReadOnly {
		subject = "read-only " + subject
	} else if v.Persistent {
		subject = "persistent " + subject
	}
	switch {
	case v.Mount != nil:
		return subject + " is still mounted (" + v.Mount.Type + ") at " + v.Mount.Path
	case v.Block:
		return subject + " is still mapped as a block device"
	}
	return subject + " still has its directory"
}
