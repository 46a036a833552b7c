package evidence

// Survivors is what a search of every process and mount namespace has found of a pod, outside its cgroup and the
// kubelet's mount table.
type Survivors struct {
	Escaped []Escapee `json:"escaped,omitempty"`
	Writers []Writer  `json:"writers,omitempty"`
	// Mounts holds its persistent volumes where they are still mounted or block-mapped.
	Mounts []StrayMount `json:"mounts,omitempty"`
	// Staged holds its volumes' staging mounts, where no other pod needs them.
	Staged []StrayMount `json:"staged,omitempty"`
	// Filesystems holds the live superblocks that are, or may be, those of its writable volumes.
	Filesystems []LiveFilesystem `json:"filesystems,omitempty"`
	// KernelWriters holds what writes to its volumes with no process behind it.
	KernelWriters []KernelWriter `json:"kernelWriters,omitempty"`
	// SuperblocksRead says that the two lists above were made. Evidence before version 3 lacks them.
	SuperblocksRead bool `json:"superblocksRead,omitempty"`
	// Machine holds the processes that run one of its sandboxes as a virtual machine or a user-space kernel might.
	Machine []Thread `json:"machine,omitempty"`
	// NoSandbox marks a pod with a RuntimeClass of which no sandbox was ever seen, so that no machine could be searched for.
	NoSandbox bool `json:"noSandbox,omitempty"`
	// Untraced says why one of its volumes could not be looked for.
	Untraced string `json:"untraced,omitempty"`
	// Incomplete is the first failed read that could concern the pod. What was found is valid, but absence is not proven.
	Incomplete string `json:"incomplete,omitempty"`
}

// Escapee is a process of a pod that is not in the pod's cgroup.
type Escapee struct {
	Thread
	Tie Tie `json:"tie"`
}

// Tie is what makes a process a pod's.
type Tie string

// The ties.
const (
	TieMountNamespace Tie = "mountNamespace"
	TieParent         Tie = "parent"
	TieEnvironment    Tie = "environment"
)

// Writer is a process that can write to a pod's persistent volume, and is not entitled to.
type Writer struct {
	Thread
	// Volume is the volume's Label.
	Volume  string `json:"volume"`
	Through Hold   `json:"through"`
	// Path is as the process knows it. On a detached mount it begins at that mount.
	Path     string `json:"path,omitempty"`
	Detached bool   `json:"detached,omitempty"`
	// Uncertain says that what it holds cannot be distinguished from the volume.
	Uncertain bool `json:"uncertain,omitempty"`
}

// Hold is a way in which a process keeps a filesystem in use.
type Hold string

// The holds.
const (
	HoldWorkingDirectory Hold = "working directory"
	HoldRootDirectory    Hold = "root directory"
	HoldOpenDirectory    Hold = "open directory"
	HoldOpenFile         Hold = "open file"
	HoldMemoryMap        Hold = "memory map"
	HoldExecutable       Hold = "executable"
	HoldSocket           Hold = "socket"
	HoldPrivateMount     Hold = "private mount"
)

// StrayMount is a mount of a volume that the kubelet's directory for the pod does not show.
type StrayMount struct {
	// Volume is the name of the volume's directory.
	Volume string `json:"volume"`
	Path   string `json:"path"`
	// In is a process of the mount namespace, or zero for the kubelet's.
	In Thread `json:"in,omitzero"`
	// OutsideKubelet marks a mount of the host that neither the kubelet nor a driver will remove.
	OutsideKubelet bool `json:"outsideKubelet,omitempty"`
}

// LiveFilesystem is a superblock that the kernel still has. It can write until it is gone, with or without a mount.
type LiveFilesystem struct {
	// Volume is the volume's Label.
	Volume string          `json:"volume"`
	State  FilesystemState `json:"state"`
	// Type and Device are empty where the kernel does not give them.
	Type string `json:"type,omitempty"`
	MountOrigin
	// Point is a mount of it on the host, if it has one.
	Point string `json:"point,omitempty"`
	// Process unmounts it or serves it, where one was seen to.
	Process Thread `json:"process,omitzero"`
	// Uncertain says that it cannot be distinguished from the volume's.
	Uncertain bool `json:"uncertain,omitempty"`
}

// FilesystemState says what accounts for a live superblock.
type FilesystemState string

const (
	// FilesystemDetached is in no mount table: it was unmounted lazily, or its last unmount has not finished.
	FilesystemDetached FilesystemState = "detached"
	// FilesystemUnmounting has a blocked unmount, or writes in flight after its last mount was removed.
	FilesystemUnmounting FilesystemState = "unmounting"
	// FilesystemWritten was written to during the scan, although no other pod uses it.
	FilesystemWritten FilesystemState = "written"
	// FilesystemServed still has its FUSE daemon, which may upload a cache of its own.
	FilesystemServed FilesystemState = "served"
	// FilesystemUnused is mounted, as when it is staged, and neither the host nor another pod needs it.
	FilesystemUnused FilesystemState = "unused"
	// FilesystemShared is mounted for the host or for another pod.
	FilesystemShared FilesystemState = "shared"
)

// KernelWriter is a loop device, swap file, device-mapper device or NFS export on a volume. Its Volume is the Label.
type KernelWriter struct {
	KernelHolder
	// User is a process that has the loop device open for writing, if one was seen.
	User Thread `json:"user,omitzero"`
	// Uncertain says that its file is on a detached mount, which cannot be distinguished from the volume.
	Uncertain bool `json:"uncertain,omitempty"`
}
