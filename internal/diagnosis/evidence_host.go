package diagnosis

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Units holds the systemd units of the two daemons. One unit may hold both.
type Units struct {
	Kubelet *Unit `json:"kubelet,omitempty"`
	Runtime *Unit `json:"runtime,omitempty"`
}

// Unit is a loaded systemd service.
type Unit struct {
	Name     string    `json:"name"`
	State    UnitState `json:"state"`
	SubState string    `json:"subState"`
	// Since is when it entered that state.
	Since           time.Time `json:"since,omitzero"`
	Restarts        uint32    `json:"restarts,omitempty"`
	MainPID         PID       `json:"mainPID,omitempty"`
	SocketActivated bool      `json:"socketActivated,omitempty"`
}

// UnitState is a unit's ActiveState.
type UnitState string

// Stopped reports whether systemd has no process for the unit and plans none.
func (u *Unit) Stopped() bool { return u != nil && (u.State == "inactive" || u.State == "failed") }

// Daemons holds the two daemons' processes.
type Daemons struct {
	// Kubelet is nil if the process table was searched and holds none.
	Kubelet *Daemon `json:"kubelet,omitempty"`
	// Runtime is nil if its process is not known.
	Runtime *Daemon `json:"runtime,omitempty"`
}

// Daemon is a long-running process.
type Daemon struct {
	Thread
	// Ran and Waited add up how long its threads have had a CPU, and have been
	// ready for one without getting it.
	Ran    time.Duration `json:"ranNanos,omitempty"`
	Waited time.Duration `json:"waitedNanos,omitempty"`
	// Runnable counts its threads that have a CPU or wait for one.
	Runnable int `json:"runnable,omitempty"`
	// Blocked lists its threads in uninterruptible sleep.
	Blocked []Thread `json:"blocked,omitempty"`
}

// Thread is a kernel task. Where a process is meant, it is the leader.
type Thread struct {
	PID     PID         `json:"pid"`
	TID     PID         `json:"tid"`
	Command string      `json:"command"`
	State   ThreadState `json:"state"`
	Wchan   string      `json:"wchan,omitempty"`
	Started time.Time   `json:"started,omitzero"`
	// Dying says that SIGKILL is pending, or that the thread is inside exit.
	Dying bool `json:"dying,omitempty"`
	// Switches stands still while the thread does not run.
	Switches uint64 `json:"switches,omitempty"`
}

func (t Thread) String() string { return fmt.Sprintf("PID %d (%s)", t.PID, t.Command) }

// ThreadState is the letter that ps shows.
type ThreadState string

// The states that rules tell apart.
const (
	StateRunning  ThreadState = "R"
	StateSleeping ThreadState = "S"
	StateBlocked  ThreadState = "D"
	StateStopped  ThreadState = "T"
	StateTraced   ThreadState = "t"
	StateZombie   ThreadState = "Z"
)

// Cgroup is a pod's cgroup. The zero value says that it is gone.
type Cgroup struct {
	Path string `json:"path,omitempty"`
	// Groups lists the cgroups at or below Path that have threads.
	Groups []Group `json:"groups,omitempty"`
}

// Group is a cgroup that has threads.
type Group struct {
	// Container is the container or sandbox in whose cgroup it lies, if any.
	Container ContainerID `json:"container,omitempty"`
	// Monitor marks the cgroup of CRI-O's conmon, which is no part of the workload.
	Monitor bool `json:"monitor,omitempty"`
	// Freezer is the freezer.state file that holds the group, on cgroup v1.
	Freezer string `json:"freezer,omitempty"`
	// Threads describes the first few of Count.
	Count   int      `json:"count"`
	Threads []Thread `json:"threads,omitempty"`
}

// Mount is a mount at or below one of a pod's volumes.
type Mount struct {
	Volume string `json:"volume"`
	// Plugin is empty for a subPath.
	Plugin VolumePlugin `json:"plugin,omitempty"`
	Path   string       `json:"path"`
	Type   string       `json:"type"`
}

// VolumePlugin is a kubelet volume plugin's folder name.
type VolumePlugin string

// Folder is what the kubelet keeps on disk for a pod.
type Folder struct {
	Volumes []Volume `json:"volumes,omitempty"`
	// Claims is from the kubelet's checkpoint of prepared resource claims.
	Claims []Claim `json:"claims,omitempty"`
}

// Volume is a volume whose folder, or whose link to a block device, remains.
type Volume struct {
	Name   string       `json:"name"`
	Plugin VolumePlugin `json:"plugin"`
	Path   string       `json:"path"`
	Driver string       `json:"driver,omitempty"`
	Block  bool         `json:"block,omitempty"`
}

// Claim is a dynamic resource claim that is still prepared.
type Claim struct {
	Name    string   `json:"name"`
	Drivers []string `json:"drivers,omitempty"`
}

// Helpers holds the processes outside a pod that bear on its teardown.
type Helpers struct {
	Shims   []Shim    `json:"shims,omitempty"`
	CNI     []CNICall `json:"cni,omitempty"`
	Holders []Holder  `json:"holders,omitempty"`
	// Stragglers keep a container's first process from leaving its PID namespace.
	Stragglers []Straggler `json:"stragglers,omitempty"`
}

// Straggler is a process in a container's PID namespace whose parent is outside it, as after nsenter.
type Straggler struct {
	Thread
	Parent Thread `json:"parent"`
}

// Shim is a containerd shim or a conmon.
type Shim struct {
	Thread
	// Children are containers' first processes, and calls to the OCI runtime.
	Children []Thread `json:"children,omitempty"`
}

// CNICall is a CNI plugin that the runtime waits for.
type CNICall struct {
	Verb CNIVerb `json:"verb"`
	// Plugin is the innermost plugin; Chain runs from the runtime's child down.
	Plugin Thread   `json:"plugin"`
	Chain  []Thread `json:"chain"`
}

// CNIVerb is a value of CNI_COMMAND.
type CNIVerb string

const (
	cniAdd    CNIVerb = "ADD"
	cniDelete CNIVerb = "DEL"
)

// Holder is a process that keeps a volume or a container's root filesystem busy.
type Holder struct {
	Thread
	// Through words how it holds it, such as "working directory".
	Through string      `json:"through"`
	Volume  string      `json:"volume,omitempty"`
	Rootfs  ContainerID `json:"rootfs,omitempty"`
}

// Journal is the little that is kept of the daemons' logs.
type Journal struct {
	// Partial says that older lines were left unread.
	Partial bool                   `json:"partial,omitempty"`
	Pods    map[types.UID][]Remark `json:"pods,omitempty"`
	// Connection is the kubelet's latest failure to reach the API server.
	Connection Remark `json:"connection,omitzero"`
	// KubeletExit and RuntimeExit are the last error of a run that has ended.
	KubeletExit Remark `json:"kubeletExit,omitzero"`
	RuntimeExit Remark `json:"runtimeExit,omitzero"`
}
