package cause

import (
	"fmt"
	"slices"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
)

// The pod worker's UpdatePod records a shorter grace period, but the StopContainer call that is under way keeps its
// timeout.
func originalGraceRunning(p Pod) *Cause {
	first, live := p.originalDelete(), p.LiveContainers()
	shortened := first.GraceSeconds > p.Object.Delete.GraceSeconds && p.Now.Before(first.Deadline)
	// A kubelet that had not begun, or that has restarted since, works under the second grace period.
	begunUnderFirst := p.Stage != api.StageAcknowledge && p.kubeletHealthy() && !p.KubeletStarted().After(first.Requested())
	killed := slices.ContainsFunc(teardown.Threads(p.Workload()), func(thread evidence.Thread) bool { return thread.Dying })
	if len(live) == 0 || !shortened || !begunUnderFirst || killed {
		return nil
	}
	within := fmt.Sprintf("is still within the %s grace period of an earlier delete", first.Grace())
	if first.GraceSeconds != p.FirstDelete().GraceSeconds {
		within = fmt.Sprintf("is probably still within the pod's %s grace period", first.Grace())
	}
	return &Cause{
		Reason:  api.KubeletOriginalGraceRunning,
		Culprit: api.Culprit{Kind: api.CulpritContainer, Name: live[0].Name},
		Summary: fmt.Sprintf("Container %s %s, which ends at about %s. A delete with a shorter grace period does not interrupt it",
			live[0].Name, within, p.Timestamp(first.Deadline)),
		Params:          p.containerParams(live[0]),
		Conclusive:      true,
		ShimMayBeSilent: true,
	}
}

// originalDelete is the first delete. If the agent did not see it, it is
// assumed to have had the spec's grace period, starting when the kubelet began to stop the pod.
func (p Pod) originalDelete() evidence.Delete {
	first := p.FirstDelete()
	if p.Object.FirstDeleteCertain || first.GraceSeconds >= p.Object.SpecGraceSeconds {
		return first
	}
	grace := time.Duration(p.Object.SpecGraceSeconds) * time.Second
	began := first.Requested()
	withinGraceBefore := func(m evidence.Message) bool { return m.At.Before(began) && began.Sub(m.At) < grace }
	if killing := p.LatestMessage(evidence.TopicKilling, withinGraceBefore); killing != nil {
		began = killing.At
	}
	return evidence.Delete{Deadline: began.Add(grace), GraceSeconds: p.Object.SpecGraceSeconds}
}
