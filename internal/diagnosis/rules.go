package diagnosis

import "slices"

// A cause is a rule's answer.
type cause struct {
	reason  Reason
	summary string
	culprit Culprit
	facts   []string
	params  params
	// firm marks a sign of a fault of the pod's own. Without one, the same
	// state may only mean that the pod waits its turn on a slow node.
	firm bool
	// transient marks a sign that an overloaded node gives too.
	transient bool
}

// nodeRules find a fault that holds every pod on the node. The runtime comes
// first, because a kubelet stalls or loops when its runtime is away.
var nodeRules = []func(*node) *fault{
	runtimeDown,
	runtimeUnresponsive,
	kubeletCrashLooping,
	kubeletDown,
	kubeletSuspended,
	apiServerUnreachable,
	kubeletSilent,
}

// podRules follow a pod's teardown from the delete to the last finalizer. A
// rule is tried only while the pod waits in one of its stages, so what a later
// stage has left over is never taken for the cause. The first answer wins.
var podRules = []struct {
	stages []Stage
	find   func(*teardown) *cause
}{
	// The kubelet takes up the delete once the pod's worker is free.
	{untilStopped, postStartHook},
	{untilStopped, imagePull},
	{untilStopped, networkSetup},

	// The runtime has its shim signal each container, then the sandbox, and
	// unmounts each one's root filesystem when its processes are gone.
	{untilStopped, cgroupFrozen},
	{untilStopped, processUnkillable},
	{untilStopped, namespaceNotEmpty},
	{untilStopped, shimSuspended},
	{untilStopped, ociRuntimeHangs},
	{untilStopped, killRefused},
	{untilStopped, rootfsBusy},
	{untilStopped, shimSilent},
	{untilStopped, originalGraceRunning},
	{only(StageContainers), runtimeBlocked},
	{untilStopped, staleState},

	// CNI takes the network down.
	{only(StageSandbox), networkPluginHangs},
	{only(StageSandbox), networkTeardownFails},
	{only(StageSandbox), runtimeBlocked},
	{only(StageSandbox), networkRemains},

	// Drivers release the pod's devices, and the kubelet says that it has ended.
	{only(StageDevices), devicesNotReleased},
	{only(StageTerminalPhase), statusRejected},

	// The kubelet clears away volumes, then the cgroup.
	{only(StageVolumes), volumeRemains},
	{only(StageCgroup), cgroupRemains},

	// It deletes the object, which stays for as long as it has finalizers.
	{only(StageFinalDelete), deleteRejected},
	{only(StageFinalDelete), statusRejected},
	{only(StageFinalizers), deleteIncomplete},
	{only(StageFinalizers), finalizersPending},

	// Nothing is in the way of this pod in particular.
	{Stages(), kubeletBlamesRuntime},
	{only(StageAcknowledge, StageTerminalPhase, StageCgroup, StageFinalDelete), kubeletNotActing},
}

var untilStopped = only(StageAcknowledge, StageContainers, StageSandbox)

func only(stages ...Stage) []Stage { return stages }

func (n *node) findFault() *fault {
	for _, rule := range nodeRules {
		if found := rule(n); found != nil {
			return found
		}
	}
	return nil
}

func (t *teardown) findCause() *cause {
	for _, rule := range podRules {
		if !slices.Contains(rule.stages, t.stage) {
			continue
		}
		if found := rule.find(t); found != nil {
			return found
		}
	}
	return undetermined(t)
}
