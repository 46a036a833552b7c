package cause

import (
	"fmt"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// A kubelet whose run function fails exits at once, and Restart=always starts it again.
func kubeletCrashLooping(n *teardown.Node) *Fault {
	unit := n.Units.Kubelet
	if !crashLooping(n, unit) {
		return nil
	}
	summary := fmt.Sprintf("The kubelet's unit %s keeps restarting (%d times)", unit.Name, unit.Restarts)
	return &Fault{
		Onset: teardown.Onset{Kind: evidence.FaultKubeletStopped, Since: n.LeaseLapsedAt(), Excuse: teardown.RuntimeWasAway},
		Cause: Cause{
			Reason:  api.KubeletCrashLooping,
			Culprit: api.Culprit{Kind: api.CulpritUnit, Name: unit.Name},
			Summary: text.WithError(summary, n.Journal.KubeletExit.Error),
		},
	}
}

// RKE2 and k0s restart the kubelet themselves, after 5 s, and their unit stays active. So only the
// log shows the loop.
func kubeletRespawned(n *teardown.Node) *Fault {
	// recent leaves room for a run that lasts a while, and for a log that is read once a minute.
	const recent, justStarted = 90 * time.Second, 15 * time.Second
	unit, exit := n.Units.Kubelet, n.Journal.KubeletExit
	keepsExiting := n.Now.Sub(exit.At) < recent && exit.At.Sub(n.Journal.KubeletExitBefore) < recent
	notUp := n.Current.Daemons != nil && (n.Daemons.Kubelet == nil || n.Now.Sub(n.KubeletStarted()) < justStarted)
	if !supervises(unit) || !keepsExiting || !notUp || !unit.Since.Before(n.Journal.KubeletExitBefore) || n.LeaseFresh() {
		return nil
	}
	return &Fault{
		Onset: teardown.Onset{Kind: evidence.FaultKubeletStopped, Since: n.LeaseLapsedAt(), Excuse: teardown.RuntimeWasAway},
		Cause: Cause{
			Reason:  api.KubeletCrashLooping,
			Culprit: api.Culprit{Kind: api.CulpritUnit, Name: unit.Name},
			Summary: text.WithError(fmt.Sprintf("The kubelet keeps exiting, and %s keeps restarting it", unit.Name), exit.Error),
		},
	}
}

func supervises(unit *evidence.Unit) bool { return unit != nil && unit.State == "active" }

// crashLooping also detects a loop during the moments when the unit is active.
func crashLooping(n *teardown.Node, unit *evidence.Unit) bool {
	const (
		// One restart is a crash, not a loop.
		enoughRestarts = 2
		// A kubelet whose runtime is down exits after some seconds, and kubeadm's unit starts it 10 s later.
		justStarted = 15 * time.Second
	)
	if unit == nil || unit.Stopped() || unit.Restarts < enoughRestarts {
		return false
	}
	return unit.AwaitsRestart() || n.Now.Sub(unit.Since) < justStarted
}

// Nothing but the kubelet's syncLoop acts on a deletionTimestamp. A heartbeat that outlasts the unit or the process
// comes from a kubelet that the agent does not recognise, so it is not a fault.
func kubeletDown(n *teardown.Node) *Fault {
	if n.Daemons.Kubelet != nil {
		return nil
	}
	found := &Fault{
		Onset: teardown.Onset{Kind: evidence.FaultKubeletStopped},
		Cause: Cause{Reason: api.KubeletDown, Culprit: kubeletCulprit(n)},
	}
	unit := n.Units.Kubelet
	unitDown := unit.Stopped() || unit.AwaitsRestart()
	unitChanged := values.OrZero(unit).Since
	renewedSince := n.LeaseFresh() && n.API.Lease.Renewed.After(unitChanged)
	switch {
	case unitDown && !renewedSince:
		found.Since = unitChanged
		found.Summary = fmt.Sprintf("The kubelet's unit %s is %s (%s)", unit.Name, unit.State, unit.SubState)
		if unit.State != "inactive" {
			found.Summary = text.WithError(found.Summary, n.Journal.KubeletExit.Error)
		}
	case n.Current.Daemons != nil && !n.LeaseFresh():
		found.Since, found.NotBefore = n.LeaseLapsedAt(), unitChanged // it may be in the middle of a restart
		found.Summary = fmt.Sprintf("The kubelet (%s) is not running", found.Culprit.Name)
		if supervises(unit) { // starting the unit would do nothing
			found.Params = api.StepParams{catalogue.Supervisor: unit.Name}
		}
	default:
		return nil
	}
	return found
}

// systemd reports a unit as active while its process is stopped or frozen, so only the process's state shows it.
func kubeletSuspended(n *teardown.Node) *Fault {
	why := suspension(values.OrZero(n.Daemons.Kubelet).Thread)
	if why == "" {
		return nil
	}
	return &Fault{
		Onset: teardown.Onset{Kind: evidence.FaultKubeletSuspended, Since: n.LeaseLapsedAt(), NotBefore: values.OrZero(n.API.Lease).Renewed},
		Cause: kubeletUnresponsive(n, why),
	}
}

// The Lease controller's sync needs nothing but a CPU and the API server. If the API server is up, an expired
// Lease points to the kubelet's process or its network path.
func leaseExpired(n *teardown.Node) *Fault {
	if n.LeaseLapsedAt().IsZero() {
		return nil
	}
	// It needs a moment to reconnect after its own start, or after an outage.
	// A kubelet that finishes deleting pods is connected, whatever is wrong with its Lease.
	found := &Fault{Onset: teardown.Onset{
		Kind: evidence.FaultKubeletSilent, Since: n.LeaseLapsedAt(), Excuse: teardown.NodeJustRecovered,
		NotBefore: values.Latest(n.KubeletStarted(), n.API.Returned, n.API.LastFinished),
	}}
	switch kubelet := kubeletBetweenSamples(n); {
	case kubelet.starvation() != "": // its requests time out too, which would look like a broken network
		found.Cause = kubeletUnresponsive(n, kubelet.starvation())
	case connectionError(n) != "":
		found.Cause, found.kubeletWorks = kubeletDisconnected(n), true
	case kubelet.stall() != "":
		found.Cause = kubeletUnresponsive(n, kubelet.stall())
	case n.Current.Journal == nil && kubelet.ran() > 0:
		found.Cause, found.kubeletWorks = kubeletDisconnected(n), true
	default:
		const summary = "The kubelet has stopped renewing its Lease, and no cause was found"
		found.Cause, found.kubeletWorks = Cause{Reason: api.Undetermined, Summary: summary}, true
	}
	return found
}

func kubeletUnresponsive(n *teardown.Node, why string) Cause {
	culprit := kubeletCulprit(n)
	return Cause{
		Reason:  api.KubeletUnresponsive,
		Culprit: culprit,
		Summary: fmt.Sprintf("The kubelet (%s, PID %d) %s", culprit.Name, culprit.PID, why),
		Params:  processParams(n.Daemons.Kubelet.Thread),
	}
}

func kubeletDisconnected(n *teardown.Node) Cause {
	culprit := kubeletCulprit(n)
	summary := fmt.Sprintf("The kubelet (%s) is running but cannot reach the API server, although the agent can", culprit.Name)
	return Cause{Reason: api.KubeletDisconnected, Culprit: culprit, Summary: text.WithError(summary, connectionError(n))}
}

func kubeletCulprit(n *teardown.Node) api.Culprit {
	pid := values.OrZero(n.Daemons.Kubelet).PID
	if unit := n.Units.Kubelet; unit != nil {
		return api.Culprit{Kind: api.CulpritUnit, Name: unit.Name, PID: pid}
	}
	return api.Culprit{Kind: api.CulpritComponent, Name: "kubelet", PID: pid}
}
