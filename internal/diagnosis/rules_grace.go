package diagnosis

import (
	"fmt"
	"slices"
	"time"
)

func originalGraceRunning(t *teardown) *cause {
	first, alive := t.originalDelete(), t.alive()
	switch {
	case len(alive) == 0 || first.GraceSeconds <= t.pod.Delete.GraceSeconds || !t.now.Before(first.Deadline):
		return nil
	case t.stage == StageAcknowledge || !t.kubeletHealthy() || t.kubeletStarted().After(first.Requested()):
		return nil // it has not begun under the first grace period, or has begun again under the second
	case t.runtime == nil || t.cgroup == nil || t.helpers == nil || slices.ContainsFunc(threadsOf(t.workload()), func(thread Thread) bool { return thread.Dying }):
		return nil
	}
	return &cause{
		reason:  KubeletOriginalGraceRunning,
		culprit: Culprit{Kind: CulpritContainer, Name: alive[0].Name},
		summary: fmt.Sprintf("Container %s is still within the %s of grace of an earlier delete, which ends at about %s; a shorter delete does not interrupt it",
			alive[0].Name, first.Grace(), t.stamp(first.Deadline)),
		params: params{paramContainerID: alive[0].ID.short()},
		firm:   true,
	}
}

// originalDelete is the first delete. Where that was not witnessed, it is
// taken to have had the spec's grace, from when the kubelet began to stop the pod.
func (t *teardown) originalDelete() Delete {
	first := t.firstDelete()
	if t.pod.FirstDeleteCertain || first.GraceSeconds >= t.pod.SpecGraceSeconds {
		return first
	}
	grace := time.Duration(t.pod.SpecGraceSeconds) * time.Second
	began := first.Requested()
	if killing := t.said(TopicKilling, func(r Remark) bool { return r.At.Before(began) && began.Sub(r.At) < grace }); killing != nil {
		began = killing.At
	}
	return Delete{Deadline: began.Add(grace), GraceSeconds: t.pod.SpecGraceSeconds}
}
