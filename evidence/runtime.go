package evidence

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Runtime is the result of calling the CRI socket.
type Runtime struct {
	Answer Answer `json:"answer"`
	Error  string `json:"error,omitempty"`
	// Name is containerd, cri-o or another runtime's name for itself.
	Name RuntimeName `json:"name,omitempty"`
	// Pods is complete for the pods of interest if the runtime Answered.
	Pods map[types.UID]RuntimePod `json:"pods,omitempty"`
}

// Answers is false also for a runtime that was not seen.
func (r *Runtime) Answers() bool { return r != nil && r.Answer == Answered }

// Failing reports whether the runtime was seen, and did not answer.
func (r *Runtime) Failing() bool { return r != nil && r.Answer != Answered }

// Answer is the outcome of a call to the runtime.
type Answer string

// The answers. A call that the agent was not allowed to make has none.
const (
	Answered      Answer = "answered"
	SocketMissing Answer = "socketMissing"
	SocketRefused Answer = "socketRefused"
	CallFailed    Answer = "callFailed"
)

// RuntimeName is a runtime's name for itself.
type RuntimeName string

// The runtimes whose order of teardown is known.
const (
	Containerd RuntimeName = "containerd"
	CRIO       RuntimeName = "cri-o"
)

// ContainerID identifies a container or a sandbox to the runtime.
type ContainerID string

// Short is the ID as crictl prints it.
func (id ContainerID) Short() string { return string(id[:min(len(id), 13)]) }

// RuntimePod is what the runtime holds under one pod UID.
type RuntimePod struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	// FromAPI distinguishes the API server's pods from static pods and other tools' containers.
	FromAPI    bool        `json:"fromAPI,omitempty"`
	Sandboxes  []Sandbox   `json:"sandboxes,omitempty"`
	Containers []Container `json:"containers,omitempty"`
}

// Sandbox is a pod sandbox.
type Sandbox struct {
	ID      ContainerID `json:"id"`
	Ready   bool        `json:"ready,omitempty"`
	Handler string      `json:"handler,omitempty"`
	// HasIP is asked only of a sandbox that is not ready.
	HasIP *bool `json:"hasIP,omitempty"`
	// ShimSilent is set when a call that goes through the shim got no answer.
	ShimSilent bool `json:"shimSilent,omitempty"`
}

// Container is a container as the runtime has it.
type Container struct {
	ID   ContainerID `json:"id"`
	Name string      `json:"name"`
	// Running also covers a container whose state the runtime does not know.
	Running  bool      `json:"running,omitempty"`
	Created  time.Time `json:"created,omitzero"`
	Finished time.Time `json:"finished,omitzero"`
}

// Running returns the containers that have not exited.
func (p RuntimePod) Running() []Container {
	return slices.DeleteFunc(slices.Clone(p.Containers), func(c Container) bool { return !c.Running })
}

// IDs lists the pod's sandboxes and containers.
func (p RuntimePod) IDs() []ContainerID {
	var ids []ContainerID
	for _, sandbox := range p.Sandboxes {
		ids = append(ids, sandbox.ID)
	}
	for _, container := range p.Containers {
		ids = append(ids, container.ID)
	}
	return ids
}

// IsOCIRuntime reports whether a command is a program that starts containers on the host's kernel. The kernel cuts
// commands at 15 bytes, and runc renames itself while it makes a container.
func IsOCIRuntime(command string) bool {
	return slices.Contains([]string{"runc", "crun", "youki", "nvidia-containe", "runc:[0:PARENT]", "runc:[1:CHILD]", "runc:[2:INIT]"}, command)
}
