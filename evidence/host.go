package evidence

import (
	"strings"
	"time"
)

// Units holds the systemd units of the two daemons. One unit may hold both.
type Units struct {
	Kubelet *Unit `json:"kubelet,omitempty"`
	Runtime *Unit `json:"runtime,omitempty"`
}

// SystemdPart is the message bus, or the service manager behind it.
type SystemdPart string

// The parts of systemd.
const (
	SystemBus      SystemdPart = "bus"
	ServiceManager SystemdPart = "manager"
)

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

// AwaitsRestart reports whether systemd is about to start the unit again.
func (u *Unit) AwaitsRestart() bool { return u != nil && strings.HasPrefix(u.SubState, "auto-restart") }

// Cgroup is a pod's cgroup. The zero value says that it is gone.
type Cgroup struct {
	Path string `json:"path,omitempty"`
	// Groups lists the cgroups at or below Path that have threads.
	Groups []Group `json:"groups,omitempty"`
}

// Group is a cgroup that has threads.
type Group struct {
	// Container is the container or sandbox whose cgroup contains it, if any.
	Container ContainerID `json:"container,omitempty"`
	// Monitor marks the cgroup of CRI-O's conmon, which is no part of the workload.
	Monitor bool `json:"monitor,omitempty"`
	// Sandbox marks the cgroup of a sandbox that runs on the host's kernel. It is read only while the runtime does not answer.
	Sandbox bool `json:"sandbox,omitempty"`
	// Freezer is the freezer.state file that holds the group, on cgroup v1.
	Freezer string `json:"freezer,omitempty"`
	// Threads describes the first few of Count.
	Count   int      `json:"count"`
	Threads []Thread `json:"threads,omitempty"`
}

// Folder is what the kubelet keeps on disk for a pod.
type Folder struct {
	Volumes []Volume `json:"volumes,omitempty"`
	// Claims is from the kubelet's checkpoint of prepared resource claims.
	Claims []Claim `json:"claims,omitempty"`
}

// Volume is a volume whose directory, or whose link to a block device, remains.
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
