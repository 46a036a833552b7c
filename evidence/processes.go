package evidence

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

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
	// StartTicks is when its process began, as /proc/PID/stat counts it. It distinguishes processes with the same PID.
	StartTicks uint64 `json:"startTicks,omitempty"`
	// Unit and Pod are the systemd unit or the pod in whose cgroup it runs, where that was asked. Pod is namespace/name.
	Unit string `json:"unit,omitempty"`
	Pod  string `json:"pod,omitempty"`
	// Dying says that SIGKILL is pending, or that the thread is inside exit.
	Dying bool `json:"dying,omitempty"`
	// Switches does not change while the thread does not run.
	Switches uint64 `json:"switches,omitempty"`
}

func (t Thread) String() string { return fmt.Sprintf("PID %d (%s)", t.PID, t.Command) }

// WithOwner describes the process with the pod or unit that somebody would have to stop.
func (t Thread) WithOwner() string {
	switch {
	case t.Pod != "":
		return t.String() + " of pod " + t.Pod
	case t.Unit != "":
		return t.String() + " of " + t.Unit
	}
	return t.String()
}

// AwaitsNamespace reports whether this is a container's first process, which has
// exited and only waits for the rest of its PID namespace.
func (t Thread) AwaitsNamespace() bool { return strings.HasPrefix(t.Wchan, "zap_pid_ns") }

// In finds the same thread in another list, or returns nil.
func (t Thread) In(others []Thread) *Thread {
	if i := slices.IndexFunc(others, func(other Thread) bool { return other.TID == t.TID }); i >= 0 {
		return &others[i]
	}
	return nil
}

// ThreadState is the letter that ps shows.
type ThreadState string

// The states that rules distinguish.
const (
	StateRunning  ThreadState = "R"
	StateSleeping ThreadState = "S"
	StateBlocked  ThreadState = "D"
	StateStopped  ThreadState = "T"
	StateTraced   ThreadState = "t"
	StateZombie   ThreadState = "Z"
)

// Helpers holds the processes outside a pod that affect its teardown.
type Helpers struct {
	Shims         []Shim         `json:"shims,omitempty"`
	CNI           []CNICall      `json:"cni,omitempty"`
	Holders       []Holder       `json:"holders,omitempty"`
	KernelHolders []KernelHolder `json:"kernelHolders,omitempty"`
	// Forgotten holds the running containers of which the OCI runtime has no state, each with the directory that it lacks.
	Forgotten map[ContainerID]string `json:"forgotten,omitempty"`
	// Stragglers keep a container's first process from leaving its PID namespace.
	Stragglers []Straggler `json:"stragglers,omitempty"`
	// Kills are the calls to the OCI runtime with which the runtime's own daemon signals the pod's containers, as CRI-O does.
	Kills []Thread `json:"kills,omitempty"`
	// Incomplete is the first failed read that could concern the pod. What was found is valid, but absence is not proven.
	Incomplete string `json:"incomplete,omitempty"`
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

// The verbs that rules distinguish.
const (
	CNIAdd    CNIVerb = "ADD"
	CNIDelete CNIVerb = "DEL"
)

// Holder is a process that keeps a volume or a container's root filesystem busy.
type Holder struct {
	Thread
	// Through describes how it holds it, such as "working directory".
	Through string      `json:"through"`
	Volume  string      `json:"volume,omitempty"`
	Rootfs  ContainerID `json:"rootfs,omitempty"`
}

// KernelHolder keeps a volume or a container's root filesystem busy, with no process behind it.
type KernelHolder struct {
	Kind KernelHolderKind `json:"kind"`
	// Path is the file that it uses, or the mount point.
	Path string `json:"path"`
	// Device is the loop device, and Mapping a device-mapper device that is built on that.
	Device  string      `json:"device,omitempty"`
	Mapping string      `json:"mapping,omitempty"`
	Volume  string      `json:"volume,omitempty"`
	Rootfs  ContainerID `json:"rootfs,omitempty"`
}

// KernelHolderKind says what a KernelHolder is.
type KernelHolderKind string

// The kinds of KernelHolder.
const (
	LoopDevice  KernelHolderKind = "loop"
	SwapFile    KernelHolderKind = "swap"
	NestedMount KernelHolderKind = "mount"
	// StackedDevice is built on a raw block volume, as LVM and LUKS are.
	StackedDevice KernelHolderKind = "stacked"
	NFSExport     KernelHolderKind = "export"
)
