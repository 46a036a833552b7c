package catalogue

import (
	"regexp"
	"strings"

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
	ContainerPID   api.StepParam = "container-pid"
	BlockedTID     api.StepParam = "blocked-tid"
	Cgroup         api.StepParam = "cgroup"
	Freezer        api.StepParam = "freezer"
	VolumePath     api.StepParam = "volume-path"
	Driver         api.StepParam = "driver"
	Policy         api.StepParam = "policy"
	Survivor       api.StepParam = "survivor-pid"
	Server         api.StepParam = "server"
	MountPoint     api.StepParam = "mount-point"
	File           api.StepParam = "file"
	Device         api.StepParam = "device"
	Mapping        api.StepParam = "mapping"
	FUSEConnection api.StepParam = "fuse-connection"
	Limit          api.StepParam = "limit"
	LimitFile      api.StepParam = "limit-file"
	SandboxID      api.StepParam = "sandbox-id"
	LeftoverMount  api.StepParam = "leftover-mount"
	ServerPort     api.StepParam = "server-port"
	// BlockDevice is the top of a stack, and Pool a thin pool as LVM names it. PoolMapping is its device-mapper name.
	BlockDevice   api.StepParam = "block-device"
	Pool          api.StepParam = "pool"
	PoolMapping   api.StepParam = "pool-mapping"
	Multipath     api.StepParam = "multipath"
	ISCSISession  api.StepParam = "iscsi-session"
	NVMeDevice    api.StepParam = "nvme-device"
	UnmountingTID api.StepParam = "unmounting-tid"
	// These name a holder by what manages it.
	SecondHolderPID api.StepParam = "second-holder-pid"
	ShellPID        api.StepParam = "shell-pid"
	NodeServicePID  api.StepParam = "node-service-pid"
	HolderUnit      api.StepParam = "holder-unit"
	HolderNamespace api.StepParam = "holder-namespace"
	HolderPod       api.StepParam = "holder-pod"
	SurvivorUnit    api.StepParam = "survivor-unit"
	// Suspect is a process that probably belongs to the pod, or that must not be signalled.
	Suspect api.StepParam = "suspect-pid"
	Webhook api.StepParam = "webhook"
	// CgroupPattern matches the pod's cgroup under either driver.
	CgroupPattern api.StepParam = "cgroup-pattern"
)

// These are in no command. Each is set to Yes where its steps apply.
const (
	// NotKnownSafe says that the verdict on a force delete is anything but safe.
	NotKnownSafe api.StepParam = "not-known-safe"
	// DriverRuns says that no error shows a CSI driver to be missing from the node.
	DriverRuns api.StepParam = "driver-runs"
	// ShimAtFault says that PID is a shim that was itself seen not to answer.
	ShimAtFault api.StepParam = "shim-at-fault"
	// HolderReplaceable says that deleting the holder's pod loses nothing, and HolderIrreplaceable that it may.
	HolderReplaceable   api.StepParam = "holder-replaceable"
	HolderIrreplaceable api.StepParam = "holder-irreplaceable"
)

// Yes is the value of such a placeholder.
const Yes = "true"

// CgroupPatternOf returns the value of CgroupPattern. The systemd driver writes a UID's dashes as underscores.
func CgroupPatternOf(uid string) string { return "pod" + strings.ReplaceAll(uid, "-", ".") }

// StartOf names the placeholder for the start time of the process that another names. It is field 22 of /proc/PID/stat.
func StartOf(pid api.StepParam) api.StepParam { return pid + "-start" }

type paramType struct {
	// pattern is what a value from another program must match. Without one, only the reader's own value is used.
	pattern *regexp.Regexp
	// optional marks a value without which the step's advice still holds.
	optional bool
}

// pathElement cannot be "..", so a path cannot leave the folder that its pattern begins with.
const pathElement = `/\.?[\w@~+:-][\w@~+:.-]*`

var (
	absolutePath = regexp.MustCompile(`^(?:/|(?:` + pathElement + `)+)$`)
	number       = regexp.MustCompile(`^\d{1,19}$`)
	containerID  = regexp.MustCompile(`^[0-9a-f]{12,64}$`)
	objectName   = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,252}$`)
	mappingName  = regexp.MustCompile(`^\w[\w+.-]{0,126}$`)
	unitName     = regexp.MustCompile(`^\w[\w@.-]*\.service$`)
	// Neither 0 nor a negative number, which kill takes for a group, and not init.
	processID = regexp.MustCompile(`^(?:[2-9]|[1-9]\d{1,9})$`)
	// Without its start time a process cannot be told from a later one, and is not signalled.
	startTime = paramType{pattern: regexp.MustCompile(`^[1-9]\d{0,19}$`), optional: true}
)

// paramTypes leaves out the names of the finding's own object, and the patch for its finalizers.
var paramTypes = map[api.StepParam]paramType{
	KubeletUnit: {pattern: unitName, optional: true},
	RuntimeUnit: {pattern: unitName, optional: true},
	CRIEndpoint: {pattern: regexp.MustCompile(`^unix://(?:` + pathElement + `)+$`)},
	APIServer:   {pattern: regexp.MustCompile(`^https://[\w.:\[\]-]+$`)},
	ContainerID: {pattern: containerID},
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

	ContainerPID:  {pattern: processID},
	CgroupPattern: {pattern: regexp.MustCompile(`^pod[0-9a-f.]+$`)},

	Survivor:       {pattern: processID},
	Server:         {pattern: regexp.MustCompile(`^[\w\[][\w.:\]-]*$`), optional: true},
	MountPoint:     {pattern: absolutePath, optional: true},
	SandboxID:      {pattern: containerID},
	LeftoverMount:  {pattern: regexp.MustCompile(`^(?:` + pathElement + `)+/volume(?:s|-subpaths)(?:` + pathElement + `){2,}$`)},
	File:           {pattern: absolutePath},
	Device:         {pattern: regexp.MustCompile(`^/dev/loop\d+$`)},
	Mapping:        {pattern: mappingName},
	FUSEConnection: {pattern: number},
	Limit:          {pattern: number},
	LimitFile: {pattern: regexp.MustCompile(
		`^(?:/sys/fs/cgroup(?:` + pathElement + `)+/pids\.max|/proc/sys/(?:kernel/(?:threads-max|pid_max)|fs/file-max))$`)},

	ServerPort:    {pattern: number},
	BlockDevice:   {pattern: regexp.MustCompile(`^/dev` + pathElement + `$`), optional: true},
	Pool:          {pattern: regexp.MustCompile(`^\w[\w+.-]*/\w[\w+.-]*$`)},
	PoolMapping:   {pattern: mappingName},
	Multipath:     {pattern: mappingName},
	ISCSISession:  {pattern: number},
	NVMeDevice:    {pattern: regexp.MustCompile(`^/dev/nvme\w+$`)},
	UnmountingTID: {pattern: processID},

	SecondHolderPID: {pattern: processID},
	ShellPID:        {pattern: processID},
	NodeServicePID:  {pattern: number},
	Suspect:         {pattern: number},
	HolderUnit:      {pattern: unitName},
	SurvivorUnit:    {pattern: unitName},
	HolderNamespace: {pattern: objectName},
	HolderPod:       {pattern: objectName},

	KubeletLog:    {pattern: absolutePath},
	RuntimeLog:    {pattern: absolutePath},
	KubeletServer: {pattern: unitName},
	RuntimeServer: {pattern: unitName},
	Supervisor:    {pattern: unitName},

	StartOf(Survivor):        startTime,
	StartOf(PID):             startTime,
	StartOf(StoppedPID):      startTime,
	StartOf(HolderPID):       startTime,
	StartOf(ContainerPID):    startTime,
	StartOf(SecondHolderPID): startTime,
	StartOf(ShellPID):        startTime,
}
