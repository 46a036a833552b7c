package cause

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/values"
)

var (
	// coreService matches the units whose processes must never be signalled.
	coreService = regexp.MustCompile(`^(?:systemd-.*|dbus.*|NetworkManager|iscsid|multipathd|rpc.*|nfs-.*)\.service$`)
	// hostService matches the units that must not be stopped, because they run the node, or sessions and jobs on it.
	// Processes that they started may still be signalled.
	hostService = regexp.MustCompile(`^(?:sshd?(?:@.*)?|.*getty.*|user@.*|crond?|atd|kubelet|containerd|crio|docker|cri-docker|` +
		`k3s.*|rke2-.*|k0s.*|snap\.microk8s\..*|.*amazon-ssm-agent|google-.*|wa(?:linux)?agent|tailscaled|teleport)\.service$`)
	shell = regexp.MustCompile(`^(?:ba|da|z|k|fi|tc)?sh$`)
)

func (p Pod) supervision(process evidence.Thread) evidence.Supervision {
	return values.OrZero(p.Current.Blockages).Supervision[process.PID]
}

func (p Pod) unitRunsNode(process evidence.Thread) bool {
	layout := p.Current.Layout
	isDaemons := process.Unit != "" && (process.Unit == layout.KubeletUnit || process.Unit == layout.RuntimeUnit)
	return isDaemons || p.supervision(process).Required || coreService.MatchString(process.Unit) || hostService.MatchString(process.Unit)
}

// runsNode reports whether stopping a process would take a part of the node down.
func (p Pod) runsNode(process evidence.Thread) bool {
	daemons := []evidence.PID{1, values.OrZero(p.Daemons.Kubelet).PID, values.OrZero(p.Daemons.Runtime).PID}
	isMain := p.supervision(process).Main && p.unitRunsNode(process)
	return isMain || slices.Contains(daemons, process.PID) || coreService.MatchString(process.Unit)
}

// stopsWithUnit reports whether to stop a process's service, because a signal would stop the service anyway or systemd would restart it.
func (p Pod) stopsWithUnit(process evidence.Thread) bool {
	s := p.supervision(process)
	return s.InService && (s.Main || s.Restarts) && !s.Terminal && !p.unitRunsNode(process)
}

// releaseParams fills in the step that makes processes release what they hold. The first of them is the culprit.
func (p Pod) releaseParams(holders ...evidence.Thread) api.StepParams {
	first, supervision := holders[0], p.supervision(holders[0])
	if p.runsNode(first) {
		return api.StepParams{catalogue.NodeServicePID: first.PID.String()}
	}
	params := holderParams(first)
	switch namespace, name, _ := strings.Cut(first.Pod, "/"); {
	case p.stopsWithUnit(first):
		params[catalogue.HolderUnit] = first.Unit
	case supervision.Terminal && shell.MatchString(first.Command): // an interactive shell ignores SIGTERM
		params = merged(params, pidParams(catalogue.ShellPID, first))
	case supervision.Replaceable:
		params[catalogue.HolderNamespace], params[catalogue.HolderPod], params[catalogue.HolderReplaceable] = namespace, name, catalogue.Yes
	case supervision.Deletable:
		params[catalogue.HolderNamespace], params[catalogue.HolderPod], params[catalogue.HolderIrreplaceable] = namespace, name, catalogue.Yes
	}
	if len(holders) == 2 && !p.runsNode(holders[1]) && holders[1].StartTicks > 0 {
		params = merged(params, pidParams(catalogue.SecondHolderPID, holders[1]))
	}
	return params
}

// holdersLike returns a holder, and then the other processes that hold the same volume or root filesystem.
func (p Pod) holdersLike(holder evidence.Holder) []evidence.Thread {
	holders := []evidence.Thread{holder.Thread}
	for _, other := range p.Helpers.Holders {
		if other.PID != holder.PID && other.Volume == holder.Volume && other.Rootfs == holder.Rootfs {
			holders = append(holders, other.Thread)
		}
	}
	return holders
}

func otherHolderFacts(holders []evidence.Thread) (facts []string) {
	for _, other := range holders[1:] {
		facts = append(facts, other.WithOwner()+" also holds it")
	}
	return facts
}

// SurvivorParams fills in the step that stops what can still write, before the object is removed.
func SurvivorParams(p Pod) api.StepParams {
	survivor := p.Survivor()
	if survivor == nil {
		return nil
	}
	writes := slices.ContainsFunc(p.Writers(), func(w evidence.Writer) bool { return w.PID == survivor.PID })
	// Any process can have been given a pod's environment.
	inferred := len(p.Survivors.Escaped) > 0 && p.Survivors.Escaped[0].Tie == evidence.TieEnvironment && !writes
	switch {
	case inferred, p.runsNode(*survivor):
		return api.StepParams{catalogue.Suspect: survivor.PID.String()}
	case writes && p.stopsWithUnit(*survivor):
		return api.StepParams{catalogue.SurvivorUnit: survivor.Unit}
	}
	return pidParams(catalogue.Survivor, *survivor)
}

// host-local's Store.Lock waits in flock without a timeout, and so does iptables with --wait. Killing the waiter only
// starts another one.
func lockHolder(p Pod, c Cause) *root {
	lock := values.Find(values.OrZero(p.Current.Blockages).Locks, func(l evidence.Lock) bool {
		inCNICall := c.Culprit.Kind == api.CulpritCNIPlugin &&
			slices.ContainsFunc(p.Helpers.CNI, func(call evidence.CNICall) bool { return call.Plugin.PID == l.For })
		inOCICall := c.SeenUnderLoad && l.For == c.Culprit.PID
		// When many pods stop at once, their plugins take the lock in turn.
		lasts := len(l.Holders) > 0 && (c.Conclusive || p.takesTooLong(l.Holders[0]))
		return (inCNICall || inOCICall) && lasts
	})
	if lock == nil {
		return nil
	}
	holder := lock.Holders[0]
	found := &root{
		kind: catalogue.RootLock, culprit: processCulprit(holder), path: c.pathToCulprit(), params: p.releaseParams(lock.Holders...),
		summary: fmt.Sprintf("%s holds the lock on %s that %s is waiting for", holder.WithOwner(), lock.Path, lock.Waiter),
		facts:   append(otherHolderFacts(lock.Holders), teardown.ThreadFact(holder)),
	}
	if holder.State == evidence.StateStopped {
		found.summary += ", and is stopped (state T)"
		found.params = merged(found.params, pidParams(catalogue.StoppedPID, holder))
	}
	return found
}
