package diagnosis

import (
	"cmp"
	"slices"
	"strings"
)

// leftVolume is a volume that is not cleared away, with all that is known of it.
type leftVolume struct {
	Volume
	mount      *Mount
	persistent bool
}

// These plugins never hold anything that another node could mount.
var ephemeralPlugins = []VolumePlugin{
	"kubernetes.io~empty-dir", "kubernetes.io~secret", "kubernetes.io~configmap",
	"kubernetes.io~projected", "kubernetes.io~downward-api", "kubernetes.io~git-repo",
}

// volumes joins the pod's folder with the mount table; either may be unseen.
func (t *teardown) volumes() []leftVolume {
	var volumes []leftVolume
	for _, volume := range orEmpty(t.folder).Volumes {
		volumes = append(volumes, leftVolume{Volume: volume})
	}
	for _, mount := range orEmpty(t.mounts) {
		known := find(volumes, func(v leftVolume) bool {
			return v.Name == mount.Volume && (mount.Plugin == "" || mount.Plugin == v.Plugin)
		})
		if known == nil {
			volumes = append(volumes, leftVolume{Volume: Volume{Name: mount.Volume, Plugin: mount.Plugin}, mount: &mount})
		} else if known.mount == nil || strings.HasPrefix(mount.Path, known.mount.Path+"/") { // what is mounted inside holds the rest
			known.mount = &mount
		}
	}
	for i, volume := range volumes {
		// A persistent volume's folder bears the PersistentVolume's name, so
		// whatever cannot be shown to be ephemeral counts as persistent.
		volumes[i].persistent = !slices.Contains(ephemeralPlugins, volume.Plugin) && !slices.Contains(t.pod.EphemeralVolumes, volume.Name)
	}
	slices.SortFunc(volumes, func(a, b leftVolume) int { return cmp.Compare(a.Name, b.Name) })
	return volumes
}

// attached reports whether the volume's data could still be written from this node.
func (v leftVolume) attached() bool { return v.persistent && (v.mount != nil || v.Block) }

// label words the volume with its driver or plugin.
func (v leftVolume) label() string {
	if v.Driver != "" {
		return v.Name + " (CSI driver " + v.Driver + ")"
	}
	return v.Name + " (" + cmp.Or(strings.TrimPrefix(string(v.Plugin), "kubernetes.io~"), "subPath") + ")"
}

func (v leftVolume) fact() string {
	kind := "volume "
	if v.persistent {
		kind = "persistent volume "
	}
	switch {
	case v.mount != nil:
		return kind + v.label() + " is still mounted (" + v.mount.Type + ") at " + v.mount.Path
	case v.Block:
		return kind + v.label() + " is still mapped as a block device"
	}
	return kind + v.label() + " still has its folder"
}

// concerns reports whether a remark is about the volume. The kubelet calls it
// by its name, or by a unique name that ends with the pod's UID and its name.
// A CSI volume's unique name has the driver instead.
func (v leftVolume) concerns(r Remark) bool {
	return r.Subject == v.Name || strings.HasSuffix(r.Subject, "-"+v.Name) ||
		v.Driver != "" && strings.Contains(r.Subject, "/"+v.Driver+"^") || strings.Contains(r.Error, "/"+v.Name+"/")
}
