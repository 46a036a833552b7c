// Package survivors searches every process and mount namespace for what can outlive a pod's teardown: its processes
// outside its cgroup, and whatever can still write to its persistent volumes. The kubelet looks for neither.
package survivors

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
	"github.com/pastgrace/pastgrace/internal/text"
)

// Kernel is the node's /proc. Each method may return what it did read together with an error.
type Kernel interface {
	Census(ctx context.Context, known map[evidence.PID]bool) ([]host.Task, error)
	MountTable(context.Context, host.Task) ([]host.Mount, error)
	OpenFiles(context.Context, host.Task) ([]host.Handle, error)
	MappedFiles(context.Context, host.Task) ([]host.Handle, error)
	Launch(context.Context, host.Task) (host.Launch, error)
	Identify(context.Context, host.Task, host.Handle) (host.File, error)
	Describe(context.Context, host.Task) evidence.Thread
	Canonical(ctx context.Context, path string) (string, error)
	FileAt(ctx context.Context, path string) (host.File, error)
	ConfiguredMountPoints(context.Context) ([]string, error)
}

// Query says what to look for.
type Query struct {
	Pods        []Pod
	KubeletRoot string
	// Daemons are the kubelet and the runtime, whose mount namespace counts as the host's.
	Daemons []evidence.PID
	// Neighbour returns a pod of this node, with no name if the API server does not have it.
	Neighbour func(types.UID) evidence.Pod
}

// Pod is a pod to look for, with what other sources know of it.
type Pod struct {
	evidence.Pod
	Volumes []evidence.PersistentVolume
	// Sighted holds the mounts that its persistent volumes have had since the delete.
	Sighted []evidence.Mount
	// Sandboxes includes those that the runtime has removed since the delete.
	Sandboxes []evidence.Sandbox
	Shims     []evidence.Shim
}

// shown bounds each list of a pod's survivors.
const shown = 8

type search struct {
	Query
	kernel Kernel
	tasks  []host.Task
	mounts *mountTables
	pods   map[types.UID]*target
	// volumes is every pod's, and found by where each lies.
	volumes volumeIndex
	// identified caches what is known of device nodes, since every process has /dev/null.
	identified map[deviceNode]host.File
	failure    error
}

// target is a pod, with what has been found of it so far.
type target struct {
	Pod
	evidence.Survivors
}

// Search looks for the pods' survivors. With an error it still returns what it has found, marked as incomplete.
func Search(ctx context.Context, kernel Kernel, query Query) (map[types.UID]evidence.Survivors, error) {
	// A process can hand its files to a child and exit while the search runs, so newcomers get further rounds.
	const rounds = 3
	s := &search{
		Query: query, kernel: kernel, mounts: newMountTables(),
		pods: map[types.UID]*target{}, identified: map[deviceNode]host.File{},
	}
	for _, pod := range query.Pods {
		s.pods[pod.NodeUID()] = &target{Pod: pod, Survivors: evidence.Survivors{NoSandbox: pod.RuntimeClass != "" && len(pod.Sandboxes) == 0}}
	}
	known := map[evidence.PID]bool{}
	for round := range rounds {
		tasks, err := kernel.Census(ctx, known)
		s.note(err)
		s.readTables(ctx, tasks)
		if round == 0 {
			if len(s.mounts.ofHost) == 0 { // a search that does not even find PID 1 has not seen the node
				s.note(errors.New("the host's mount namespace was not found"))
			}
			s.traceVolumes(ctx)
		}
		s.findWriters(ctx, tasks)
		s.tasks = append(s.tasks, tasks...)
	}
	s.findEscaped(ctx)
	s.findMounts(ctx)
	return s.results(), s.failure
}

func (s *search) note(err error) { s.failure = cmp.Or(s.failure, err) }

func (s *search) results() map[types.UID]evidence.Survivors {
	results := make(map[types.UID]evidence.Survivors, len(s.pods))
	for uid, pod := range s.pods {
		if s.failure != nil {
			pod.Incomplete = text.Excerpt(s.failure.Error())
		}
		results[uid] = pod.Survivors
	}
	return results
}
