package teardown

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Volume is a volume that is not cleared away, with all that is known of it.
type Volume struct {
	evidence.Volume
	Mount      *evidence.Mount
	Persistent bool
}

// These plugins never hold anything that another node could mount.
var ephemeralPlugins = []evidence.VolumePlugin{
	"kubernetes.io~empty-dir", "kubernetes.io~secret", "kubernetes.io~configmap",
	"kubernetes.io~projected", "kubernetes.io~downward-api", "kubernetes.io~git-repo",
}

// Volumes joins the pod's folder with the mount table; either may be unseen.
func (p *Pod) Volumes() []Volume {
	var volumes []Volume
	for _, volume := range p.Folder.Volumes {
		volumes = append(volumes, Volume{Volume: volume})
	}
	for _, mount := range p.Mounts {
		known := values.Find(volumes, func(v Volume) bool {
			return v.Name == mount.Volume && (mount.Plugin == "" || mount.Plugin == v.Plugin)
		})
		switch {
		case known == nil:
			volumes = append(volumes, Volume{Volume: evidence.Volume{Name: mount.Volume, Plugin: mount.Plugin}, Mount: &mount})
		case known.Mount == nil, strings.HasPrefix(mount.Path, known.Mount.Path+"/"): // what is mounted inside holds the rest
			known.Mount = &mount
		}
	}
	for i, volume := range volumes {
		// A persistent volume's folder bears the PersistentVolume's name, so
		// whatever cannot be shown to be ephemeral counts as persistent.
		volumes[i].Persistent = !slices.Contains(ephemeralPlugins, volume.Plugin) && !slices.Contains(p.Object.EphemeralVolumes, volume.Name)
	}
	slices.SortStableFunc(volumes, func(a, b Volume) int { return cmp.Compare(a.Name, b.Name) })
	return volumes
}

// Writable reports whether data that outlasts the pod could still be written from this node.
func (v Volume) Writable() bool { return v.Persistent && (v.Mount != nil || v.Block) }

// Label words the volume with its driver or plugin.
func (v Volume) Label() string {
	if v.Driver != "" {
		return v.Name + " (CSI driver " + v.Driver + ")"
	}
	return v.Name + " (" + cmp.Or(strings.TrimPrefix(string(v.Plugin), "kubernetes.io~"), "subPath") + ")"
}

// Fact words what is left of the volume.
func (v Volume) Fact() string {
	subject := "volume " + v.Label()
	if v.Persistent {
		subject = "persistent " + subject
	}
	switch {
	case v.Mount != nil:
		return subject + " is still mounted (" + v.Mount.Type + ") at " + v.Mount.Path
	case v.Block:
		return subject + " is still mapped as a block device"
	}
	return subject + " still has its folder"
}
