package evidence

import "strings"

// PersistentVolume is a volume whose data outlasts the pod: a claim, a network or block volume in the pod's spec, or an
// inline CSI volume that can be written to.
type PersistentVolume struct {
	// Name is that of its folder under the kubelet: the PersistentVolume's for a claim, and else the one in the pod's
	// spec. It is empty for a claim that was not followed to its volume.
	Name  string `json:"name,omitempty"`
	Claim string `json:"claim,omitempty"`
	// InSpec is what the pod's spec calls a claim's volume.
	InSpec string `json:"inSpec,omitempty"`
	// Unread says why the claim could not be followed.
	Unread string `json:"unread,omitempty"`
	// Path is a folder or a device on the node or, with Server, an NFS export.
	Path   string `json:"path,omitempty"`
	Server string `json:"server,omitempty"`
	Driver string `json:"driver,omitempty"`
	// Handle is the driver's name for the volume. It is never saved, as some drivers put credentials in it.
	Handle string `json:"-"`
	// Block says that the pod has it as a raw device.
	Block bool `json:"block,omitempty"`
}

// Label words the volume as its owner knows it.
func (v PersistentVolume) Label() string {
	if v.Claim != "" {
		return "claim " + v.Claim
	}
	return "volume " + v.Name
}

// Mount is a mount at or below one of a pod's volumes.
type Mount struct {
	Volume string `json:"volume"`
	// Plugin is empty for a subPath.
	Plugin VolumePlugin `json:"plugin,omitempty"`
	Path   string       `json:"path"`
	Type   string       `json:"type"`
	MountOrigin
}

// MountOrigin is what a mount shows, as mountinfo has it.
type MountOrigin struct {
	ID     MountID `json:"mountID,omitempty"`
	Device Device  `json:"device,omitempty"`
	// Root is the folder of the filesystem that is mounted.
	Root   string `json:"root,omitempty"`
	Source string `json:"source,omitempty"`
	// Address is that of a network filesystem's server, where the kernel gives it.
	Address string `json:"address,omitempty"`
}

// MountID is the kernel's number for a mount. It is used again once the mount has been freed.
type MountID int

// Device is the number of a filesystem or a block device, as major:minor.
type Device string

// Anonymous reports whether the filesystem has no block device of its own, as tmpfs, NFS, FUSE and btrfs have not.
func (d Device) Anonymous() bool { return strings.HasPrefix(string(d), "0:") }

// VolumePlugin is a kubelet volume plugin's folder name.
type VolumePlugin string

// CSIPlugin holds both claims and inline volumes.
const CSIPlugin VolumePlugin = "kubernetes.io~csi"

// Ephemeral reports whether the plugin never holds anything that another node could mount.
func (p VolumePlugin) Ephemeral() bool {
	switch strings.TrimPrefix(string(p), "kubernetes.io~") {
	case "empty-dir", "secret", "configmap", "projected", "downward-api", "git-repo":
		return true
	}
	return false
}

// Export splits the source of a network filesystem into its server and the folder there.
func Export(filesystemType, source string) (server, folder string, remote bool) {
	switch filesystemType {
	case "nfs", "nfs4", "ceph", "lustre", "fuse.glusterfs":
		server, folder, remote = strings.Cut(source, ":/")
		if _, cluster, named := strings.Cut(source, "@"); named && !remote { // CephFS's user@fsid.fs=/path
			server, folder, remote = strings.Cut(cluster, "=/")
		}
	case "cifs", "smb3":
		server, folder, remote = strings.Cut(strings.TrimPrefix(source, "//"), "/")
	}
	return server, "/" + folder, remote
}

// IsRoot reports whether this is the kubelet's own mount of a volume, and neither a subPath nor something that was
// mounted inside.
func (m Mount) IsRoot() bool {
	folder := "/" + string(m.Plugin) + "/" + m.Volume
	if m.Plugin == CSIPlugin {
		folder += "/mount"
	}
	return m.Plugin != "" && strings.HasSuffix(m.Path, folder)
}

// IsPersistentRoot is IsRoot for a volume that may be persistent.
func (m Mount) IsPersistentRoot() bool { return m.IsRoot() && !m.Plugin.Ephemeral() }
