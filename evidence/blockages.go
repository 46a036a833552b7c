package evidence

import "strings"

// Blockages says what the threads that bear on a teardown are held by.
type Blockages struct {
	Waits  []Wait  `json:"waits,omitempty"`
	Traces []Trace `json:"traces,omitempty"`
	// Storage describes the network and FUSE filesystems of the pods' volumes.
	Storage map[Device]Storage `json:"storage,omitempty"`
}

// Wait is a thread that is blocked on a filesystem, and did not run while it was watched.
type Wait struct {
	Thread
	// For is the process that was asked about: the thread's own, or one that has started it.
	For     PID     `json:"for"`
	Storage Storage `json:"storage"`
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
	// Requests counts those that a FUSE daemon or a disk has yet to answer.
	Requests int `json:"requests,omitempty"`
	// Daemon serves a FUSE filesystem. It is zero if it could not be told from other daemons.
	Daemon Thread `json:"daemon,omitzero"`
	Disk   Disk   `json:"disk,omitzero"`
}

// Troubled reports whether the storage itself shows that it does not answer.
func (s Storage) Troubled() bool {
	return s.Link == LinkUnanswered || s.Requests > 0 || s.Disk.State != ""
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

// Disk is a block device.
type Disk struct {
	Name string `json:"name"`
	// Mapping is its device-mapper name, and Target its iSCSI target or a loop device's file.
	Mapping string `json:"mapping,omitempty"`
	Target  string `json:"target,omitempty"`
	// State is the kernel's word for a device that takes no requests, such as suspended or transport-offline.
	State string `json:"state,omitempty"`
}

// Frozen reports whether the thread waits where writers to a frozen filesystem do, in sb_start_write.
func (w Wait) Frozen() bool {
	return w.Wchan == "percpu_rwsem_wait" || strings.Contains(w.Wchan, "sb_start_write")
}
