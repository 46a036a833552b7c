package catalogue

import (
	"regexp"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// The placeholders of the templates.
const (
	Namespace      api.StepParam = "namespace"
	Pod            api.StepParam = "pod"
	UID            api.StepParam = "uid"
	Node           api.StepParam = "node"
	FinalizerPatch api.StepParam = "finalizer-patch"
	KubeletUnit    api.StepParam = "kubelet-unit"
	RuntimeUnit    api.StepParam = "runtime-unit"
	CRIEndpoint    api.StepParam = "cri-endpoint"
	APIServer      api.StepParam = "api-server"
	ContainerID    api.StepParam = "container-id"
	PID            api.StepParam = "pid"
	StoppedPID     api.StepParam = "stopped-pid"
	HolderPID      api.StepParam = "holder-pid"
	BlockedTID     api.StepParam = "blocked-tid"
	Cgroup         api.StepParam = "cgroup"
	Freezer        api.StepParam = "freezer"
	VolumePath     api.StepParam = "volume-path"
	Driver         api.StepParam = "driver"
	Policy         api.StepParam = "policy"
	Webhook        api.StepParam = "webhook"
)

type paramType struct {
	// pattern is what a value from another program must match. Without one, only the reader's own value is used.
	pattern *regexp.Regexp
	// optional marks a value without which the step's advice still holds.
	optional bool
}

// pathElement cannot be "..", so a path cannot leave the folder that its pattern begins with.
const pathElement = `/\.?[\w@~+:-][\w@~+:.-]*`

var (
	objectName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,252}$`)
	unitName   = regexp.MustCompile(`^\w[\w@.-]*\.service$`)
	// Neither 0 nor a negative number, which kill takes for a group, and not init.
	processID = regexp.MustCompile(`^(?:[2-9]|[1-9]\d{1,9})$`)
)

// paramTypes leaves out the names of the finding's own object, and the patch for its finalizers.
var paramTypes = map[api.StepParam]paramType{
	KubeletUnit: {pattern: unitName, optional: true},
	RuntimeUnit: {pattern: unitName, optional: true},
	CRIEndpoint: {pattern: regexp.MustCompile(`^unix://(?:` + pathElement + `)+$`)},
	APIServer:   {pattern: regexp.MustCompile(`^https://[\w.:\[\]-]+$`)},
	ContainerID: {pattern: regexp.MustCompile(`^[0-9a-f]{12,64}$`)},
	PID:         {pattern: processID},
	StoppedPID:  {pattern: processID},
	HolderPID:   {pattern: processID},
	BlockedTID:  {pattern: processID},
	Cgroup:      {pattern: regexp.MustCompile(`^/sys/fs/cgroup(?:` + pathElement + `)+$`)},
	Freezer:     {pattern: regexp.MustCompile(`^/sys/fs/cgroup(?:` + pathElement + `)+/freezer\.state$`)},
	VolumePath:  {pattern: regexp.MustCompile(`^(?:` + pathElement + `)+/volumes(?:` + pathElement + `){2}$`)},
	Driver:      {pattern: objectName},
	Policy:      {pattern: objectName},
	Webhook:     {pattern: objectName},
}
