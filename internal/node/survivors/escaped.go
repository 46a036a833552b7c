package survivors

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// containerFile matches the files of a pod's directory that the kubelet binds into each of its containers: the hosts file
// and the termination log. The mounts outlast the files.
var containerFile = regexp.MustCompile(`/([^/]+)/(?:etc-hosts|containers/[^/]+/[^/]+)(?://deleted)?$`)

// hostKernelShims name a sandbox in their arguments, and run its containers as plain processes.
var hostKernelShims = sets.New("containerd-shim-runc-v2", "containerd-shim-runc-v1", "containerd-shim", "conmon", "conmonrs")

// tie says whose a process is, and how that is known.
type tie struct {
	pod *target
	by  evidence.Tie
}

// findEscaped finds the pods' processes outside their cgroups. A privileged process can leave its cgroup, and nsenter
// joins a container's namespaces without joining that.
func (s *search) findEscaped(ctx context.Context) {
	ties := map[evidence.PID]tie{}
	s.tieByLaunch(ctx, ties)
	s.tieToShims(ties)
	s.tieByNamespace(ties)
	s.tieDescendants(ties)
	for _, task := range s.tasks {
		if found, tied := ties[task.PID]; tied && task.PodUID != found.pod.NodeUID() && len(found.pod.Escaped) < maxListed {
			found.pod.Escaped = append(found.pod.Escaped, evidence.Escapee{Thread: s.kernel.Describe(ctx, task), Tie: found.by})
			delete(ties, task.PID) // once for all its threads
		}
	}
}

// tieByNamespace takes only a file that is mounted in the namespace's own root or /dev. A container that binds its root
// into the host, as NVIDIA's driver does, spreads copies of those mounts into every namespace, further down.
func (s *search) tieByNamespace(ties map[evidence.PID]tie) {
	mayBeContainerFile := func(shape *host.Mount) bool {
		return strings.Contains(shape.Root, "/etc-hosts") || strings.Contains(shape.Root, "/containers/")
	}
	owners := map[host.MountNamespace]*target{}
	for _, table := range values.Filter(s.mounts.all, func(t *table) bool { return !t.ofHost }) {
		for mount, parent := range table.matching(mayBeContainerFile) {
			pod := s.pods[types.UID(text.Submatch(containerFile, mount.Root))]
			if pod != nil && (parent == noParent || slices.Contains([]string{"/", "/dev"}, table.mount(parent).Point)) {
				owners[table.first.Namespace] = pod
			}
		}
	}
	for _, task := range s.tasks {
		if pod := owners[task.Namespace]; pod != nil {
			ties[task.PID] = tie{pod, evidence.TieMountNamespace}
		}
	}
}

// tieToShims classifies a shim's child by its cgroup and namespace, not its name. A call to the OCI runtime stays in the shim's
// cgroup and mount namespace, and the shim adopts the orphans of its containers.
func (s *search) tieToShims(ties map[evidence.PID]tie) {
	owners, shims := map[evidence.PID]*target{}, map[evidence.PID]host.Task{}
	for _, pod := range s.pods {
		for _, shim := range pod.Shims {
			owners[shim.PID] = pod
		}
	}
	for _, task := range values.Filter(s.tasks, func(t host.Task) bool { return owners[t.PID] != nil }) {
		shims[task.PID] = task
	}
	for _, task := range s.tasks {
		if shim, is := shims[task.Parent]; is && (task.Namespace != shim.Namespace || task.Cgroups != shim.Cgroups) {
			ties[task.PID] = tie{owners[shim.PID], evidence.TieParent}
		}
	}
}

// tieDescendants adds the children of the processes that are known, and of those in the pods' cgroups.
func (s *search) tieDescendants(ties map[evidence.PID]tie) {
	children := map[evidence.PID][]evidence.PID{}
	for _, task := range s.tasks {
		children[task.Parent] = append(children[task.Parent], task.PID)
		// conmon is in the pod's cgroup, and its calls to the OCI runtime are no part of the pod.
		if pod := s.pods[task.PodUID]; pod != nil && !pod.hasShim(task.PID) && ties[task.PID].pod == nil {
			ties[task.PID] = tie{pod, evidence.TieParent}
		}
	}
	for queue := slices.Sorted(maps.Keys(ties)); len(queue) > 0; queue = queue[1:] {
		for _, child := range children[queue[0]] {
			if ties[child].pod == nil {
				ties[child], queue = tie{ties[queue[0]].pod, evidence.TieParent}, append(queue, child)
			}
		}
	}
}

func (t *target) hasShim(pid evidence.PID) bool {
	return slices.ContainsFunc(t.Shims, func(shim evidence.Shim) bool { return shim.PID == pid })
}

// tieByLaunch finds what has left every namespace and lost its parent, but still has a container's environment. It
// also finds the processes that name a sandbox.
func (s *search) tieByLaunch(ctx context.Context, ties map[evidence.PID]tie) {
	byHostname, bySandbox := map[string][]*target{}, map[evidence.ContainerID]*target{}
	for _, pod := range s.pods {
		if pod.Hostname != "" {
			byHostname[pod.Hostname] = append(byHostname[pod.Hostname], pod)
		}
		for _, sandbox := range pod.Sandboxes {
			bySandbox[sandbox.ID] = pod
		}
	}
	onHostKernel := sets.New[*target]()
	for _, task := range s.tasks {
		if task.PodUID != "" && s.pods[task.PodUID] == nil {
			continue
		}
		launch, err := s.kernel.Launch(ctx, task)
		s.noteLaunchOf(ctx, task, err)
		if sameHostname := byHostname[launch.PodHostname]; task.PodUID == "" && len(sameHostname) > 0 {
			// An earlier pod of a StatefulSet had the same name.
			started := s.kernel.Describe(ctx, task).Started
			if pod := values.Find(sameHostname, func(t *target) bool { return mayBeYounger(started, t) }); pod != nil {
				ties[task.PID] = tie{*pod, evidence.TieEnvironment}
			}
		}
		for _, id := range launch.Containers {
			if pod := bySandbox[id]; pod != nil && hostKernelShims.Has(launch.Program) {
				onHostKernel.Insert(pod)
			} else if pod != nil && len(pod.Machine) < maxListed && task.In(pod.Machine) == nil {
				pod.Machine = append(pod.Machine, s.kernel.Describe(ctx, task))
			}
		}
	}
	// CRI-O also runs gVisor under conmon, but only by a handler of that name.
	for pod := range onHostKernel {
		if !slices.ContainsFunc(pod.Sandboxes, hasHandler) && pod.RuntimeClass == "" {
			pod.Machine = nil
		}
	}
}

func hasHandler(sandbox evidence.Sandbox) bool { return sandbox.Handler != "" }

func mayBeYounger(started time.Time, pod *target) bool {
	return started.IsZero() || started.After(pod.Created)
}
