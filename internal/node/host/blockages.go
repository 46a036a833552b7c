package host

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pastgrace/pastgrace/evidence"
)

// BlockageQuery says which threads and volumes matter.
type BlockageQuery struct {
	// Threads are in the pods' cgroups.
	Threads []evidence.PID
	// Processes are the daemons and their helpers. All their threads count, and those of the programs that they run.
	Processes []evidence.PID
	Mounts    []evidence.Mount
}

const blockagesShown = 32

type blockageSearch struct {
	*Host
	evidence.Blockages
	storage *storageReader
}

// Blockages finds the tracers and the filesystems that hold threads up. With an error it still returns what it has found.
func (h *Host) Blockages(ctx context.Context, query BlockageQuery) (*evidence.Blockages, error) {
	// A thread that does not run for this long waits for more than a healthy disk or server.
	const watched = 250 * time.Millisecond
	table, err := h.processes(ctx)
	if err != nil {
		return nil, err
	}
	s := blockageSearch{Host: h, storage: &storageReader{Host: h, table: table, described: map[evidence.Device]evidence.Storage{}}}
	for _, tid := range query.Threads {
		s.addThread(ctx, tid, 0)
	}
	for pid, owner := range withDescendants(table, query.Processes) {
		tids, err := h.pids("proc", pid.String(), "task")
		s.storage.note(err)
		for _, tid := range tids {
			s.addThread(ctx, tid, owner)
		}
	}
	s.Storage = map[evidence.Device]evidence.Storage{}
	for _, mount := range query.Mounts {
		if kind := storageKindOf(mount.Type); kind != localStorage {
			s.Storage[mount.Device] = s.storage.describe(ctx, Mount{MountOrigin: mount.MountOrigin, Type: mount.Type})
		}
	}
	if len(s.Waits) > 0 {
		time.Sleep(watched)
	}
	s.Waits = slices.DeleteFunc(s.Waits, func(w evidence.Wait) bool {
		now, err := h.readTask(w.TID)
		return err != nil || now.Switches != w.Switches
	})
	return &s.Blockages, s.storage.failure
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
	owner = cmp.Or(owner, thread.PID)
	heldByTracer := thread.tracer != 0 && (thread.State == evidence.StateTraced || thread.zombie())
	sameProcess := func(t evidence.Trace) bool { return t.PID == thread.PID }
	if heldByTracer && len(s.Traces) < blockagesShown && !slices.ContainsFunc(s.Traces, sameProcess) {
		tracer, err := s.readTask(thread.tracer)
		if s.storage.note(err); err == nil {
			s.Traces = append(s.Traces, evidence.Trace{Thread: thread.Thread, For: owner, Tracer: s.withOwner(ctx, tracer.Thread)})
		}
	}
	if len(s.Waits) == blockagesShown || (thread.State != evidence.StateBlocked && !s.awaitsFUSE(tid)) {
		return
	}
	waiting := s.detailed(ctx, thread.Thread)
	if storage, known := s.storage.awaitedBy(ctx, waiting); known {
		s.Waits = append(s.Waits, evidence.Wait{Thread: waiting, For: owner, Storage: storage})
	}
}

// A thread waits for a FUSE daemon in an ordinary sleep until it gets a signal.
func (h *Host) awaitsFUSE(tid evidence.PID) bool {
	wchan, _ := h.attribute("proc", tid.String(), "wchan")
	return wchan == "request_wait_answer"
}
