package diagnosis

// verdict says what a force delete would do. Each case below can only move the
// answer away from Safe, and Safe is reached only with every source in hand.
func (t *teardown) verdict() Verdict {
	switch {
	case t.mayRun() || t.mayWrite() || t.mayRestart():
		return Unsafe
	case !t.seenWhole():
		return Unknown
	case len(t.pod.Finalizers) > 0:
		return Ineffective
	case t.wouldLeak():
		return Leaky
	}
	return Safe
}

func (t *teardown) mayRun() bool {
	if len(t.workload()) > 0 || len(t.alive()) > 0 || len(t.escaped()) > 0 {
		return true
	}
	// An empty cgroup proves a container dead only if its process has not left it.
	return len(t.running()) > 0 && t.helpers == nil
}

func (t *teardown) mayWrite() bool { return find(t.volumes(), leftVolume.attached) != nil }

// A kubelet that has not heard of the delete restarts what has exited.
func (t *teardown) mayRestart() bool {
	return t.pod.StaticUID != "" || !t.pod.Terminal() && !t.acknowledged()
}

func (t *teardown) seenWhole() bool {
	return t.api.Reached && t.runtime != nil && !t.networkUnseen() &&
		t.cgroup != nil && t.mounts != nil && t.folder != nil && t.helpers != nil
}

func (t *teardown) wouldLeak() bool {
	// Neither CRI-O's network nor a claim shows in full, but the cgroup goes after both.
	unproven := !t.cgroupGone() && (t.pod.HasClaims || !t.pod.Terminal())
	return len(t.running()) > 0 || len(t.openSandboxes()) > 0 || len(t.volumes()) > 0 || len(t.folder.Claims) > 0 || unproven
}
