package evidence

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// History is what earlier passes saw that leaves no timestamp on the node.
// Each diagnosis returns the next one; the zero value is a fresh start.
type History struct {
	// Fault is the node-wide fault of the last pass, if it had one.
	Fault FaultHistory `json:"fault,omitzero"`
	// Recovered is when such a fault last ended.
	Recovered time.Time `json:"recovered,omitzero"`
	// RuntimeFailed is when the runtime last failed to answer, and RuntimeStarved
	// when it last had to queue for a CPU.
	RuntimeFailed  time.Time `json:"runtimeFailed,omitzero"`
	RuntimeStarved time.Time `json:"runtimeStarved,omitzero"`
	// Backlog is the queue of overdue pods in front of the runtime.
	Backlog BacklogHistory `json:"backlog,omitzero"`
	// Advanced is when any pod was last seen to move.
	Advanced time.Time                `json:"advanced,omitzero"`
	Pods     map[types.UID]PodHistory `json:"pods,omitempty"`
}

// BacklogHistory follows the pods past their deadline that the runtime has yet to stop.
type BacklogHistory struct {
	Pods int `json:"pods"`
	// Worked is when the runtime was last seen to work on them, since they were a crowd.
	Worked time.Time `json:"worked,omitzero"`
}

// FaultHistory dates a node-wide fault.
type FaultHistory struct {
	Kind      FaultKind `json:"kind"`
	FirstSeen time.Time `json:"firstSeen"`
	// Witnessed says that the node was seen without it just before.
	Witnessed bool `json:"witnessed,omitempty"`
}

// PodHistory dates a pod's progress.
type PodHistory struct {
	FirstSeen time.Time `json:"firstSeen"`
	// Least is the smallest amount of each kind of work that was ever left.
	Least        map[Work]int `json:"least,omitempty"`
	Progressed   time.Time    `json:"progressed,omitzero"`
	Acknowledged time.Time    `json:"acknowledged,omitzero"`
	// Stuck says that the pod was found blocked and has not moved since.
	Stuck bool `json:"stuck,omitempty"`
	// Queued says that it waits in a crowd of pods, has no fault of its own, and was not stuck before that formed.
	Queued bool `json:"queued,omitempty"`
	// Explained says that it had a conclusive cause in the last thorough pass;
	// Relieved is when such a cause was first seen to be gone.
	Explained bool      `json:"explained,omitempty"`
	Relieved  time.Time `json:"relieved,omitzero"`
	// Remained is when something of a pod without an object was last seen. Outlived says that its leftovers were reported.
	Remained time.Time `json:"remained,omitzero"`
	Outlived bool      `json:"outlived,omitempty"`
}

// Work is a kind of thing that a teardown has to get rid of.
type Work string

// The kinds of work.
const (
	WorkAcknowledge Work = "acknowledge"
	WorkContainers  Work = "containers"
	WorkProcesses   Work = "processes"
	WorkSandboxes   Work = "sandboxes"
	WorkClaims      Work = "claims"
	WorkPhase       Work = "phase"
	WorkVolumes     Work = "volumes"
	WorkMounts      Work = "mounts"
	WorkCgroup      Work = "cgroup"
	WorkFinalDelete Work = "finalDelete"
)

// FaultKind groups the reasons that one fault moves between, as a crash loop does
// between running and not, so that its clock keeps running.
type FaultKind string

// The kinds of node-wide fault.
const (
	FaultRuntime          FaultKind = "runtime"
	FaultKubeletStopped   FaultKind = "kubeletStopped"
	FaultKubeletSuspended FaultKind = "kubeletSuspended"
	FaultKubeletSilent    FaultKind = "kubeletSilent"
	FaultAPIServer        FaultKind = "apiServer"
)
