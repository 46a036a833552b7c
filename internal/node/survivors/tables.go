package survivors

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
)

// table is the mounts that some tasks can reach.
type table struct {
	// first is the oldest of those tasks, as far as PIDs tell.
	first  host.Task
	mounts []host.Mount
	// ofHost marks the table of PID 1, the kubelet or the runtime.
	ofHost bool
}

// view is what decides which mounts a task can reach.
type view struct {
	namespace host.MountNamespace
	root      string
}

func viewOf(task host.Task) view { return view{task.Namespace, task.Root} }

// mountTables is every mount that any task can reach. A mount in use that is not among them is detached.
type mountTables struct {
	all      []*table
	byView   map[view]*table
	byID     map[evidence.MountID]*host.Mount
	byDevice map[evidence.Device]*host.Mount
	// ofHost lists the mounts of the host's tables, in the order in which they were made.
	ofHost []host.Mount
}

func newMountTables() *mountTables {
	return &mountTables{byView: map[view]*table{}, byID: map[evidence.MountID]*host.Mount{}, byDevice: map[evidence.Device]*host.Mount{}}
}

func (s *search) readTables(ctx context.Context, tasks []host.Task) {
	for _, task := range tasks {
		found := s.mounts.byView[viewOf(task)]
		if found == nil {
			mounts, err := s.kernel.MountTable(ctx, task)
			s.note(err)
			if len(mounts) == 0 {
				continue // the task has ended, and the next with this view will tell
			}
			found = s.mounts.add(task, mounts)
		}
		if !found.ofHost && (task.PID == 1 || slices.Contains(s.Daemons, task.PID)) {
			found.ofHost, s.mounts.ofHost = true, append(s.mounts.ofHost, found.mounts...)
		}
	}
}

func (t *mountTables) add(task host.Task, mounts []host.Mount) *table {
	added := &table{first: task, mounts: mounts}
	t.all, t.byView[viewOf(task)] = append(t.all, added), added
	for i := range mounts {
		mount := &mounts[i]
		t.byID[mount.ID] = mount
		t.byDevice[mount.Device] = cmp.Or(t.byDevice[mount.Device], mount)
	}
	return added
}

// attachment is a filesystem's folder, and the folder on which it is mounted. The copies that the kernel makes of a
// mount for other namespaces all have the same, at whichever path they show.
type attachment struct{ what, on place }

func (t *mountTables) attachmentOf(mount host.Mount) attachment {
	found := attachment{what: onDevice(mount.Device, mount.Root)}
	if parent := t.byID[mount.Parent]; parent != nil {
		found.on = onDevice(parent.Device, path.Join(parent.Root, below(mount.Point, parent.Point)))
	}
	return found
}
