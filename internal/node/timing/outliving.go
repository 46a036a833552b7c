package timing

import (
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/values"
)

// EvaluateOrphan evaluates containers whose pod was removed from the API.
func (c *Clocks) EvaluateOrphan(pod *teardown.Pod) Evaluation {
	p := podClock{pod, c.history.Pods[pod.Object.UID], c}
	p.history.Remained = pod.Now
	since := p.goneSince()
	return c.record(p, Evaluation{Stuck: c.ranOut(since), Since: since, Allowance: recentProgress})
}

func (p podClock) goneSince() time.Time {
	if p.Object.GoneSince.IsZero() && !p.clocks.oneShot {
		return p.history.FirstSeen
	}
	return p.Object.GoneSince
}

// EvaluateLeftovers evaluates whatever else such a pod has left. The kubelet gets its usual time to remove that. Once
// reported, it stays so until the last of it has gone.
func (c *Clocks) EvaluateLeftovers(pod *teardown.Pod, cause Cause) Evaluation {
	p := podClock{pod, c.history.Pods[pod.Object.UID], c}
	p.history.Remained = pod.Now
	result := Evaluation{Since: values.Latest(p.goneSince(), p.history.Progressed)}
	result.Overdue = c.ranOut(result.Since)
	notQueued := cause.Conclusive || (c.ranOut(c.advanced) && !c.Overloaded()) || pod.Now.Sub(result.Since) >= queueLimit*pod.StuckAfter
	result.Stuck = p.history.Outlived || (result.Overdue && notQueued)
	p.history.Outlived = p.history.Outlived || (result.Stuck && pod.Current.Thorough)
	return c.record(p, result)
}

// EvaluateAbsence evaluates such a pod when nothing of it was seen.
func (c *Clocks) EvaluateAbsence(pod *teardown.Pod) Evaluation {
	history := c.history.Pods[pod.Object.UID]
	// Only a thorough sample shows a writer, or a process that has left its cgroup.
	searchDue := pod.Object.Unfinished || history.Outlived
	if searchDue && !pod.Current.Thorough {
		return Evaluation{Overdue: true, Unsettled: history.Outlived || !pod.Saw(api.SourceCRI)}
	}
	sawAll := pod.Saw(api.SourceCRI, api.SourceCgroups, api.SourceMounts, api.SourceKubeletRoot) &&
		(!searchDue || pod.Saw(api.SourceOpenFiles))
	searchedSince := history.Remained
	if searchDue {
		searchedSince = values.Latest(searchedSince, history.FirstSeen, pod.Object.GoneSince)
	}
	// A source that cannot be read does not show that anything has gone, but may never come back.
	if !sawAll && pod.Now.Sub(searchedSince) < api.RefreshEvery {
		return Evaluation{Overdue: true, Unsettled: true}
	}
	return Evaluation{Cleared: true}
}
