package diagnosis

import "slices"

// findStage returns the earliest stage that is not finished. A stage whose
// source was not seen counts as finished only if something later proves it.
func (t *teardown) findStage() Stage {
	switch {
	case t.forced() && (len(t.pod.Finalizers) == 0 || t.pod.StaticUID != ""):
		return StageFinalizers // nothing on the node keeps such an object
	case t.pod.StaticUID != "":
		return StageFinalDelete // deleting a mirror stops nothing
	case t.awaitsAcknowledgement():
		return StageAcknowledge
	case len(t.running()) > 0:
		return StageContainers
	case len(t.openSandboxes()) > 0, t.stopsUnproven() && (t.runtime == nil || t.networkUnseen()):
		return StageSandbox
	case len(orEmpty(t.folder).Claims) > 0, t.stopsUnproven() && t.failure(TopicDevices) != nil:
		return StageDevices
	case !t.pod.Terminal() && !t.forced():
		return StageTerminalPhase
	case t.volumesRemain():
		return StageVolumes
	case t.cgroupUnfinished():
		return StageCgroup
	case !t.forced():
		return StageFinalDelete
	}
	return StageFinalizers
}

// awaitsAcknowledgement needs a sign that the kubelet has not begun. Before
// 1.34 a delete that it has taken up may leave no trace.
func (t *teardown) awaitsAcknowledgement() bool {
	if t.pod.Standing != Terminating || t.pod.Terminal() || t.acknowledged() {
		return false
	}
	untouched := len(t.running()) > 0 || slices.ContainsFunc(t.openSandboxes(), func(s Sandbox) bool { return s.Ready })
	if t.forced() && !untouched {
		return false
	}
	return !t.pod.Started || t.generationBehind() && (untouched || t.runtime == nil)
}

// stopsUnproven reports whether nothing shows that the kubelet has got past the runtime and the drivers.
func (t *teardown) stopsUnproven() bool { return !t.pod.Terminal() && !t.forced() && !t.cgroupGone() }

// pastCleanup reports whether the kubelet has shown that it is done with the
// node, so that what it has left behind holds nothing up.
func (t *teardown) pastCleanup() bool {
	return t.failure(TopicDelete) != nil || t.forced() && t.cgroupGone()
}

func (t *teardown) volumesRemain() bool {
	if t.pastCleanup() {
		return false
	}
	if t.folder == nil && !t.cgroupGone() && t.failure(TopicVolume) != nil {
		return true
	}
	return len(t.volumes()) > 0
}

func (t *teardown) cgroupUnfinished() bool {
	if t.pastCleanup() {
		return false
	}
	return orEmpty(t.cgroup).Path != "" || t.cgroup == nil && t.failure(TopicCgroup) != nil
}

func (s Stage) before(other Stage) bool {
	return slices.Index(Stages(), s) < slices.Index(Stages(), other)
}

// Awaits words what a pod in this stage waits for.
func (s Stage) Awaits() string {
	return map[Stage]string{
		StageAcknowledge:   "the kubelet to take up the delete",
		StageContainers:    "its containers to stop",
		StageSandbox:       "its sandbox and network to go",
		StageDevices:       "its devices to be released",
		StageTerminalPhase: "its terminal phase to be published",
		StageVolumes:       "its volumes to be removed",
		StageCgroup:        "its cgroup to be removed",
		StageFinalDelete:   "the kubelet's final delete",
		StageFinalizers:    "the API server to drop the object",
	}[s]
}
