package host

import (
	"context"
	"sync"

	"github.com/pastgrace/pastgrace/evidence"
)

// A snapshot is what one pass has read of the node's processes. Each part is read when a reader first asks for it, and
// all later readers share it, so they must not change what they get.
type snapshot struct {
	table       memo[struct{}, []task]
	files       memo[evidence.PID, descriptorTable]
	maps        memo[evidence.PID, []Handle]
	arguments   memo[evidence.PID, []string]
	memoryLock  memo[evidence.PID, struct{}]
	mountPoints memo[struct{}, map[string]lookupCost]
}

// DropSnapshot discards what has been read of the processes. Call it before a pass, and after one to free the memory.
func (h *Host) DropSnapshot() { h.snapshot.Store(&snapshot{}) }

// memo keeps the result of one read for each key. A caller that arrives during the read waits for it.
type memo[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*memoEntry[V]
}

type memoEntry[V any] struct {
	done  chan struct{}
	value V
	err   error
}

func (m *memo[K, V]) get(ctx context.Context, key K, read func() (V, error)) (V, error) {
	m.mu.Lock()
	entry, started := m.entries[key]
	if !started {
		if m.entries == nil {
			m.entries = map[K]*memoEntry[V]{}
		}
		entry = &memoEntry[V]{done: make(chan struct{})}
		m.entries[key] = entry
	}
	m.mu.Unlock()
	if started {
		select {
		case <-entry.done:
			return entry.value, entry.err
		case <-ctx.Done():
			var nothing V
			return nothing, ctx.Err()
		}
	}
	entry.value, entry.err = read()
	if ctx.Err() != nil { // the next reader has a deadline of its own
		m.mu.Lock()
		delete(m.entries, key)
		m.mu.Unlock()
	}
	close(entry.done)
	return entry.value, entry.err
}

// processes returns the process table of this pass.
func (h *Host) processes(ctx context.Context) ([]task, error) {
	return h.snapshot.Load().table.get(ctx, struct{}{}, func() ([]task, error) { return h.readProcesses(ctx, nil) })
}

// readProcesses reads the processes that are not in known. With an error it still returns what it could read.
func (h *Host) readProcesses(ctx context.Context, known map[evidence.PID]bool) (table []task, failure error) {
	pids, err := h.processIDs()
	if err != nil {
		return nil, err
	}
	for _, pid := range pids {
		if ctx.Err() != nil {
			return table, ctx.Err()
		}
		if known[pid] {
			continue
		}
		if process, err := h.readTask(pid); err == nil {
			table = append(table, process)
		} else if failure == nil {
			failure = unlessGone(err)
		}
	}
	return table, failure
}
