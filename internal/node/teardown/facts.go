package teardown

import (
	"fmt"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Leftovers describes what the pod still has on the node, in the order of teardown.
func (p *Pod) Leftovers() []string {
	facts := slices.Concat(p.ContainerFacts(p.RunningContainers()), p.ProcessFacts(), p.SandboxFacts(), p.DeviceFacts(), p.VolumeFacts(),
		p.StrayMountFacts(), p.StagedFacts())
	for _, writer := range p.Survivors.Writers {
		facts = append(facts, WriterFact(writer))
	}
	facts = slices.Concat(facts, p.KernelWriterFacts(true), p.KernelWriterFacts(false), p.UnreleasedFacts(), p.PossiblyUnreleasedFacts())
	if len(facts) == 0 && p.SawAllState() && p.CgroupGone() {
		return []string{"no container, process, mount, volume directory or cgroup of the pod is left on the node"}
	}
	return facts
}

// Remains names each kind of thing that the pod was seen to have on the node. A staging mount is none of them: the
// kubelet removes that in its own time, also after a healthy delete.
func (p *Pod) Remains() []string {
	mounted := func(v Volume) bool { return v.Mount != nil || v.Block }
	volumes := p.Volumes()
	var remains []string
	add := func(name string, left bool) {
		if left {
			remains = append(remains, name)
		}
	}
	add("a process", len(p.Workload())+len(p.Survivors.Escaped) > 0)
	add("a writer to its volume", len(p.Writers())+len(p.KernelWriterFacts(true)) > 0)
	add("a filesystem that can still write", len(p.UnreleasedFacts()) > 0)
	add("a container", len(p.RunningContainers()) > 0)
	add("a sandbox", len(p.OpenSandboxes()) > 0)
	add("a device", len(p.Folder.Claims) > 0)
	add("a mount", slices.ContainsFunc(volumes, mounted) || len(p.Survivors.Mounts) > 0)
	add("a volume directory", len(volumes) > 0 && !slices.ContainsFunc(volumes, mounted))
	return remains
}

// ContainerFacts describes the state of running containers.
func (p *Pod) ContainerFacts(containers []evidence.Container) []string {
	var facts []string
	for _, container := range containers {
		state := "is running"
		if p.ProvenDead(container) {
			state = "is listed as running, but its cgroup is empty"
		} else if !p.Saw(api.SourceCRI) {
			state = "was last reported running"
		}
		facts = append(facts, fmt.Sprintf("container %s (%s) %s", container.Name, container.ID.Short(), state))
	}
	return facts
}

// ProcessFacts describes the pod's processes, in its cgroup and outside it.
func (p *Pod) ProcessFacts() []string {
	var facts []string
	if threads := Threads(p.Workload()); len(threads) > 0 {
		processes := slices.CompactFunc(threads, func(a, b evidence.Thread) bool { return a.PID == b.PID })
		facts = append(facts, "the pod's cgroup contains "+text.List(processes, evidence.Thread.String))
	}
	return append(facts, p.EscapedFacts()...)
}

// SandboxFacts describes the open sandboxes.
func (p *Pod) SandboxFacts() []string {
	var facts []string
	for _, sandbox := range p.OpenSandboxes() {
		state := "is stopped, but still has its IP"
		if sandbox.Ready {
			state = "is still ready"
		}
		facts = append(facts, "sandbox "+sandbox.ID.Short()+" "+state)
	}
	return facts
}

// DeviceFacts describes the resource claims that are still prepared.
func (p *Pod) DeviceFacts() []string {
	var facts []string
	for _, claim := range p.Folder.Claims {
		facts = append(facts, "resource claim "+claim.Name+" is still prepared")
	}
	return facts
}

// VolumeFacts describes the first few volumes that are left, the writable ones first.
func (p *Pod) VolumeFacts() []string {
	const shown = 5
	volumes := p.Volumes()
	volumes = append(values.Filter(volumes, Volume.Writable), slices.DeleteFunc(volumes, Volume.Writable)...)
	var facts []string
	for _, volume := range volumes[:min(len(volumes), shown)] {
		facts = append(facts, volume.Fact())
	}
	return facts
}

// RestartFact describes why the kubelet MayRestart the pod, and is empty if it may not.
func (p *Pod) RestartFact() string {
	switch {
	case p.Mirror():
		return "this is a mirror pod: deleting it does not stop the static pod"
	case p.MayRestart():
		return "the kubelet is not known to have acknowledged the delete, so it may start containers again"
	}
	return ""
}

// DeleteFacts describes what the API shows of the delete.
func (p *Pod) DeleteFacts() []string {
	if !p.Terminating() {
		return nil
	}
	facts := []string{fmt.Sprintf("deleted at %s with a grace period of %s", p.Timestamp(p.Requested()), p.FirstDelete().Grace())}
	if p.MayRestart() {
		facts = append(facts, p.RestartFact())
	}
	for _, finalizer := range p.Object.Finalizers {
		facts = append(facts, "finalizer "+finalizer.Name+" belongs to "+lifecycle.FinalizerOwner(finalizer))
	}
	return facts
}

// DaemonFacts describes the two daemons' units and the kubelet's heartbeat.
func (n *Node) DaemonFacts() []string {
	var facts []string
	units := []*evidence.Unit{n.Units.Kubelet}
	if !n.OneUnitHoldsBoth() {
		units = append(units, n.Units.Runtime)
	}
	for _, unit := range units {
		if unit != nil {
			facts = append(facts, fmt.Sprintf("%s is %s (%s) since %s, after %d restarts",
				unit.Name, unit.State, unit.SubState, n.Timestamp(unit.Since), unit.Restarts))
		}
	}
	if n.API.Lease != nil {
		facts = append(facts, "the kubelet last renewed its Lease at "+n.Timestamp(n.API.Lease.Renewed))
	}
	if ready := n.API.Ready; ready != nil {
		facts = append(facts, text.WithError(fmt.Sprintf("the Node has Ready=%s", ready.Status), ready.Message))
	}
	return facts
}
