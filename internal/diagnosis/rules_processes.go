package diagnosis

import "fmt"

func cgroupFrozen(t *teardown) *cause {
	group := find(orEmpty(t.cgroup).Groups, func(g Group) bool { return g.Freezer != "" })
	if group == nil {
		return nil
	}
	return &cause{
		reason:  RuntimeCgroupFrozen,
		culprit: Culprit{Kind: CulpritCgroup, Name: group.Freezer},
		summary: fmt.Sprintf("The cgroup v1 freezer holds the pod's processes, so they cannot die: %s reads FROZEN", group.Freezer),
		params:  params{paramFreezer: group.Freezer},
		firm:    true,
	}
}

func processUnkillable(t *teardown) *cause {
	var found *cause
	for _, group := range orEmpty(t.cgroup).Groups {
		// What is in no container's cgroup holds up a later stage.
		if group.Container == "" || group.Monitor {
			continue
		}
		thread, motionless := t.outlivesKill(group.Threads)
		if thread == nil || found != nil && (found.firm || !motionless) {
			continue
		}
		found = &cause{
			reason:  RuntimeProcessUnkillable,
			culprit: thread.culprit(),
			summary: fmt.Sprintf("%s of %s is blocked %s with SIGKILL pending, and can still write when it wakes", thread, t.containerName(group.Container), thread.where()),
			facts:   []string{thread.fact() + ", in both samples"},
			params:  params{paramPID: thread.PID.String(), paramBlockedTID: thread.TID.String()},
			firm:    motionless,
		}
	}
	return found
}

// outlivesKill returns a thread that was dying in both samples, and whether it
// has not run between them. A namespace's init only waits for the others.
func (t *teardown) outlivesKill(threads []Thread) (found *Thread, motionless bool) {
	earlier := t.earlierThreads()
	for _, thread := range threads {
		before := thread.sameIn(earlier)
		if !thread.Dying || before == nil || !before.Dying || thread.State == StateRunning || thread.AwaitsNamespace() {
			continue
		}
		if thread.motionlessIn(earlier) {
			return &thread, true
		}
		found = &thread
	}
	return found, false
}

func namespaceNotEmpty(t *teardown) *cause {
	stragglers := orEmpty(t.helpers).Stragglers
	if len(stragglers) == 0 {
		return nil
	}
	left := stragglers[0]
	found := &cause{reason: RuntimeProcessUnkillable, facts: []string{left.fact(), left.Parent.fact()}, firm: true}
	const waits = "A container cannot exit before its PID namespace is empty, and "
	if left.State == StateZombie {
		found.culprit, found.params = left.Parent.culprit(), left.Parent.params()
		found.summary = waits + fmt.Sprintf("%s outside it has not reaped its dead child there, %s", left.Parent, left.Thread)
		found.params[paramHolderPID] = left.Parent.PID.String()
	} else {
		found.culprit, found.params = left.culprit(), params{paramPID: left.PID.String(), paramBlockedTID: left.TID.String()}
		found.summary = waits + fmt.Sprintf("%s, which entered it from outside, is blocked %s", left.Thread, left.where())
	}
	return found
}
