package safety

import (
	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/values"
)

var checks = []check{
	{
		name: api.CheckProcesses, find: processes,
		needs: []evidence.Source{api.SourceCgroups, api.SourceCRI, api.SourceProcesses},
		clear: "no process of the pod is left, in its cgroup or outside it",
	},
	{
		name: api.CheckRestart, find: restart,
		needs: []evidence.Source{api.SourceAPIServer},
		clear: "the kubelet has taken up the delete, or the pod has ended",
	},
	{
		name: api.CheckWriters, find: nothing,
		needs: []evidence.Source{api.SourceProcesses},
	},
	{
		name: api.CheckPersistentMounts, find: persistentMounts,
		needs: []evidence.Source{api.SourceMounts, api.SourceKubeletRoot},
		clear: "no persistent volume is mounted or mapped for the pod",
	},
	{
		name: api.CheckGuestKernel, find: nothing,
		needs: []evidence.Source{api.SourceCRI},
	},
	{
		name: api.CheckContainers, find: containers,
		needs: []evidence.Source{api.SourceCRI},
		clear: "the runtime has no running container of the pod",
	},
	{
		name: api.CheckNetwork, find: network, doubt: networkUnseen,
		needs: []evidence.Source{api.SourceCRI, api.SourceCgroups},
		clear: "no sandbox is ready or has an IP",
	},
	{
		name: api.CheckVolumes, find: (*teardown.Pod).VolumeFacts,
		needs: []evidence.Source{api.SourceMounts, api.SourceKubeletRoot},
		clear: "no mount or volume folder is left",
	},
	{
		name: api.CheckDevices, find: devices,
		needs: []evidence.Source{api.SourceKubeletRoot, api.SourceCgroups},
		clear: "no resource claim is prepared",
	},
}

func nothing(*teardown.Pod) []string { return nil }

func processes(p *teardown.Pod) []string {
	mayRun := p.LiveContainers()
	// An empty cgroup proves a container dead only if its process has not left it.
	if !p.Saw(api.SourceProcesses) {
		mayRun = p.RunningContainers()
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

func persistentMounts(p *teardown.Pod) []string {
	var facts []string
	for _, volume := range values.Filter(p.Volumes(), teardown.Volume.Writable) {
		facts = append(facts, volume.Fact())
	}
	return facts
}

func containers(p *teardown.Pod) []string { return p.ContainerFacts(p.RunningContainers()) }

// CRI-O does not show whether a sandbox's network is down. The terminal phase and the cgroup's removal both come after that.
func network(p *teardown.Pod) []string {
	facts := p.SandboxFacts()
	if len(facts) == 0 && cgroupRemains(p) && !p.Object.Terminal() {
		return []string{"the kubelet has not finished stopping the pod, so its network may be left"}
	}
	return facts
}

func networkUnseen(p *teardown.Pod) []string {
	if !p.NetworkUnseen() {
		return nil
	}
	return []string{"the runtime did not say whether a stopped sandbox still has its IP"}
}

// The checkpoints of some releases do not list claims, but the cgroup goes only after they are released.
func devices(p *teardown.Pod) []string {
	facts := p.DeviceFacts()
	if len(facts) == 0 && cgroupRemains(p) && p.Object.HasClaims {
		return []string{"the kubelet has not finished with the pod, so its resource claims may still be prepared"}
	}
	return facts
}

func cgroupRemains(p *teardown.Pod) bool { return p.Cgroup.Path != "" }
