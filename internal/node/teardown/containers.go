package teardown

import (
	"slices"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
)

// RunningContainers returns the containers that were last known to run: by the runtime's
// report, or by the kubelet's where the runtime has none.
func (p *Pod) RunningContainers() []evidence.Container {
	running := p.Runtime.Running()
	nothingDisproves := !p.Saw(api.SourceCRI) && !p.CgroupGone()
	for _, reported := range p.Object.Containers {
		if !reported.Running || p.runtimeHas(reported.ID) {
			continue
		}
		// A runtime that does not know a container with processes is not the kubelet's.
		if nothingDisproves || p.populated(reported.ID) {
			running = append(running, evidence.Container{ID: reported.ID, Name: reported.Name, Running: true})
		}
	}
	return running
}

func (p *Pod) runtimeHas(id evidence.ContainerID) bool {
	return slices.ContainsFunc(p.Runtime.Containers, func(c evidence.Container) bool { return c.ID == id })
}

func (p *Pod) populated(id evidence.ContainerID) bool {
	return slices.ContainsFunc(p.Workload(), func(g evidence.Group) bool { return g.Container == id })
}

// ProvenDead reports whether the kernel shows no process for a container, whatever the runtime says of it.
func (p *Pod) ProvenDead(c evidence.Container) bool {
	if !p.Saw(api.SourceCgroups, api.SourceCRI) || p.populated(c.ID) || len(p.Escaped()) > 0 {
		return false
	}
	// Threads that belong to no container of the pod may be this one's.
	unattributed := slices.ContainsFunc(p.Workload(), func(g evidence.Group) bool { return !p.runtimeHas(g.Container) })
	inGuest := slices.ContainsFunc(p.Runtime.Sandboxes, p.MayRunInGuest)
	return !unattributed && !inGuest
}

// LiveContainers returns the running containers that are not ProvenDead.
func (p *Pod) LiveContainers() []evidence.Container {
	return values.Filter(p.RunningContainers(), func(c evidence.Container) bool { return !p.ProvenDead(c) })
}

// AwaitsTaskDelete reports whether a container or a sandbox has no process left and still counts as running.
// containerd's handleContainerExit records an exit only after it has deleted the task, which unmounts its root filesystem.
func (p *Pod) AwaitsTaskDelete(id evidence.ContainerID) bool {
	if container := values.Find(p.RunningContainers(), func(c evidence.Container) bool { return c.ID == id }); container != nil {
		return p.ProvenDead(*container)
	}
	ready := slices.ContainsFunc(p.Runtime.Sandboxes, func(s evidence.Sandbox) bool { return s.ID == id && s.Ready })
	populated := slices.ContainsFunc(p.Cgroup.Groups, func(g evidence.Group) bool { return g.Container == id })
	return p.Saw(api.SourceCgroups) && ready && !populated
}

// LastExit is when a container of the pod last exited.
func (p *Pod) LastExit() time.Time {
	var last time.Time
	for _, container := range p.Runtime.Containers {
		last = values.Latest(last, container.Finished)
	}
	for _, container := range p.Object.Containers {
		last = values.Latest(last, container.Finished)
	}
	return last
}

// ContainerName describes a container or sandbox of the pod.
func (p *Pod) ContainerName(id evidence.ContainerID) string {
	known := slices.Concat(p.Runtime.Containers, p.RunningContainers())
	if c := values.Find(known, func(c evidence.Container) bool { return c.ID == id }); c != nil {
		return "container " + c.Name
	}
	if slices.ContainsFunc(p.Runtime.Sandboxes, func(s evidence.Sandbox) bool { return s.ID == id }) {
		return "the sandbox"
	}
	return "the pod"
}
