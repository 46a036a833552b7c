// Package evidence holds what a node showed at one time, as plain data, and the format in which
// `pastgrace check --save` stores it.
package evidence

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// Evidence is everything that a diagnosis may use. Saved evidence is this type
// as JSON, so fields may be added but never renamed or given a new meaning.
//
// Throughout, a nil pointer or a missing map key means "could not read", which
// no rule may read as "looked, and it is not there". Every time is on the
// node's clock.
type Evidence struct {
	Node       string          `json:"node"`
	StuckAfter metav1.Duration `json:"stuckAfter"`
	// OneShot is set where nobody will scan again, so waiting gives no new evidence.
	OneShot bool    `json:"oneShot,omitempty"`
	History History `json:"history,omitzero"`
	// Earlier distinguishes a thread that is stuck from one that only waited for a moment.
	Earlier Sample `json:"earlier,omitzero"`
	Current Sample `json:"current"`
}

// Sample is one scan of the node, limited to the pods that are of interest.
type Sample struct {
	Time   time.Time    `json:"time"`
	Layout Layout       `json:"layout,omitzero"`
	Unseen []api.Unseen `json:"unseen,omitempty"`
	// NoCrictl says that the node was seen not to have crictl.
	NoCrictl bool `json:"noCrictl,omitempty"`

	// PodsListed says that Pods came from the API server rather than the runtime.
	PodsListed bool  `json:"podsListed,omitempty"`
	Pods       []Pod `json:"pods,omitempty"`

	API     *API     `json:"api,omitempty"`
	Runtime *Runtime `json:"runtime,omitempty"`
	Units   *Units   `json:"units,omitempty"`
	// Silent names the part of systemd that took a connection and gave no answer, if one did.
	Silent  SystemdPart           `json:"systemdSilent,omitempty"`
	Daemons *Daemons              `json:"daemons,omitempty"`
	Cgroups map[types.UID]Cgroup  `json:"cgroups,omitempty"`
	Mounts  map[types.UID][]Mount `json:"mounts,omitempty"`
	Folders map[types.UID]Folder  `json:"folders,omitempty"`

	// Thorough says that the costly sources below, and the Events and Node in
	// API, were asked too. That happens only once a pod is overdue.
	Thorough bool                  `json:"thorough,omitempty"`
	Journal  *Journal              `json:"journal,omitempty"`
	Helpers  map[types.UID]Helpers `json:"helpers,omitempty"`
	// Volumes holds the pods' PersistentVolumes, with what is behind each claim.
	Volumes   map[types.UID][]PersistentVolume `json:"volumes,omitempty"`
	Survivors map[types.UID]Survivors          `json:"survivors,omitempty"`
	Blockages *Blockages                       `json:"blockages,omitempty"`
	Resources *Resources                       `json:"resources,omitempty"`

	// Network is read only for a forecast.
	Network *Network `json:"network,omitempty"`
}

// Layout says where the node keeps things. Paths are the host's.
type Layout struct {
	CRIEndpoint string `json:"criEndpoint,omitempty"`
	// EndpointGuessed is set when neither the kubelet nor a flag named it.
	EndpointGuessed bool   `json:"endpointGuessed,omitempty"`
	KubeletUnit     string `json:"kubeletUnit,omitempty"`
	RuntimeUnit     string `json:"runtimeUnit,omitempty"`
	KubeletRoot     string `json:"kubeletRoot,omitempty"`
	// KubeletLog and RuntimeLog are set for a daemon that logs to a file, and not to the journal.
	KubeletLog string `json:"kubeletLog,omitempty"`
	RuntimeLog string `json:"runtimeLog,omitempty"`
}

// Source is somewhere that evidence comes from.
type Source = api.Source

// PID is a process or thread ID as the host sees it.
type PID = api.PID

// Probe is how one attempt to read a source went.
type Probe struct {
	Source   Source
	Duration time.Duration
	// Failure is empty if the source answered.
	Failure string
	// Absent marks a source that this host does not have, such as systemd on Talos.
	Absent bool
}

// Sources lists the agent's sources.
func Sources() []Source {
	return []Source{
		api.SourceAPIServer, api.SourceCRI, api.SourceSystemd, api.SourceJournal,
		api.SourceProcesses, api.SourceCgroups, api.SourceMounts, api.SourceKubeletRoot,
		api.SourceClaims, api.SourceOpenFiles, api.SourceKernel,
	}
}
