package teardown

import (
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
)

// findStage follows the kubelet's SyncTerminatingPod, then SyncTerminatedPod, then the status manager's final delete.
// A stage whose source was not seen counts as finished only if something later proves it.
func (p *Pod) findStage() api.Stage {
	nodeHasNoPart := p.GraceIsZero() && (len(p.Object.Finalizers) == 0 || p.Mirror())
	// Each of these happens only once the kubelet is past the runtime and the drivers.
	provenStopped := p.Object.Terminal() || p.GraceIsZero() || p.CgroupGone()
	sandboxUnseen := !p.Saw(api.SourceCRI) || p.NetworkUnseen()
	switch {
	case nodeHasNoPart:
		return api.StageFinalizers
	case p.Mirror():
		return api.StageFinalDelete
	case p.awaitsAcknowledgement():
		return api.StageAcknowledge
	case len(p.RunningContainers()) > 0:
		return api.StageContainers
	case len(p.OpenSandboxes()) > 0, !provenStopped && sandboxUnseen:
		return api.StageSandbox
	case len(p.Folder.Claims) > 0, !provenStopped && p.Failure(evidence.TopicDevices) != nil:
		return api.StageDevices
	case !p.Object.Terminal() && !p.GraceIsZero() && !p.Gone():
		return api.StageTerminalPhase
	case !p.pastCleanup() && p.volumesRemain():
		return api.StageVolumes
	case !p.pastCleanup() && p.cgroupRemains():
		return api.StageCgroup
	case !p.GraceIsZero():
		return api.StageFinalDelete
	}
	return api.StageFinalizers
}

// awaitsAcknowledgement needs a sign that the kubelet has not begun. Before
// 1.34 a delete that it has started processing may leave no trace.
func (p *Pod) awaitsAcknowledgement() bool {
	if !p.Terminating() || p.Object.Terminal() || p.Acknowledged() {
		return false
	}
	sandboxReady := slices.ContainsFunc(p.Runtime.Sandboxes, func(s evidence.Sandbox) bool { return s.Ready })
	untouched := len(p.RunningContainers()) > 0 || sandboxReady
	if p.GraceIsZero() && !untouched {
		return false
	}
	mayBeUntouched := untouched || !p.Saw(api.SourceCRI)
	return !p.Object.Started || (p.GenerationBehind() && mayBeUntouched)
}

// pastCleanup reports whether the kubelet has shown that it is done with the
// node, so its leftovers block nothing.
func (p *Pod) pastCleanup() bool {
	if p.Gone() {
		return false
	}
	return p.Failure(evidence.TopicDelete) != nil || (p.GraceIsZero() && p.CgroupGone())
}

func (p *Pod) volumesRemain() bool {
	onlyLogAvailable := !p.Saw(api.SourceKubeletRoot) && !p.CgroupGone()
	return len(p.Volumes()) > 0 || (onlyLogAvailable && p.Failure(evidence.TopicVolume) != nil)
}

func (p *Pod) cgroupRemains() bool {
	if !p.Saw(api.SourceCgroups) {
		return p.Failure(evidence.TopicCgroup) != nil
	}
	return !p.CgroupGone()
}
