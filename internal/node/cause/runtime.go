package cause

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// The kubelet can stop nothing without the runtime, and its updateRuntimeUp takes 30 s to report that. The socket shows it
// at once, and the unit shows why.
func runtimeDown(n *teardown.Node) *Fault {
	runtime, unit := n.Current.Runtime, n.Units.Runtime
	if !runtime.Failing() || sharedUnitIsDown(n) {
		return nil
	}
	found := runtimeFault(n, api.RuntimeDown)
	name := found.Culprit.Name
	switch {
	case unit.Stopped():
		found.Since = unit.Since
		found.Summary = fmt.Sprintf("The container runtime's unit %s is %s", name, unit.State)
		if unit.State == "failed" {
			found.Summary = text.WithError(found.Summary, n.Journal.RuntimeExit.Error)
		}
	case crashLooping(n, unit):
		found.Summary = fmt.Sprintf("The container runtime's unit %s keeps restarting (%d times)", name, unit.Restarts)
		found.Summary = text.WithError(found.Summary, n.Journal.RuntimeExit.Error)
	case runtime.Answer == evidence.CallFailed, socketInDoubt(n):
		return nil
	default:
		found.NotBefore = values.OrZero(unit).Since
		found.Summary = text.WithError(fmt.Sprintf("The container runtime (%s) is not accepting connections", name), runtime.Error)
	}
	return found
}

func runtimeFault(n *teardown.Node, reason api.Reason) *Fault {
	return &Fault{Onset: teardown.Onset{Kind: evidence.FaultRuntime}, Cause: Cause{Reason: reason, Culprit: runtimeCulprit(n)}}
}

// socketInDoubt reports whether a dead socket may just not be the one that the
// kubelet uses: it was a guess, or the daemon runs and the kubelet reports Ready.
func socketInDoubt(n *teardown.Node) bool {
	ready := values.OrZero(n.API.Ready).Status == corev1.ConditionTrue
	kubeletReady := n.Daemons.Runtime != nil && ready && n.LeaseFresh()
	return n.Current.Layout.EndpointGuessed || kubeletReady
}

// sharedUnitIsDown is true where, as in k3s, the runtime went down with the kubelet's unit.
func sharedUnitIsDown(n *teardown.Node) bool {
	return n.OneUnitHoldsBoth() && (n.Units.Kubelet.Stopped() || crashLooping(n, n.Units.Kubelet))
}

// The kernel accepts connections for a daemon that is stopped or deadlocked, so only a call shows the fault. The
// kubelet's GenericPLEG.Healthy takes three minutes to notice it.
func runtimeUnresponsive(n *teardown.Node) *Fault {
	runtime := n.Current.Runtime
	if runtime == nil || runtime.Answer != evidence.CallFailed || sharedUnitIsDown(n) {
		return nil
	}
	found := runtimeFault(n, api.RuntimeUnresponsive)
	found.Summary = fmt.Sprintf("The container runtime (%s) is not responding", found.Culprit.Name)
	daemon := values.OrZero(n.Daemons.Runtime)
	found.Params = api.StepParams{catalogue.CRIEndpoint: n.Current.Layout.CRIEndpoint}
	if daemon.PID != 0 {
		found.Params = merged(found.Params, processParams(daemon.Thread))
	}
	if why := suspension(daemon.Thread); why != "" {
		found.Summary += fmt.Sprintf(": %s %s", daemon.Thread, why)
		return found
	}
	// A runtime that has just started, or that finishes other pods, is only slow.
	found.NotBefore, found.Excuse = daemon.Started, teardown.PodsAdvance
	found.Summary = text.WithError(found.Summary, runtime.Error)
	for _, thread := range daemon.Blocked {
		found.Facts = append(found.Facts, teardown.ThreadFact(thread))
	}
	return found
}

func runtimeCulprit(n *teardown.Node) api.Culprit {
	daemon := values.OrZero(n.Daemons.Runtime)
	if unit := n.Units.Runtime; unit != nil {
		return api.Culprit{Kind: api.CulpritUnit, Name: unit.Name, PID: daemon.PID}
	}
	return api.Culprit{Kind: api.CulpritComponent, Name: cmp.Or(daemon.Command, n.Current.Layout.CRIEndpoint), PID: daemon.PID}
}
