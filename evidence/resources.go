package evidence

// Resources holds what the kubelet and the runtime have run out of.
type Resources struct {
	Filesystems []UnwritableFilesystem `json:"filesystems,omitempty"`
	Limits      []Limit                `json:"limits,omitempty"`
	Pressure    Pressure               `json:"pressure,omitzero"`
	// Silent is the process behind the part of systemd that gave no answer.
	Silent Thread `json:"silent,omitzero"`
}

// UnwritableFilesystem is one that the kubelet or the runtime must write to, and cannot.
type UnwritableFilesystem struct {
	Point   string            `json:"point"`
	Source  string            `json:"source"`
	Problem FilesystemProblem `json:"problem"`
}

// FilesystemProblem says why a filesystem takes no writes.
type FilesystemProblem string

// The problems.
const (
	ReadOnly FilesystemProblem = "is read-only"
	NoSpace  FilesystemProblem = "has no space left"
	NoInodes FilesystemProblem = "has no inodes left"
	ShutDown FilesystemProblem = "has shut down"
)

// Limit is one that has been reached, or so nearly that no further program can start.
type Limit struct {
	Kind LimitKind `json:"kind"`
	// File is where it is set, in /sys or /proc, unless it is Process's own.
	File    string `json:"file,omitempty"`
	Process Thread `json:"process,omitzero"`
	Used    uint64 `json:"used"`
	Allowed uint64 `json:"allowed"`
}

// LimitKind is what a limit counts.
type LimitKind string

// The kinds of limit.
const (
	Tasks     LimitKind = "tasks"
	OpenFiles LimitKind = "open files"
)

// Pressure is the node's load.
type Pressure struct {
	CPUs     int `json:"cpus,omitempty"`
	Runnable int `json:"runnable,omitempty"`
	// Stalls is nil on a kernel without pressure stall information.
	Stalls *Stalls `json:"stalls,omitempty"`
}

// Stalls gives the percentage of the last minute in which some task waited for a CPU, and all waited for memory or I/O.
type Stalls struct {
	CPU    float64 `json:"cpu"`
	Memory float64 `json:"memory"`
	IO     float64 `json:"io"`
}
