// Package diagnosis turns evidence about a node into findings about its
// terminating pods. It does no I/O and reads no clock, so saved evidence gives
// the same findings anywhere. Start reading at rules.go.
package diagnosis

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Finding says why one pod or namespace has not finished deleting.
type Finding struct {
	Kind      Kind      `json:"kind"`
	Namespace string    `json:"namespace,omitempty"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid,omitempty"`
	Node      string    `json:"node,omitempty"`
	Phase     string    `json:"phase,omitempty"`

	Blocker     Blocker  `json:"blocker"`
	Reason      Reason   `json:"reason"`
	Stage       Stage    `json:"stage,omitempty"`
	Summary     string   `json:"summary"`
	Culprit     Culprit  `json:"culprit,omitzero"`
	Evidence    []string `json:"evidence,omitempty"`
	Unseen      []Unseen `json:"unseen,omitempty"`
	ForceDelete Verdict  `json:"forceDelete,omitempty"`
	NextSteps   []Step   `json:"nextSteps,omitempty"`
	// Since is when the clock that makes the object stuck started.
	Since time.Time `json:"since,omitzero"`
	// Origin is set by the kubectl plugin, which mixes answers of both origins.
	Origin Origin `json:"origin,omitempty"`
}

// Blocked reports whether the deletion is stuck, as opposed to taking its time.
func (f Finding) Blocked() bool { return f.Blocker != BlockerNone }

// Kind is the kind of object that a finding is about.
type Kind string

// The kinds of object that get findings.
const (
	KindPod       Kind = "Pod"
	KindNamespace Kind = "Namespace"
)

// Origin says who worked a finding out.
type Origin string

// An agent has seen the node; the API alone has not.
const (
	OriginAgent Origin = "agent"
	OriginAPI   Origin = "api"
)

// Blocker is the component in whose step the deletion waits.
type Blocker string

// The blockers. BlockerNone marks a deletion that is not stuck.
const (
	BlockerKubelet   Blocker = "Kubelet"
	BlockerRuntime   Blocker = "Runtime"
	BlockerAPIServer Blocker = "APIServer"
	BlockerNone      Blocker = "None"
	BlockerUnknown   Blocker = "Unknown"
)

// Verdict says what a force delete would do.
type Verdict string

// The verdicts, in the order in which they take precedence.
const (
	Unsafe      Verdict = "unsafe"
	Unknown     Verdict = "unknown"
	Ineffective Verdict = "ineffective"
	Leaky       Verdict = "leaky"
	Safe        Verdict = "safe"
)

// Verdicts lists every verdict in order of precedence.
func Verdicts() []Verdict { return []Verdict{Unsafe, Unknown, Ineffective, Leaky, Safe} }

// Meaning explains the verdict in a clause.
func (v Verdict) Meaning() string {
	return map[Verdict]string{
		Unsafe:      "the pod may still run, or write to its volumes",
		Unknown:     "the node could not be seen well enough",
		Ineffective: "finalizers would keep the object",
		Leaky:       "nothing of the pod runs, but an IP, a mount, a folder or a device would be left on the node",
		Safe:        "the node was seen to be clean",
	}[v]
}

// Stage is a step of a pod's teardown.
type Stage string

// The stages, in the order in which they happen.
const (
	StageAcknowledge   Stage = "acknowledge"
	StageContainers    Stage = "containers"
	StageSandbox       Stage = "sandbox"
	StageDevices       Stage = "devices"
	StageTerminalPhase Stage = "terminalPhase"
	StageVolumes       Stage = "volumes"
	StageCgroup        Stage = "cgroup"
	StageFinalDelete   Stage = "finalDelete"
	StageFinalizers    Stage = "finalizers"
)

// Stages lists every stage in order.
func Stages() []Stage {
	return []Stage{
		StageAcknowledge, StageContainers, StageSandbox, StageDevices, StageTerminalPhase,
		StageVolumes, StageCgroup, StageFinalDelete, StageFinalizers,
	}
}

// Culprit is what is really at fault, often a third party.
type Culprit struct {
	Kind CulpritKind `json:"kind"`
	// Name stays the same across retries; PID need not.
	Name string `json:"name"`
	PID  PID    `json:"pid,omitempty"`
}

// PID is a process or thread ID as the host sees it.
type PID int

// CulpritKind says what sort of thing a culprit's name names.
type CulpritKind string

// The kinds of culprit.
const (
	CulpritUnit       CulpritKind = "unit"
	CulpritProcess    CulpritKind = "process"
	CulpritContainer  CulpritKind = "container"
	CulpritCgroup     CulpritKind = "cgroup"
	CulpritHook       CulpritKind = "hook"
	CulpritImage      CulpritKind = "image"
	CulpritCNIPlugin  CulpritKind = "cniPlugin"
	CulpritVolume     CulpritKind = "volume"
	CulpritDriver     CulpritKind = "driver"
	CulpritPolicy     CulpritKind = "policy"
	CulpritWebhook    CulpritKind = "webhook"
	CulpritFinalizer  CulpritKind = "finalizer"
	CulpritComponent  CulpritKind = "component"
	CulpritNode       CulpritKind = "node"
	CulpritPod        CulpritKind = "pod"
	CulpritAPIService CulpritKind = "apiService"
)

// Source is somewhere that evidence comes from.
type Source string

// The agent's sources.
const (
	SourceAPIServer   Source = "apiserver"
	SourceCRI         Source = "cri"
	SourceSystemd     Source = "systemd"
	SourceJournal     Source = "journal"
	SourceProcesses   Source = "processes"
	SourceCgroups     Source = "cgroups"
	SourceMounts      Source = "mounts"
	SourceKubeletRoot Source = "kubelet-root"
)

// Unseen is a source that could not be read, and why.
type Unseen struct {
	Source Source `json:"source"`
	Why    string `json:"why"`
}

// Step is something to do next. Its command can be pasted into a shell.
type Step struct {
	Where   Place  `json:"where"`
	Action  string `json:"action"`
	Command string `json:"command,omitempty"`
}

// Place says where a step runs.
type Place string

// OnNode means a root shell reached without the kubelet, such as by SSH or a
// console. OnWorkstation means anywhere that has kubectl.
const (
	OnNode        Place = "node"
	OnWorkstation Place = "workstation"
)
