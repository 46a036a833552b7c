// Package survivors finds what can outlive a pod's teardown: its processes outside its cgroup, and whatever can still
// write to its persistent volumes. The kubelet looks for neither.
//
// Where a volume is a filesystem of its own, the kernel's list of live superblocks proves whether it can still write:
// see filesystems.go. A search of every process and mount namespace names the writer, and covers the other volumes.
package survivors

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
)

// Kernel is the node's /proc and /sys. Each method may return what it did read together with an error.
type Kernel interface {
	Census(ctx context.Context, known map[evidence.PID]bool) ([]host.Task, error)
	MountTable(context.Context, host.Task) ([]host.Mount, error)
	OpenFiles(context.Context, host.Task) ([]host.Handle, error)
	MappedFiles(context.Context, host.Task) ([]host.Handle, error)
	Launch(context.Context, host.Task) (host.Launch, error)
	Arguments(context.Context, host.Task) ([]string, error)
	Identify(context.Context, host.Task, host.Handle) (host.File, error)
	IsDirectory(context.Context, host.Task, host.Handle) (bool, error)
	Describe(context.Context, host.Task) evidence.Thread

	Canonical(ctx context.Context, path string) (string, error)
	FileAt(ctx context.Context, task host.Task, path string) (host.File, error)
	ConfiguredMountPoints(context.Context) ([]string, error)
	StagedHandle(ctx context.Context, folder string) (string, error)

	Superblocks(context.Context) (host.Superblocks, error)
	BlockedUnmounts(context.Context) ([]host.BlockedUnmount, error)
	BlockDevice(evidence.Device) (host.BlockDevice, error)
	DeviceNames(context.Context) (map[evidence.Device][]string, error)
	KernelUsers() ([]host.KernelUser, error)
}

// Query says what to look for.
type Query struct {
	Pods        []Pod
	KubeletRoot string
	// Daemons are the kubelet and the runtime, whose mount namespace counts as the host's.
	Daemons []evidence.PID
	// Neighbour returns a pod of this node, with no name if the API server does not have it.
	Neighbour func(types.UID) evidence.Pod
	// SectorsWritten holds the block devices' counters at the previous sample, if there was one.
	SectorsWritten map[evidence.Device]uint64
}

// Pod is a pod to look for, with what other sources know of it.
type Pod struct {
	evidence.Pod
	Volumes []evidence.PersistentVolume
	// SeenMounts holds the mounts and raw devices that its persistent volumes have had since the delete.
	SeenMounts []evidence.Mount
	// Sandboxes includes those that the runtime has removed since the delete.
	Sandboxes []evidence.Sandbox
	Shims     []evidence.Shim
}

// maxListed bounds each list of a pod's survivors.
const maxListed = 8

type search struct {
	Query
	kernel Kernel
	tasks  []host.Task
	mounts *mountTables
	pods   map[types.UID]*target
	// volumes indexes all the pods' volumes by location.
	volumes volumeIndex
	// orphans are the live superblocks that are in no mount table.
	orphans []host.Superblock
	// identified caches what is known of device nodes, since every process has /dev/null.
	identified map[deviceNode]host.File
	// fuseDaemons have /dev/fuse open.
	fuseDaemons []host.Task
	// loopUsers has a task that writes to each loop device, by the device's path.
	loopUsers map[string]host.Task
	reached   map[*table]map[*volume]bool
	// failure is the first failed read that concerns a pod, or that shows a lack of rights.
	failure error
}

// target is a pod, with what has been found of it so far.
type target struct {
	Pod
	evidence.Survivors
}

// Search looks for the pods' survivors. With an error it still returns what it has found, and marks the pods that the
// error concerns as incomplete.
func Search(ctx context.Context, kernel Kernel, query Query) (map[types.UID]evidence.Survivors, error) {
	// A process can hand its files to a child and exit while the search runs, so newcomers get further rounds.
	const rounds = 3
	s := &search{
		Query: query, kernel: kernel, mounts: newMountTables(),
		pods: map[types.UID]*target{}, identified: map[deviceNode]host.File{}, reached: map[*table]map[*volume]bool{},
		loopUsers: map[string]host.Task{},
	}
	for _, pod := range query.Pods {
		s.pods[pod.NodeUID()] = &target{Pod: pod, Survivors: evidence.Survivors{
			NoSandbox: pod.RuntimeClass != "" && len(pod.Sandboxes) == 0, SuperblocksRead: true,
		}}
	}
	before, superblocksErr := kernel.Superblocks(ctx)
	// Reading descriptors is the slow part, and must leave time for the pods that have no volume.
	requiredCtx, cancel := withShareOfDeadline(ctx, 0.8)
	defer cancel()
	var optional []host.Task
	known := map[evidence.PID]bool{}
	for round := range rounds {
		tasks, err := kernel.Census(ctx, known)
		s.note(err)
		s.readTables(ctx, tasks)
		s.tasks = append(s.tasks, tasks...)
		if round == 0 {
			if len(s.mounts.ofHost) == 0 { // a search that does not even find PID 1 has not seen the node
				s.note(errors.New("the host's mount namespace was not found"))
			}
			s.traceVolumes(ctx)
			s.noteForVolumes(cmp.Or(superblocksErr, s.findOrphans(ctx, before)))
			s.markReleased()
		}
		var required []host.Task
		for _, task := range tasks {
			if slices.ContainsFunc(s.volumes.writable, func(v *volume) bool { return s.couldWrite(task, v) }) {
				required = append(required, task)
			} else {
				optional = append(optional, task)
			}
		}
		s.findWriters(requiredCtx, required)
	}
	s.findEscaped(ctx)
	s.note(ctx.Err())
	// The other tasks cannot open a volume themselves, but may have been sent a descriptor.
	optionalCtx, cancel := withShareOfDeadline(ctx, 0.5)
	defer cancel()
	s.findWriters(optionalCtx, optional)
	s.findMounts(ctx)
	s.findKernelWriters(ctx)
	s.noteForVolumes(ctx.Err())
	s.findFilesystems(ctx)

	results := make(map[types.UID]evidence.Survivors, len(s.pods))
	for uid, pod := range s.pods {
		results[uid] = pod.Survivors
	}
	return results, s.failure
}

// withShareOfDeadline returns a context that ends after a share of the time that its parent has left.
func withShareOfDeadline(ctx context.Context, share float64) (context.Context, context.CancelFunc) {
	deadline, set := ctx.Deadline()
	if !set {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, time.Duration(share*float64(time.Until(deadline))))
}
