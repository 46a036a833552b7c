package evidence

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// Blockages says what the threads that bear on a teardown are held by.
type Blockages struct {
	Waits  []Wait  `json:"waits,omitempty"`
	Traces []Trace `json:"traces,omitempty"`
	Locks  []Lock  `json:"locks,omitempty"`
	// Storage describes the filesystems of the pods' persistent volumes.
	Storage map[Device]Storage `json:"storage,omitempty"`
	// Supervision says what manages the processes that a step may ask to end.
	Supervision map[PID]Supervision `json:"supervision,omitempty"`
}

// Lock is a file lock that a thread waits for. The same processes held it for as long as it was watched.
type Lock struct {
	Waiter Thread `json:"waiter"`
	// For is the process that was asked about: the waiter's own, or one that has started it.
	For  PID    `json:"for"`
	Path string `json:"path"`
	// Holders have a descriptor with the lock on it. A child inherits that from its parent.
	Holders []Thread `json:"holders"`
}

// Supervision says how a process relates to its systemd service or its pod.
type Supervision struct {
	// Main marks the service's main process. InService marks any in that one's session, which a login or a cron job has left.
	Main      bool `json:"main,omitempty"`
	InService bool `json:"inService,omitempty"`
	// Restarts says that systemd starts the service again when it exits.
	Restarts bool `json:"restarts,omitempty"`
	// Required says that other units stop together with the service.
	Required bool `json:"required,omitempty"`
	// Terminal says that the process has a controlling terminal.
	Terminal bool `json:"terminal,omitempty"`
	// Deletable marks a pod that is neither static nor terminating. Replaceable adds that it has a controller and no emptyDir.
	Deletable   bool `json:"deletable,omitempty"`
	Replaceable bool `json:"replaceable,omitempty"`
}

// Wait is a thread that is blocked on a filesystem, and did not run while it was watched.
type Wait struct {
	Thread
	// For is the process that was asked about: the thread's own, or one that has started it.
	For PID `json:"for"`
	// Storage is zero for an unmount whose filesystem could not be identified.
	Storage Storage `json:"storage"`
	// Unmounts is set for a thread that is unmounting a pod's volume, or the staging mount of one.
	Unmounts PodVolume `json:"unmounts,omitzero"`
}

// PodVolume names a volume by its folder under the kubelet.
type PodVolume struct {
	Pod    types.UID `json:"pod"`
	Volume string    `json:"volume"`
}

// Trace is a thread that a debugger holds.
type Trace struct {
	Thread
	// For is the process that was asked about: the thread's own, or one that has started it.
	For    PID    `json:"for"`
	Tracer Thread `json:"tracer"`
}

// Storage is a filesystem, with what the kernel already knows of what is behind it.
type Storage struct {
	Type string `json:"type"`
	MountOrigin
	// Point is where the host has it mounted, if it has.
	Point string `json:"point,omitempty"`
	// Link is the state of the connection to a network filesystem's server.
	Link Link `json:"link,omitempty"`
	// Retries counts how often in a row the kernel has sent the same again on that connection.
	Retries int `json:"retries,omitempty"`
	// Endpoints lists the server's addresses and ports, or those of Ceph's monitors, separated by commas.
	Endpoints string `json:"endpoints,omitempty"`
	// Reach is the result of one attempt to connect to those. It is empty if none was made.
	Reach Reach `json:"reach,omitempty"`
	// Answers says that the NFS server or the disk completed requests while it was watched.
	Answers bool `json:"answers,omitempty"`
	// Requests counts those that a FUSE daemon or a disk has yet to answer.
	Requests int `json:"requests,omitempty"`
	// Daemon serves a FUSE filesystem. It is zero if it could not be told from other daemons.
	Daemon Thread `json:"daemon,omitzero"`
	Disk   Disk   `json:"disk,omitzero"`
}

// Troubled reports whether the storage has failed, or has requests outstanding and completes none.
func (s Storage) Troubled() bool { return s.Failed() || (s.Requests > 0 && !s.Answers) }

// Failed reports whether the storage shows a fault that mere load does not explain.
func (s Storage) Failed() bool {
	// Three retransmissions in a row take over a second. A busy link has something unacknowledged at any moment.
	const deadAfterRetries = 3
	unreachable := s.Retries >= deadAfterRetries || s.Reach == Refused || s.Reach == Unreachable
	return (unreachable && !s.Answers) || s.Disk.Lowest().State != ""
}

// FUSE reports whether a process serves the filesystem.
func (s Storage) FUSE() bool {
	return s.Type == "fuse" || s.Type == "fuseblk" || strings.HasPrefix(s.Type, "fuse.")
}

// Link is what the kernel's TCP sockets show of a server.
type Link string

// The states of a link.
const (
	// LinkUnanswered has a connection attempt or data that the server has not acknowledged.
	LinkUnanswered Link = "unanswered"
	LinkUp         Link = "up"
	LinkAbsent     Link = "absent"
)

// Reach is the result of an attempt to connect to a server.
type Reach string

// The results.
const (
	Connected   Reach = "connected"
	Refused     Reach = "refused"
	Unreachable Reach = "unreachable"
)

// Disk is a block device.
type Disk struct {
	Name string `json:"name"`
	// Mapping is its device-mapper name, and Target its iSCSI target or a loop device's file.
	Mapping string `json:"mapping,omitempty"`
	Target  string `json:"target,omitempty"`
	// State is the kernel's word for a device that takes no requests, such as suspended or transport-offline.
	State string   `json:"state,omitempty"`
	Kind  DiskKind `json:"kind,omitempty"`
	// Portals lists the addresses of an iSCSI or NVMe target, separated by commas. Session is the number of an iSCSI session.
	Portals string `json:"portals,omitempty"`
	Session string `json:"session,omitempty"`
	// Paths counts the paths of a multipath device, if all of them have failed.
	Paths int `json:"paths,omitempty"`
	// Beneath is the next layer on the way to one that has failed, is a thin pool, or does not complete its requests.
	Beneath *Disk `json:"beneath,omitempty"`
}

// Lowest returns the layer at which the way down ends.
func (d Disk) Lowest() Disk {
	for d.Beneath != nil {
		d = *d.Beneath
	}
	return d
}

// DiskKind says what provides a block device, where that decides how to fix it.
type DiskKind string

// The kinds of disk.
const (
	Multipath DiskKind = "multipath"
	ThinPool  DiskKind = "thinPool"
	ISCSI     DiskKind = "iscsi"
	NVMeOF    DiskKind = "nvmeof"
)

// The states of a disk that rules tell apart.
const (
	DiskSuspended = "suspended"
	// DiskPathless is a multipath device from which every path has been removed.
	DiskPathless = "without a path"
	// DiskPoolFull is a thin pool that queues writes for lack of data space. Only the kernel's log says so.
	DiskPoolFull = "out of data space"
)

// Frozen reports whether the thread waits where writers to a frozen filesystem do, in sb_start_write.
func (w Wait) Frozen() bool {
	return w.Wchan == "percpu_rwsem_wait" || strings.Contains(w.Wchan, "sb_start_write")
}
