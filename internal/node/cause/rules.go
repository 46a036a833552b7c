// Package cause finds what is wrong: with the node as a whole, and with each pod. Whether that has lasted long enough
// to be reported is for the package timing. Read the two lists below from the top: they follow a teardown.
package cause

import (
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
)

// nodeRules find a fault that blocks every pod on the node. The runtime comes
// first, because a kubelet stalls or loops when its runtime is down.
var nodeRules = []func(*teardown.Node) *Fault{
	runtimeDown,
	runtimeUnresponsive,
	kubeletCrashLooping,
	kubeletRespawned,
	kubeletDown,
	kubeletSuspended,
	apiServerUnreachable,
	leaseExpired,
}

// A Rule is tried only while the pod waits in one of its stages, so the pending work of a later stage is never
// mistaken for the cause.
type Rule struct {
	Stages []api.Stage
	// Needs lists the sources in which the rule relies on finding nothing. It is skipped if one could not be read.
	Needs []evidence.Source
	Find  func(Pod) *Cause
}

// podRules follow a pod from the delete to the last finalizer. The first answer wins.
var podRules = []Rule{
	// The pod's worker handles the delete only once SyncPod has returned.
	{Stages: untilStopped, Find: postStartHook},
	{Stages: untilStopped, Find: imagePull},
	{Stages: untilStopped, Find: networkSetup},

	// SyncTerminatingPod has the runtime stop each container, then the sandbox. The shim signals it through the OCI
	// runtime, and unmounts its root filesystem when its processes are gone.
	{Stages: untilStopped, Find: cgroupFrozen},
	{Stages: untilStopped, Find: processUnkillable},
	{Stages: untilStopped, Find: namespaceNotEmpty},
	{Stages: untilStopped, Find: shimSuspended},
	{Stages: untilStopped, Find: ociRuntimeHangs, Needs: sources(api.SourceCgroups)},
	{Stages: untilStopped, Find: crioKillHangs},
	{Stages: untilStopped, Find: ociRuntimeLostState},
	{Stages: untilStopped, Find: killRefused, Needs: sources(api.SourceCgroups, api.SourceCRI)},
	{Stages: untilStopped, Find: rootfsBusy},
	{Stages: untilStopped, Find: shimUnresponsive},
	{Stages: untilStopped, Find: originalGraceRunning, Needs: sources(api.SourceCgroups, api.SourceCRI, api.SourceProcesses)},
	{Stages: only(api.StageContainers), Find: runtimeBlocked, Needs: sources(api.SourceCRI)},
	{Stages: untilStopped, Find: staleState, Needs: sources(api.SourceProcesses)},

	// StopPodSandbox has CNI tear down the network.
	{Stages: only(api.StageSandbox), Find: networkPluginHangs},
	{Stages: only(api.StageSandbox), Find: networkTeardownFails},
	{Stages: only(api.StageSandbox), Find: runtimeBlocked, Needs: sources(api.SourceCRI)},
	{Stages: only(api.StageSandbox), Find: networkRemains},
	{Stages: only(api.StageSandbox), Find: sandboxStopFails},

	// Drivers release the pod's devices, and the status manager says that it has ended.
	{Stages: only(api.StageDevices), Find: devicesNotReleased},
	{Stages: only(api.StageTerminalPhase), Find: statusRejected},

	// SyncTerminatedPod waits until the volumes are removed, then removes the cgroup.
	{Stages: only(api.StageVolumes), Find: volumeRemains},
	{Stages: only(api.StageCgroup), Find: cgroupRemains},

	// The status manager deletes the object, which stays for as long as it has finalizers.
	{Stages: only(api.StageFinalDelete), Find: deleteRejected},
	{Stages: only(api.StageFinalDelete), Find: statusRejected},
	{Stages: only(api.StageFinalizers), Find: blockedWithoutGrace},

	// Nothing blocks this pod in particular.
	{Stages: api.Stages(), Find: kubeletReportsRuntime},
	{Stages: kubeletsOwnSteps, Find: kubeletNotActing, Needs: sources(api.SourceJournal)},
}

var (
	untilStopped     = only(api.StageAcknowledge, api.StageContainers, api.StageSandbox)
	kubeletsOwnSteps = only(api.StageAcknowledge, api.StageTerminalPhase, api.StageCgroup, api.StageFinalDelete)
)

func only(stages ...api.Stage) []api.Stage { return stages }

func sources(needed ...evidence.Source) []evidence.Source { return needed }

// FindFault returns the fault of the whole node, or nil.
func FindFault(node *teardown.Node) *Fault {
	for _, rule := range nodeRules {
		if found := rule(node); found != nil {
			return found
		}
	}
	return nil
}

// Find returns the pod's own cause, which is Undetermined if no rule has one.
func Find(pod Pod) Cause {
	for _, rule := range podRules {
		if !slices.Contains(rule.Stages, pod.Stage) || !pod.Saw(rule.Needs...) {
			continue
		}
		if found := rule.Find(pod); found != nil {
			return *found
		}
	}
	return undetermined(pod)
}
