package evidence

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// API is what the API server says, apart from the pods.
type API struct {
	Server string `json:"server,omitempty"`
	// Reached is set when it answered and knew the caller. Outage is set when
	// it did not answer at all, or only with errors of its own. A 401 is neither.
	Reached     bool      `json:"reached,omitempty"`
	Outage      string    `json:"outage,omitempty"`
	OutageSince time.Time `json:"outageSince,omitzero"`
	// Returned is when its last outage ended.
	Returned time.Time `json:"returned,omitzero"`
	// Skew is how far its clock is ahead of the node's.
	Skew time.Duration `json:"skewNanos,omitempty"`
	// LastFinished is when a kubelet last finished with a terminating pod here.
	LastFinished time.Time `json:"lastFinished,omitzero"`

	Lease  *Lease                  `json:"lease,omitempty"`
	Ready  *NodeReady              `json:"nodeReady,omitempty"`
	Events map[types.UID][]Message `json:"events,omitempty"`
}

// Lease is the kubelet's heartbeat.
type Lease struct {
	Renewed time.Time `json:"renewed"`
	Seconds int32     `json:"seconds"`
}

// Period is how often a kubelet renews the Lease: nodeLeaseRenewIntervalFraction of its duration.
func (l Lease) Period() time.Duration { return time.Duration(l.Seconds) * time.Second / 4 }

// NodeReady is the Node's Ready condition.
type NodeReady struct {
	Status  corev1.ConditionStatus `json:"status"`
	Message string                 `json:"message,omitempty"`
}

// Presence says what the API server knows of a pod that is of interest.
type Presence string

const (
	// Terminating pods have a deletionTimestamp.
	Terminating Presence = "terminating"
	// Gone pods may have left something on the node, and the API server has no such UID.
	Gone Presence = "gone"
	// Unlisted pods are known from the runtime alone, because the API server is unreachable.
	Unlisted Presence = "unlisted"
	// Living pods are not being deleted. Only a forecast looks at them.
	Living Presence = "living"
)

// Pod is the part of a pod that rules read. Only one that was seen
// Terminating has much more than a name.
type Pod struct {
	Namespace string          `json:"namespace"`
	Name      string          `json:"name"`
	UID       types.UID       `json:"uid"`
	Presence  Presence        `json:"standing"`
	Phase     corev1.PodPhase `json:"phase,omitempty"`
	// StaticUID is set on a mirror pod, whose containers run under this UID.
	StaticUID types.UID    `json:"staticUID,omitempty"`
	Workload  api.Workload `json:"workload,omitzero"`
	// VolumeClaims names its PersistentVolumeClaims.
	VolumeClaims []string `json:"volumeClaims,omitempty"`

	Delete Delete `json:"delete,omitzero"`
	// FirstDelete is the earliest that was seen; a later, shorter one moves Delete.
	FirstDelete Delete `json:"firstDelete,omitzero"`
	// FirstDeleteCertain says that the pod was seen before any delete.
	FirstDeleteCertain bool `json:"firstDeleteCertain,omitempty"`
	// GoneSince is when a Gone pod's object was removed, if that was seen.
	GoneSince time.Time `json:"goneSince,omitzero"`
	// Unfinished marks a Gone pod that was stuck, or had not ended, when its object was removed.
	Unfinished bool `json:"unfinished,omitempty"`

	SpecGraceSeconds   int64       `json:"specGraceSeconds,omitempty"`
	Generation         int64       `json:"generation,omitempty"`
	ObservedGeneration int64       `json:"observedGeneration,omitempty"`
	Finalizers         []Finalizer `json:"finalizers,omitempty"`
	// Started says that a kubelet has at some time reported on the pod.
	Started     bool `json:"started,omitempty"`
	HostNetwork bool `json:"hostNetwork,omitempty"`
	HostPID     bool `json:"hostPID,omitempty"`
	HasClaims   bool `json:"hasClaims,omitempty"`
	// RuntimeClass stands in for the handler, which CRI-O does not report.
	RuntimeClass string `json:"runtimeClass,omitempty"`
	// Hostname is what its containers have as HOSTNAME. It is empty on the host's network, where that is the node's.
	Hostname string    `json:"hostname,omitempty"`
	Created  time.Time `json:"created,omitzero"`
	// EphemeralVolumes names the volumes that no other node could mount.
	EphemeralVolumes []string `json:"ephemeralVolumes,omitempty"`
	// ReadOnlyCSI names those of them that are inline CSI volumes.
	ReadOnlyCSI []string `json:"readOnlyCSI,omitempty"`
	// PersistentVolumes holds the other volumes, as the pod's spec describes them.
	PersistentVolumes []PersistentVolume `json:"persistentVolumes,omitempty"`
	Containers        []PodContainer     `json:"containers,omitempty"`
}

// NodeUID is the UID under which the runtime and the kubelet know the pod.
func (p Pod) NodeUID() types.UID {
	if p.StaticUID != "" {
		return p.StaticUID
	}
	return p.UID
}

// Terminal reports whether the phase is one that a pod never leaves.
func (p Pod) Terminal() bool { return p.Phase == corev1.PodSucceeded || p.Phase == corev1.PodFailed }

// Delete is a request to delete a pod.
type Delete struct {
	// Deadline is the deletionTimestamp: the request plus the grace period.
	Deadline     time.Time `json:"deadline"`
	GraceSeconds int64     `json:"graceSeconds"`
}

// Grace is the grace period.
func (d Delete) Grace() time.Duration { return time.Duration(d.GraceSeconds) * time.Second }

// Requested is when the delete was asked for.
func (d Delete) Requested() time.Time { return d.Deadline.Add(-d.Grace()) }

// Finalizer is a finalizer, with the field manager that added it.
type Finalizer struct {
	Name    string `json:"name"`
	Manager string `json:"manager,omitempty"`
}

// PodContainer is a container of any kind, as the kubelet last reported it.
type PodContainer struct {
	Name      string      `json:"name"`
	ID        ContainerID `json:"id,omitempty"`
	Running   bool        `json:"running,omitempty"`
	Finished  time.Time   `json:"finished,omitzero"`
	PostStart bool        `json:"postStart,omitempty"`
	PreStop   bool        `json:"preStop,omitempty"`
}
