package safety

import (
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/values"
)

var checks = []check{
	{
		name: api.CheckProcesses, find: processes,
		needs: []evidence.Source{api.SourceCgroups, api.SourceCRI, api.SourceProcesses, api.SourceOpenFiles},
		clear: "no process of the pod is left, in its cgroup or outside it",
	},
	{
		name: api.CheckRestart, find: restart,
		needs: []evidence.Source{api.SourceAPIServer},
		clear: "the kubelet has acknowledged the delete, or the pod has finished",
	},
	{
		name: api.CheckWriters, find: writers, uncertain: possibleWriters,
		needs: []evidence.Source{api.SourceOpenFiles},
		clear: "nothing on the node has a persistent volume of the pod open for writing",
	},
	{
		name: api.CheckPersistentMounts, find: persistentMounts, uncertain: possiblyUnreleased,
		needs: []evidence.Source{api.SourceMounts, api.SourceKubeletRoot, api.SourceOpenFiles},
		clear: "no persistent volume of the pod is still mounted, mapped or active in the kernel",
	},
	{
		name: api.CheckGuestKernel, uncertain: guests,
		needs: []evidence.Source{api.SourceCRI, api.SourceOpenFiles},
		clear: "the pod has no virtual machine or kernel of its own",
	},
	{
		name: api.CheckContainers, find: containers,
		needs: []evidence.Source{api.SourceCRI},
		clear: "the runtime has no running container of the pod",
	},
	{
		name: api.CheckNetwork, find: network, uncertain: networkUnseen,
		needs: []evidence.Source{api.SourceCRI, api.SourceCgroups},
		clear: "no sandbox is ready or has an IP",
	},
	{
		name: api.CheckVolumes, find: volumes,
		needs: []evidence.Source{api.SourceMounts, api.SourceKubeletRoot, api.SourceOpenFiles},
		clear: "no mount, staging mount or volume directory is left",
	},
	{
		name: api.CheckDevices, find: devices,
		needs: []evidence.Source{api.SourceKubeletRoot, api.SourceCgroups},
		clear: "no resource claim is prepared",
	},
}

func processes(p *teardown.Pod) []string {
	mayRun := p.LiveContainers()
	// An empty cgroup proves a container dead only if its process has not left it.
	if !p.Saw(api.SourceProcesses) {
		mayRun = p.RunningContainers()
	}
	// While the runtime is unavailable, the list comes from the pod's status. Beside an empty cgroup, that is no sign of a process.
	if !p.Saw(api.SourceCRI) && p.Saw(api.SourceCgroups) && len(p.Workload()) == 0 {
		mayRun = nil
	}
	facts := append(p.ProcessFacts(), p.ContainerFacts(mayRun)...)
	// A thread that ended while it was being read still counts, so that a busy cgroup is never taken for an empty one.
	if len(facts) == 0 && len(p.Workload()) > 0 {
		return []string{"the pod's cgroup still has threads"}
	}
	return facts
}

func restart(p *teardown.Pod) []string {
	if !p.MayRestart() {
		return nil
	}
	return []string{p.RestartFact()}
}

func writers(p *teardown.Pod) []string {
	var facts []string
	for _, writer := range p.Writers() {
		facts = append(facts, teardown.WriterFact(writer))
	}
	return append(facts, p.KernelWriterFacts(true)...)
}

func possibleWriters(p *teardown.Pod) []string {
	doubts := p.KernelWriterFacts(false)
	for _, writer := range p.Survivors.Writers {
		doubts = append(doubts, teardown.WriterFact(writer))
	}
	if p.Survivors.Untraced != "" {
		doubts = append(doubts, p.Survivors.Untraced)
	}
	if neverSeen := !p.Terminating() && p.Object.Phase == ""; neverSeen {
		doubts = append(doubts, "the pod's object was never seen, so its volumes are unknown")
	}
	return doubts
}

func guests(p *teardown.Pod) []string {
	var doubts []string
	if len(p.Runtime.Sandboxes) == 0 && p.MayRunInGuest(evidence.Sandbox{}) {
		doubts = append(doubts, "the runtime has removed the sandbox, and "+p.Survivors.Machine[0].String()+" may still be running it")
	}
	if p.MachineNotSearched() {
		doubts = append(doubts, "RuntimeClass "+p.Object.RuntimeClass+
			" is not known to share the host's kernel, and its sandbox was never seen, so a virtual machine cannot be ruled out")
	}
	for _, sandbox := range values.Filter(p.Runtime.Sandboxes, p.MayRunInGuest) {
		doubt := "sandbox " + sandbox.ID.Short() + " may have a kernel of its own"
		if handler := p.Handler(sandbox); handler != "" {
			doubt = "runtime handler " + handler + " is not known to share the host's kernel"
		}
		if machine := p.Survivors.Machine; len(machine) > 0 {
			doubts = append(doubts, doubt+", and "+machine[0].String()+" is still running it")
		} else {
			doubts = append(doubts, doubt+", and its sandbox is still ready")
		}
	}
	return doubts
}

func volumes(p *teardown.Pod) []string { return append(p.VolumeFacts(), p.StagedFacts()...) }

func persistentMounts(p *teardown.Pod) []string {
	var facts []string
	for _, volume := range values.Filter(p.Volumes(), teardown.Volume.Writable) {
		facts = append(facts, volume.Fact())
	}
	return slices.Concat(facts, p.StrayMountFacts(), p.UnreleasedFacts())
}

func possiblyUnreleased(p *teardown.Pod) []string {
	doubts := append(p.PossiblyUnreleasedFacts(), p.UnexaminedStorageFacts()...)
	if p.Saw(api.SourceOpenFiles) && !p.Survivors.SuperblocksRead && p.HasWritableVolume() {
		doubts = append(doubts, "the evidence was saved by an earlier release, which did not check for filesystems that stay active after an unmount")
	}
	return doubts
}

func containers(p *teardown.Pod) []string { return p.ContainerFacts(p.RunningContainers()) }

// CRI-O does not show whether a sandbox's network is down. The terminal phase and the cgroup's removal both come after that.
func network(p *teardown.Pod) []string {
	facts := p.SandboxFacts()
	if len(facts) == 0 && cgroupRemains(p) && !p.Object.Terminal() {
		return []string{"the kubelet has not finished stopping the pod, so its network may still exist"}
	}
	return facts
}

func networkUnseen(p *teardown.Pod) []string {
	if !p.NetworkUnseen() {
		return nil
	}
	return []string{"the runtime did not report whether a stopped sandbox still has its IP"}
}

// The checkpoints of some releases do not list claims, but the cgroup is removed only after they are released.
func devices(p *teardown.Pod) []string {
	facts := p.DeviceFacts()
	if len(facts) == 0 && cgroupRemains(p) && p.Object.HasClaims {
		return []string{"the kubelet has not finished with the pod, so its resource claims may still be prepared"}
	}
	return facts
}

func cgroupRemains(p *teardown.Pod) bool { return p.Cgroup.Path != "" }
