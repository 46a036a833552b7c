package v1alpha1

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Finding says why one object has not finished deleting.
type Finding struct {
	Kind Kind `json:"kind"`
	// APIVersion is the object's API version. The kubectl plugin sets it.
	APIVersion string    `json:"apiVersion,omitempty"`
	Namespace  string    `json:"namespace,omitempty"`
	Name       string    `json:"name"`
	UID        types.UID `json:"uid,omitempty"`
	Node       string    `json:"node,omitempty"`
	Phase      string    `json:"phase,omitempty"`
	// Workload is the pod's top-level owner, such as a Deployment rather than its ReplicaSet.
	Workload Workload `json:"workload,omitzero"`
	// Claims names the pod's PersistentVolumeClaims.
	Claims []string `json:"claims,omitempty"`

	Blocker Blocker `json:"blocker"`
	Reason  Reason  `json:"reason"`
	Stage   Stage   `json:"stage,omitempty"`
	Summary string  `json:"summary"`
	Culprit Culprit `json:"culprit,omitzero"`
	// WaitsOn is the chain from the object to its root cause, if that is deeper than the reason.
	WaitsOn     []Edge   `json:"waitsOn,omitempty"`
	Evidence    []string `json:"evidence,omitempty"`
	Unseen      []Unseen `json:"unseen,omitempty"`
	ForceDelete Verdict  `json:"forceDelete,omitempty"`
	// Safety holds the checks from which a pod's ForceDelete is derived.
	Safety    Safety `json:"safety,omitempty"`
	NextSteps []Step `json:"nextSteps,omitempty"`
	// Since is the time from which the object counts as stuck.
	Since time.Time `json:"since,omitzero"`
	// ObservedAt is when this was last observed on the node, on the API server's clock.
	ObservedAt time.Time `json:"observedAt,omitzero"`
	// Allowance names the rule that gives a deletion more time before it counts as stuck.
	Allowance Allowance `json:"allowance,omitempty"`
	// Replacement is set by the kubectl plugin, if another pod waits for this one or is already running alongside it.
	Replacement Replacement `json:"replacement,omitzero"`
	// Owners is set by the kubectl plugin, for each finalizer that keeps the object.
	Owners []FinalizerOwner `json:"owners,omitempty"`
	// Origin is set by the kubectl plugin, whose output has findings from both agents and the API.
	Origin Origin `json:"origin,omitempty"`
}

// Blocked reports whether the deletion is stuck, as opposed to slow.
func (f Finding) Blocked() bool { return f.Blocker != BlockerNone }

// Workload is the controller of a pod, in the pod's namespace.
type Workload struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

// String returns the workload as KIND/NAME, or "" for a pod that has none.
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

// Origin is the source of a finding.
type Origin string

// A finding comes from an agent's scan of the node, or from API objects alone.
const (
	OriginAgent Origin = "agent"
	OriginAPI   Origin = "api"
)

// Blocker is the component that the deletion is waiting for.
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

// Source is a source of evidence.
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
	// Unseen lists what could not be read, whether or not there are findings.
	Unseen []Unseen `json:"unseen,omitempty"`
}

// NewDocument wraps findings. No findings encode as an empty list, not null.
func NewDocument(findings []Finding, unseen []Unseen) Document {
	return Document{SchemaVersion, append([]Finding{}, findings...), unseen}
}
