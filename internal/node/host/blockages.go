package host

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
)

// BlockageQuery says which threads and volumes matter.
type BlockageQuery struct {
	// Threads are in the pods' cgroups.
	Threads []evidence.PID
	// Processes are the daemons and their helpers. All their threads count, and those of the programs that they run.
	Processes []evidence.PID
	// Mounts holds the mounts that the pods have, or were seen to have.
	Mounts map[types.UID][]evidence.Mount
	// Filesystems are further ones to describe, such as a superblock that has outlived its mounts.
	Filesystems []Mount
	// Drivers also examines every process that may unmount. With CSI, the thread that hangs is in the driver's pod.
	Drivers bool
	// FullPools lists the thin pools that are out of data space. It is called only if a thread may be waiting for one.
	FullPools func() []evidence.Device
}

const (
	blockagesShown = 32
	// driverThreadsRead bounds the work beside a dead server, on which any number of the host's processes may hang.
	driverThreadsRead = 256
)

type blockageSearch struct {
	*Host
	evidence.Blockages
	query   BlockageQuery
	storage *storageReader
	// volumes holds the filesystems of the pods' persistent volumes.
	volumes  []Mount
	examined sets.Set[evidence.PID]
	// blocked holds threads of the pods and the daemons. Those in drivers count only if they wait for one of the volumes.
	blocked, drivers []evidence.Wait
	lockWaiters      []evidence.Wait
}

// Blockages finds the tracers, the locks and the storage that block threads. With an error it still returns what it has found.
func (h *Host) Blockages(ctx context.Context, query BlockageQuery) (*evidence.Blockages, error) {
	table, err := h.processes(ctx)
	if err != nil {
		return nil, err
	}
	s := blockageSearch{Host: h, query: query, volumes: slices.Clone(query.Filesystems), examined: sets.New[evidence.PID](), storage: &storageReader{
		Host: h, table: table, described: map[evidence.Device]evidence.Storage{}, tables: map[string][]Mount{},
	}}
	for _, uid := range slices.Sorted(maps.Keys(query.Mounts)) {
		for _, mount := range query.Mounts[uid] {
			if mount.IsPersistentRoot() || mount.Type == evidence.RawBlock || storageKindOf(mount.Type) != localStorage {
				s.volumes = append(s.volumes, Mount{MountOrigin: mount.MountOrigin, Type: mount.Type})
			}
		}
	}
	s.findThreads(ctx, table)
	s.Locks = s.findLocks(ctx)
	s.watch(ctx)
	s.Locks = values.Filter(s.Locks, s.stillHeld)
	s.addWaits(ctx)
	s.Storage = map[evidence.Device]evidence.Storage{}
	for _, mount := range s.volumes {
		s.Storage[mount.Device] = s.storage.describe(ctx, mount)
	}
	return &s.Blockages, s.storage.failure
}

func (s *blockageSearch) findThreads(ctx context.Context, table []task) {
	for _, tid := range s.query.Threads {
		s.addThread(ctx, tid, 0)
	}
	for pid, owner := range withDescendants(table, s.query.Processes) {
		for _, tid := range s.threadsOf(pid) {
			s.addThread(ctx, tid, owner)
		}
	}
	for _, process := range table {
		if !s.query.Drivers || ctx.Err() != nil || process.inKernel() || !process.sysAdmin {
			continue
		}
		for _, tid := range s.threadsOf(process.PID) {
			if s.examined.Has(tid) || len(s.drivers) == driverThreadsRead {
				continue
			}
			if thread, err := s.readTask(tid); err == nil && (thread.State == evidence.StateBlocked || s.awaitsFUSE(tid)) {
				s.drivers = append(s.drivers, evidence.Wait{Thread: thread.Thread, For: process.PID})
			}
		}
	}
}

func (s *blockageSearch) threadsOf(pid evidence.PID) []evidence.PID {
	tids, err := s.pids("proc", pid.String(), "task")
	s.storage.note(err)
	return tids
}

// withDescendants yields each of the processes and what it runs on the host, with the nearest of the processes above it.
// A container's first process counts as its shim's while it is a zombie, as it is then in no cgroup's list.
func withDescendants(table []task, processes []evidence.PID) iter.Seq2[evidence.PID, evidence.PID] {
	const deepest = 4
	parents, asked := map[evidence.PID]evidence.PID{}, sets.New(processes...)
	for _, process := range table {
		parents[process.PID] = process.parent
	}
	return func(yield func(pid, owner evidence.PID) bool) {
		for _, process := range table {
			if process.nested && !process.zombie() && !asked.Has(process.PID) {
				continue
			}
			for above, depth := process.PID, 0; above > 1 && depth < deepest; above, depth = parents[above], depth+1 {
				if asked.Has(above) {
					if !yield(process.PID, above) {
						return
					}
					break
				}
			}
		}
	}
}

func (s *blockageSearch) addThread(ctx context.Context, tid, owner evidence.PID) {
	thread, err := s.readTask(tid)
	if s.storage.note(err); err != nil {
		return
	}
	s.examined.Insert(tid)
	owner = cmp.Or(owner, thread.PID)
	heldByTracer := thread.tracer != 0 && (thread.State == evidence.StateTraced || thread.zombie())
	sameProcess := func(t evidence.Trace) bool { return t.PID == thread.PID }
	if heldByTracer && len(s.Traces) < blockagesShown && !slices.ContainsFunc(s.Traces, sameProcess) {
		tracer, err := s.readTask(thread.tracer)
		if s.storage.note(err); err == nil {
			s.Traces = append(s.Traces, evidence.Trace{Thread: thread.Thread, For: owner, Tracer: s.withOwner(ctx, tracer.Thread)})
		}
	}
	wchan, _ := s.attribute("proc", tid.String(), "wchan")
	switch wait := (evidence.Wait{Thread: thread.Thread, For: owner}); {
	case (thread.State == evidence.StateBlocked || wchan == fuseWait) && len(s.blocked) < blockagesShown:
		s.blocked = append(s.blocked, wait)
	case lockWait.MatchString(wchan) && len(s.lockWaiters) < blockagesShown:
		s.lockWaiters = append(s.lockWaiters, wait)
	}
}

// A thread waits for a FUSE daemon in an ordinary sleep until it gets a signal.
const fuseWait = "request_wait_answer"

func (h *Host) awaitsFUSE(tid evidence.PID) bool {
	wchan, _ := h.attribute("proc", tid.String(), "wchan")
	return wchan == fuseWait
}

// watch lets time pass, to drop the threads that only waited for a moment and to see which storage responds.
func (s *blockageSearch) watch(ctx context.Context) {
	const (
		// A thread that does not run for this long waits for more than a healthy disk or server.
		threadsWatched = 250 * time.Millisecond
		// Storage that is only busy completes some request within this.
		storageWatched = time.Second
	)
	someWait := len(s.blocked)+len(s.drivers)+len(s.Locks) > 0
	if !someWait && len(s.volumes) == 0 {
		return
	}
	began, before := time.Now(), s.storage.readActivity()
	s.storage.activity = before.since(before)
	if someWait {
		time.Sleep(threadsWatched)
	}
	asleep := func(w evidence.Wait) bool {
		now, err := s.readTask(w.TID)
		return err == nil && now.Switches == w.Switches
	}
	s.blocked, s.drivers = values.Filter(s.blocked, asleep), values.Filter(s.drivers, asleep)
	s.storage.probe(ctx, values.Filter(s.volumes, func(m Mount) bool { return storageKindOf(m.Type).remote() }))
	if len(s.blocked)+len(s.drivers) > 0 {
		if s.query.FullPools != nil {
			s.storage.fullPools = sync.OnceValue(s.query.FullPools)
		}
	} else if !slices.ContainsFunc(s.volumes, func(m Mount) bool { return s.storage.describe(ctx, m).Troubled() }) {
		return
	}
	time.Sleep(storageWatched - time.Since(began))
	clear(s.storage.described)
	s.storage.activity = s.storage.readActivity().since(before)
}

func (s *blockageSearch) addWaits(ctx context.Context) {
	for i, wait := range slices.Concat(s.blocked, s.drivers) {
		if len(s.Waits) == 2*blockagesShown || ctx.Err() != nil {
			return
		}
		wait.Thread = s.withOwner(ctx, wait.Thread)
		call, known := s.storage.callOf(ctx, wait.Thread), false
		if call.unmounts {
			wait.Storage, wait.Unmounts = s.unmountedBy(ctx, call)
			known = wait.Storage.Device != ""
		} else {
			wait.Storage, known = s.storage.awaitedBy(ctx, call)
		}
		forVolume := slices.ContainsFunc(s.volumes, func(m Mount) bool { return m.Device == wait.Storage.Device })
		if wait.Unmounts.Pod != "" || (known && (i < len(s.blocked) || forVolume)) {
			s.Waits = append(s.Waits, wait)
		}
	}
}
