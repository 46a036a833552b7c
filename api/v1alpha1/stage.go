package v1alpha1

import "slices"

// Stage is a step of a pod's teardown.
type Stage string

// The stages, in the order in which they happen.
const (
	StageAcknowledge   Stage = "acknowledge"
	StageContainers    Stage = "containers"
	StageSandbox       Stage = "sandbox"
	StageDevices       Stage = "devices"
	StageTerminalPhase Stage = "terminalPhase"
	StageVolumes       Stage = "volumes"
	StageCgroup        Stage = "cgroup"
	StageFinalDelete   Stage = "finalDelete"
	StageFinalizers    Stage = "finalizers"
)

// Stages lists every stage in order.
func Stages() []Stage {
	return []Stage{
		StageAcknowledge, StageContainers, StageSandbox, StageDevices, StageTerminalPhase,
		StageVolumes, StageCgroup, StageFinalDelete, StageFinalizers,
	}
}

// Before reports whether the stage comes earlier than another.
func (s Stage) Before(other Stage) bool {
	return slices.Index(Stages(), s) < slices.Index(Stages(), other)
}

// Awaits describes what a pod in this stage waits for.
func (s Stage) Awaits() string {
	return map[Stage]string{
		StageAcknowledge:   "the kubelet to acknowledge the delete",
		StageContainers:    "its containers to stop",
		StageSandbox:       "its sandbox and network to be removed",
		StageDevices:       "its devices to be released",
		StageTerminalPhase: "its terminal phase to be published",
		StageVolumes:       "its volumes to be removed",
		StageCgroup:        "its cgroup to be removed",
		StageFinalDelete:   "the kubelet's final delete",
		StageFinalizers:    "the API server to drop the object",
	}[s]
}
