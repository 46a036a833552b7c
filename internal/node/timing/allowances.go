package timing

import (
	"slices"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/values"
)

// These say why a pod is not considered stuck yet.
const (
	gracePeriod    api.Allowance = "gracePeriod"
	recentProgress api.Allowance = "recentProgress"
	youngNodeFault api.Allowance = "youngNodeFault"
	busyNode       api.Allowance = "busyNode"
)

// An allowance starts the clock again for a pod that shows no fault of its own.
type allowance struct {
	name api.Allowance
	// from returns when the clock starts again, or zero if the allowance does not apply.
	from func(podClock) time.Time
}

// The kubelet never compares the time with deletionTimestamp. Whatever makes it call killContainer again also grants
// the containers their whole grace period again.
var allowances = []allowance{
	{"kubeletRestarted", func(p podClock) time.Time { return p.restartedAt(p.KubeletStarted()) }},
	{"runtimeRestarted", func(p podClock) time.Time { return p.restartedAt(values.OrZero(p.Daemons.Runtime).Started) }},
	{"nodeRecovered", func(p podClock) time.Time { return p.restartedAt(p.clocks.history.Recovered) }},
	{"apiServerReturned", func(p podClock) time.Time { return p.restartedAt(p.API.Returned) }},
	{"acknowledgedLate", func(p podClock) time.Time { return p.restartedAt(p.history.Acknowledged) }},
	{"causeRemoved", func(p podClock) time.Time { return p.restartedAt(p.history.Relieved) }},
	{"stopAnnounced", stopAnnounced},
	{"preStopHook", preStopHook},
	{"containerExited", containerExited},
	{"runtimeBackoff", runtimeBackoff},
}

// The kubelet announces each retry of a refused stop too, and retries forever.
func stopAnnounced(p podClock) time.Time {
	announced := p.StopAnnounced()
	if !p.inGrace() || announced == nil || p.RefusedStop() != nil {
		return time.Time{}
	}
	return announced.At.Add(p.Object.Delete.Grace())
}

// Some releases grant the grace period once to executePreStopHook, and once more to the container.
func preStopHook(p podClock) time.Time {
	if !p.inGrace() || !slices.ContainsFunc(p.Object.Containers, func(c evidence.PodContainer) bool { return c.PreStop }) {
		return time.Time{}
	}
	return p.Object.Delete.Deadline.Add(p.Object.Delete.Grace())
}

// A runtime that has recorded one container's exit may only be behind with the others'.
func containerExited(p podClock) time.Time {
	if p.inGrace() {
		return time.Time{}
	}
	return p.LastExit()
}

// CRI-O notices that a container has exited only at its next attempt to kill it. The pause between attempts doubles up to
// two minutes, and has up to 125% of jitter.
// https://github.com/cri-o/cri-o/blob/v1.34.3/internal/oci/runtime_oci.go (StopLoopForContainer)
func runtimeBackoff(p podClock) time.Time {
	const longestPause = 2 * time.Minute
	exited := p.history.Progressed
	triedFor := exited.Sub(p.Object.Delete.Deadline)
	if !p.OnCRIO() || p.inGrace() || len(p.RunningContainers()) == 0 || triedFor <= 0 {
		return time.Time{}
	}
	return exited.Add(min(triedFor, longestPause) * 9 / 4)
}

// podClock is a pod with its history.
type podClock struct {
	*teardown.Pod
	history evidence.PodHistory
	clocks  *Clocks
}

// inGrace reports whether the pod has processes to which the grace period applies.
func (p podClock) inGrace() bool {
	return !api.StageContainers.Before(p.Stage) && len(p.LiveContainers()) > 0
}

func (p podClock) restartedAt(at time.Time) time.Time {
	switch {
	case !at.After(p.Requested()):
		return time.Time{}
	case p.inGrace():
		return at.Add(p.Object.Delete.Grace())
	}
	return at
}

// ownStart returns when the pod's own clock started: at its last progress or, while its containers run, at its
// deadline. That may lie ahead.
func (p podClock) ownStart() time.Time {
	request := p.Object.Delete
	progressed := values.Latest(request.Requested(), p.history.Progressed)
	switch {
	case p.Mirror():
		return request.Requested()
	case p.inGrace() && p.Stage == api.StageAcknowledge:
		// The containers of a pod whose delete the kubelet has not seen may still restart.
		return request.Deadline
	case p.inGrace():
		return values.Latest(progressed, request.Deadline)
	case len(p.RunningContainers()) > 0:
		// They have exited, at a time that the runtime has not recorded.
		return values.Latest(progressed, slices.MinFunc([]time.Time{p.history.FirstSeen, request.Deadline}, time.Time.Compare))
	}
	return values.Latest(progressed, p.LastExit())
}

// allowedStart returns the latest start that any allowance gives the clock, and that allowance's name.
func (p podClock) allowedStart() (start time.Time, name api.Allowance) {
	start = p.ownStart()
	for _, a := range allowances {
		if from := a.from(p); from.After(start) {
			start, name = from, a.name
		}
	}
	return start, name
}
