package v1alpha1

import "strconv"

// Culprit is the root cause, which is often outside Kubernetes.
type Culprit struct {
	Kind CulpritKind `json:"kind"`
	// Name stays the same across retries; PID need not.
	Name string `json:"name"`
	PID  PID    `json:"pid,omitempty"`
}

// PID is a process or thread ID as the host sees it.
type PID int

func (p PID) String() string { return strconv.Itoa(int(p)) }

// CulpritKind is the type of a culprit.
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
	CulpritServer     CulpritKind = "server"
	CulpritFilesystem CulpritKind = "filesystem"
	CulpritDevice     CulpritKind = "device"
	CulpritFile       CulpritKind = "file"
	// CulpritObject is any other API object, named in kubectl's TYPE/NAME form.
	CulpritObject CulpritKind = "object"
)
