package diagnosis

import (
	"fmt"
	"time"
)

func kubeletCrashLooping(n *node) *fault {
	unit := n.units.Kubelet
	if !n.looping(unit) {
		return nil
	}
	culprit := n.kubeletCulprit()
	culprit.PID = 0
	// A kubelet that looped for want of its runtime needs a turn or two to recover.
	return &fault{kind: faultKubeletStopped, since: n.leaseLapse(), notBefore: n.History.RuntimeFailed, cause: cause{
		reason:  KubeletCrashLooping,
		culprit: culprit,
		summary: quoting(fmt.Sprintf("The kubelet's unit %s keeps restarting (%d times)", unit.Name, unit.Restarts), n.journal.KubeletExit.Error),
	}}
}

func kubeletDown(n *node) *fault {
	if n.daemons.Kubelet != nil {
		return nil
	}
	found := &fault{kind: faultKubeletStopped, cause: cause{reason: KubeletDown, culprit: n.kubeletCulprit()}}
	// A heartbeat that outlasts the unit or the process comes from a kubelet
	// that the agent does not recognise.
	switch unit := n.units.Kubelet; {
	case (unit.Stopped() || unit.awaitsRestart()) && !n.renewedAfter(unit.Since):
		found.since = unit.Since
		found.summary = fmt.Sprintf("The kubelet's unit %s is %s (%s)", unit.Name, unit.State, unit.SubState)
		if unit.State != "inactive" {
			found.summary = quoting(found.summary, n.journal.KubeletExit.Error)
		}
	case n.Current.Daemons != nil && !n.leaseFresh():
		found.since, found.notBefore = n.leaseLapse(), orEmpty(unit).Since // it may be in the middle of a restart
		found.summary = fmt.Sprintf("The kubelet (%s) has no process", found.culprit.Name)
	default:
		return nil
	}
	return found
}

func kubeletSuspended(n *node) *fault {
	daemon := n.daemons.Kubelet
	if daemon == nil || daemon.suspension() == "" {
		return nil
	}
	found := n.kubeletUnresponsive(faultKubeletSuspended, daemon.suspension())
	found.notBefore = orEmpty(n.api.Lease).Renewed
	return found
}

func (n *node) kubeletUnresponsive(kind faultKind, why string) *fault {
	culprit := n.kubeletCulprit()
	return &fault{kind: kind, since: n.leaseLapse(), cause: cause{
		reason:  KubeletUnresponsive,
		culprit: culprit,
		summary: fmt.Sprintf("The kubelet (%s, PID %d) %s", culprit.Name, culprit.PID, why),
		params:  n.daemons.Kubelet.params(),
	}}
}

func (n *node) kubeletCulprit() Culprit {
	pid := orEmpty(n.daemons.Kubelet).PID
	if unit := n.units.Kubelet; unit != nil {
		return Culprit{CulpritUnit, unit.Name, pid}
	}
	return Culprit{CulpritComponent, "kubelet", pid}
}

// kubeletSilent explains a heartbeat that has lapsed while the API server is there.
func kubeletSilent(n *node) *fault {
	if n.leaseLapse().IsZero() {
		return nil
	}
	var found *fault
	switch starved, stalled := n.kubeletStarvation(), n.kubeletStall(); {
	case starved != "": // its requests time out too, which would read as a broken network
		found = n.kubeletUnresponsive(faultKubeletSilent, starved)
	case n.connectionError() != "":
		found = n.kubeletDisconnected()
	case stalled != "":
		found = n.kubeletUnresponsive(faultKubeletSilent, stalled)
	case n.Current.Journal == nil && n.kubeletRan() > 0:
		found = n.kubeletDisconnected()
	default:
		found = &fault{kind: faultKubeletSilent, since: n.leaseLapse(), cause: cause{
			reason:  Undetermined,
			summary: "The kubelet has stopped renewing its Lease, and nothing that was seen says why",
		}}
	}
	// It needs a moment to reconnect after its own start, or after an outage.
	// One that finishes pods gets through, whatever ails its Lease.
	found.notBefore = latest(n.kubeletStarted(), n.History.Recovered, n.api.Returned, n.api.LastFinished)
	return found
}

func (n *node) kubeletDisconnected() *fault {
	culprit := n.kubeletCulprit()
	return &fault{kind: faultKubeletSilent, since: n.leaseLapse(), cause: cause{
		reason:  KubeletDisconnected,
		culprit: culprit,
		summary: quoting(fmt.Sprintf("The kubelet (%s) runs, but does not get through to the API server, which the agent reaches", culprit.Name), n.connectionError()),
	}}
}

// kubeletSamples returns the same kubelet process in both samples.
func (n *node) kubeletSamples() (earlier, current Daemon, ok bool) {
	earlier, current = orEmpty(orEmpty(n.Earlier.Daemons).Kubelet), orEmpty(n.daemons.Kubelet)
	return earlier, current, current.PID != 0 && current.PID == earlier.PID
}

// kubeletRan is the CPU time that the kubelet got between the samples.
func (n *node) kubeletRan() time.Duration {
	if earlier, current, ok := n.kubeletSamples(); ok {
		return current.Ran - earlier.Ran
	}
	return 0
}

func (n *node) kubeletStarvation() string {
	const (
		waitPerRun = 20
		leastShare = 200 // of a CPU, as a divisor
	)
	earlier, current, ok := n.kubeletSamples()
	elapsed, ran, waited := n.now.Sub(n.Earlier.Time), n.kubeletRan(), current.Waited-earlier.Waited
	// The kernel adds a wait up only when it ends, so the worst starvation shows none.
	neverServed := earlier.Runnable > 0 && current.Runnable > 0 && current.Ran > 0 && ran < elapsed/leastShare
	if !ok || !neverServed && (waited < elapsed || waited < waitPerRun*ran) {
		return ""
	}
	return fmt.Sprintf("is starved of CPU: it was ready to run, and got %s in %s", ran.Round(time.Millisecond), elapsed.Round(time.Millisecond))
}

func (n *node) kubeletStall() string {
	earlier, current, ok := n.kubeletSamples()
	if !ok {
		return ""
	}
	for _, thread := range current.Blocked {
		if thread.sameIn(earlier.Blocked) != nil {
			return "is blocked " + thread.where()
		}
	}
	// A working kubelet lists its containers every second.
	if current.Ran > 0 && n.kubeletRan() == 0 {
		return "does not run at all"
	}
	return ""
}
