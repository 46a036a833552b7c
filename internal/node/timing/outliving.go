package timing

import (
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/values"
)

// JudgeOrphan judges containers whose pod's object is gone.
func (c *Clocks) JudgeOrphan(pod *teardown.Pod) Judgement {
	p := podClock{pod, c.history.Pods[pod.Object.UID], c}
	p.history.Remained = pod.Now
	since := p.goneSince()
	return c.record(p, Judgement{Stuck: c.ranOut(since), Since: since, Allowance: recentProgress})
}

func (p podClock) goneSince() time.Time {
	if p.Object.GoneSince.IsZero() && !p.clocks.oneShot {
		return p.history.FirstSeen
	}
	return p.Object.GoneSince
}

// JudgeLeftovers judges whatever else such a pod has left. The kubelet gets its usual time to remove that. Once
// reported, it stays so until the last of it has gone.
func (c *Clocks) JudgeLeftovers(pod *teardown.Pod, cause Cause) Judgement {
	p := podClock{pod, c.history.Pods[pod.Object.UID], c}
	p.history.Remained = pod.Now
	j := Judgement{Since: values.Latest(p.goneSince(), p.history.Progressed)}
	j.Overdue = c.ranOut(j.Since)
	hasItsTurn := cause.Conclusive || (c.ranOut(c.advanced) && !c.Overloaded()) || pod.Now.Sub(j.Since) >= turnLimit*pod.StuckAfter
	j.Stuck = p.history.Outlived || (j.Overdue && hasItsTurn)
	p.history.Outlived = p.history.Outlived || (j.Stuck && pod.Current.Thorough)
	return c.record(p, j)
}

// JudgeAbsence judges such a pod when nothing of it was seen.
func (c *Clocks) JudgeAbsence(pod *teardown.Pod) Judgement {
	history := c.history.Pods[pod.Object.UID]
	// Only a thorough sample shows a writer, or a process that has left its cgroup.
	searchDue := pod.Object.Unfinished || history.Outlived
	if searchDue && !pod.Current.Thorough {
		return Judgement{Overdue: true, Unsettled: history.Outlived || !pod.Saw(api.SourceCRI)}
	}
	sawAll := pod.Saw(api.SourceCRI, api.SourceCgroups, api.SourceMounts, api.SourceKubeletRoot) &&
		(!searchDue || pod.Saw(api.SourceOpenFiles))
	soughtSince := history.Remained
	if searchDue {
		soughtSince = values.Latest(soughtSince, history.FirstSeen, pod.Object.GoneSince)
	}
	// A source that has dropped out does not show that anything has gone, but may never come back.
	if !sawAll && pod.Now.Sub(soughtSince) < api.RefreshEvery {
		return Judgement{Overdue: true, Unsettled: true}
	}
	return Judgement{Cleared: true}
}
