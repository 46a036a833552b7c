package v1alpha1

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Finding says why one object has not finished deleting.
type Finding struct {
	Kind Kind `json:"kind"`
	// APIVersion is that of the kind. The kubectl plugin sets it.
	APIVersion string    `json:"apiVersion,omitempty"`
	Namespace  string    `json:"namespace,omitempty"`
	Name       string    `json:"name"`
	UID        types.UID `json:"uid,omitempty"`
	Node       string    `json:"node,omitempty"`
	Phase      string    `json:"phase,omitempty"`
	// Workload is the pod's owner as a person knows it: a Deployment, and not its ReplicaSet.
	Workload Workload `json:"workload,omitzero"`
	// Claims names the pod's PersistentVolumeClaims.
	Claims []string `json:"claims,omitempty"`

	Blocker Blocker `json:"blocker"`
	Reason  Reason  `json:"reason"`
	Stage   Stage   `json:"stage,omitempty"`
	Summary string  `json:"summary"`
	Culprit Culprit `json:"culprit,omitzero"`
	// WaitsOn leads from the object down to its root cause, where that lies beneath the reason.
	WaitsOn     []Edge   `json:"waitsOn,omitempty"`
	Evidence    []string `json:"evidence,omitempty"`
	Unseen      []Unseen `json:"unseen,omitempty"`
	ForceDelete Verdict  `json:"forceDelete,omitempty"`
	// Safety holds the checks from which a pod's ForceDelete is derived.
	Safety    Safety `json:"safety,omitempty"`
	NextSteps []Step `json:"nextSteps,omitempty"`
	// Since is when the clock that makes the object stuck started.
	Since time.Time `json:"since,omitzero"`
	// ObservedAt is when the node was last seen to be so, on the API server's clock.
	ObservedAt time.Time `json:"observedAt,omitzero"`
	// Allowance names what keeps a deletion that is not blocked from counting as stuck.
	Allowance Allowance `json:"allowance,omitempty"`
	// Replacement is set by the kubectl plugin, where another pod waits for this one or already runs beside it.
	Replacement Replacement `json:"replacement,omitzero"`
	// Origin is set by the kubectl plugin, which mixes answers of both origins.
	Origin Origin `json:"origin,omitempty"`
}

// Blocked reports whether the deletion is stuck, as opposed to taking its time.
func (f Finding) Blocked() bool { return f.Blocker != BlockerNone }

// Workload is what runs a pod, in the pod's namespace.
type Workload struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

// String is the workload as kubectl takes it, or empty for a pod that has none.
func (w Workload) String() string {
	if w.Name == "" {
		return ""
	}
	return string(w.Kind) + "/" + w.Name
}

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

// Allowance is the name of a rule that gives a deletion more time.
type Allowance string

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
	SourceClaims      Source = "claims"
	SourceKernel      Source = "kernel"
	SourceOpenFiles   Source = "open-files"
)

// Unseen is a source that could not be read, and why.
type Unseen struct {
	Source Source `json:"source"`
	Why    string `json:"why"`
}

// SchemaVersion is the version of every document and log record that holds findings.
const SchemaVersion = 1

// Document is what both programs print with -o json or -o yaml.
type Document struct {
	SchemaVersion int       `json:"schemaVersion"`
	Findings      []Finding `json:"findings"`
	// Unseen lists what could not be read at all, findings or no findings.
	Unseen []Unseen `json:"unseen,omitempty"`
}

// NewDocument wraps findings. No findings encode as an empty list, not null.
func NewDocument(findings []Finding, unseen []Unseen) Document {
	return Document{SchemaVersion, append([]Finding{}, findings...), unseen}
}
