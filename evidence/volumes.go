package evidence

import (
	"slices"
	"strings"
)

// PersistentVolume is a volume whose data outlasts the pod: a claim, a network or block volume in the pod's spec, or an
// inline CSI volume that can be written to.
type PersistentVolume struct {
	// Name is that of its directory under the kubelet: the PersistentVolume's for a claim, and else the one in the pod's
	// spec. It is empty for a claim that was not followed to its volume.
	Name  string `json:"name,omitempty"`
	Claim string `json:"claim,omitempty"`
	// InSpec is what the pod's spec calls a claim's volume.
	InSpec string `json:"inSpec,omitempty"`
	// Unread says why the claim could not be followed.
	Unread string `json:"unread,omitempty"`
	// Path is a directory or a device on the node or, with Server, an NFS export.
	Path   string `json:"path,omitempty"`
	Server string `json:"server,omitempty"`
	Driver string `json:"driver,omitempty"`
	// Handle is the driver's name for the volume. It is never saved, as some drivers put credentials in it.
	Handle string `json:"-"`
	// Attributes joins the values of a CSI volume's attributes, which may name its server. They are never saved either.
	Attributes string `json:"-"`
	// Block says that the pod has it as a raw device.
	Block bool `json:"block,omitempty"`
	// ReadOnly says that the pod could not write to it.
	ReadOnly bool `json:"readOnly,omitempty"`
	// ManyNodes marks the access mode ReadWriteMany.
	ManyNodes bool `json:"manyNodes,omitempty"`
}

// Label describes the volume as its owner knows it.
func (v PersistentVolume) Label() string {
	if v.Claim != "" {
		return "claim " + v.Claim
	}
	return "volume " + v.Name
}

// AllReadOnly reports whether there are volumes, and the pod could write to none of them.
func AllReadOnly(volumes []PersistentVolume) bool {
	return len(volumes) > 0 && !slices.ContainsFunc(volumes, func(v PersistentVolume) bool { return !v.ReadOnly })
}

// Mount is a mount at or below one of a pod's volumes.
type Mount struct {
	Volume string `json:"volume"`
	// Plugin is empty for a subPath.
	Plugin VolumePlugin `json:"plugin,omitempty"`
	Path   string       `json:"path"`
	// Type is the filesystem's, or RawBlock.
	Type string `json:"type"`
	MountOrigin
	// DiskSequence is the kernel's diskseq of the device. A later disk can get the same number, but not the same sequence.
	DiskSequence uint64 `json:"diskSequence,omitempty"`
}

// RawBlock is the Type of a Mount or a Storage that is a block device with no filesystem in between.
const RawBlock = "block"

// MountOrigin is what a mount shows, as mountinfo has it.
type MountOrigin struct {
	ID     MountID `json:"mountID,omitempty"`
	Device Device  `json:"device,omitempty"`
	// Root is the directory of the filesystem that is mounted.
	Root   string `json:"root,omitempty"`
	Source string `json:"source,omitempty"`
	// Address is that of a network filesystem's server, where the kernel gives it.
	Address string `json:"address,omitempty"`
	// Tunnel marks a server that is a port of the node itself, as with EFS. Its Source and Address do not identify the server.
	Tunnel bool `json:"tunnel,omitempty"`
}

// MountID is the kernel's number for a mount. It is used again once the mount has been freed.
type MountID int

// Device is the number of a filesystem or a block device, as major:minor.
type Device string

// Anonymous reports whether the filesystem has no block device of its own, as tmpfs, NFS, FUSE and btrfs have not.
func (d Device) Anonymous() bool { return strings.HasPrefix(string(d), "0:") }

// VolumePlugin is a kubelet volume plugin's directory name.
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

// Export splits the source of a network filesystem into its server and the directory there.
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
