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
	// Machine holds the processes that run one of its sandboxes as a virtual machine or a user-space kernel might.
	Machine []Thread `json:"machine,omitempty"`
	// NoSandbox marks a pod with a RuntimeClass of which no sandbox was ever seen, so that no machine could be sought.
	NoSandbox bool `json:"noSandbox,omitempty"`
	// Untraced says why one of its volumes could not be looked for.
	Untraced string `json:"untraced,omitempty"`
	// Incomplete is the first read that failed. What was found stands, but nothing was seen to be absent.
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
	// Uncertain says that what it holds cannot be told apart from the volume.
	Uncertain bool `json:"uncertain,omitempty"`
}

// Hold is a way in which a process keeps a filesystem in use.
type Hold string

// The holds.
const (
	HoldWorkingDirectory Hold = "working directory"
	HoldRootDirectory    Hold = "root directory"
	HoldOpenFile         Hold = "open file"
	HoldMemoryMap        Hold = "memory map"
	HoldExecutable       Hold = "executable"
	HoldSocket           Hold = "socket"
	HoldPrivateMount     Hold = "private mount"
)

// StrayMount is a mount of a volume that the kubelet's folder for the pod does not show.
type StrayMount struct {
	// Volume is the name of the volume's folder.
	Volume string `json:"volume"`
	Path   string `json:"path"`
	// In is a process of the mount namespace, or zero for the kubelet's.
	In Thread `json:"in,omitzero"`
}
