package survivors

import (
	"cmp"
	"context"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
	"github.com/pastgrace/pastgrace/internal/values"
)

// table is the mounts that some tasks can reach. Every sandboxed service and many containers have a copy of the host's,
// so a table keeps only 12 bytes for each mount, and shares the rest with its copies.
type table struct {
	// first is the oldest of those tasks, by PID.
	first   host.Task
	entries []entry
	shapes  *shapes
	// private holds the mounts that are no copy of one of the host's.
	private []host.Mount
	// ofHost marks the table of PID 1, the kubelet or the runtime.
	ofHost bool
}

// entry has no pointer, which spares the collector a scan of every table.
type entry struct {
	// shape is an index into the shapes, and parent one into the table, or noParent.
	id, shape, parent int32
}

// shapes holds each distinct shape. That is a mount without IDs, whose Point begins at the parent's, so it is the same for
// all copies of the mount.
type shapes struct {
	all     []*host.Mount
	indexOf map[host.Mount]int32
}

func (t *table) shape(index int32) *host.Mount { return t.shapes.all[t.entries[index].shape] }

const noParent = -1

// mount returns an entry in full.
func (t *table) mount(index int) host.Mount {
	mount := *t.shape(int32(index))
	mount.ID = evidence.MountID(t.entries[index].id)
	// A table that changed while it was read could have a cycle.
	for above, left := t.entries[index].parent, len(t.entries); above != noParent && left > 0; above, left = t.entries[above].parent, left-1 {
		mount.Point = t.shape(above).Point + mount.Point
	}
	mount.Point = cmp.Or(mount.Point, "/")
	return mount
}

// matching yields the mounts whose shape passes a test, with the index of each one's parent.
func (t *table) matching(test func(shape *host.Mount) bool) iter.Seq2[host.Mount, int] {
	return func(yield func(host.Mount, int) bool) {
		for i, e := range t.entries {
			if test(t.shapes.all[e.shape]) && !yield(t.mount(i), int(e.parent)) {
				return
			}
		}
	}
}

// view is what decides which mounts a task can reach.
type view struct {
	namespace host.MountNamespace
	root      string
}

func viewOf(task host.Task) view { return view{task.Namespace, task.Root} }

// mountTables is every mount that any task can reach. A mount in use that is not among them is detached.
type mountTables struct {
	all    []*table
	byView map[view]*table
	// byDevice has one mount of each filesystem, with the shape's Point.
	byDevice map[evidence.Device]*host.Mount
	// ofHost lists the mounts of the host's tables, in the order in which they were made. init is a task of those.
	ofHost []host.Mount
	init   host.Task

	shapes shapes
	// indexOf is kept from one table to the next, for its capacity.
	indexOf map[evidence.MountID]int
	// byID holds the host's mounts, and the others that have been asked for. It is nil for a detached one.
	byID map[evidence.MountID]*host.Mount
	// attachments are the host's, and isCopy says which pairs of a shape and its parent's have one of them.
	attachments map[attachment]bool
	isCopy      map[[2]*host.Mount]bool
}

func newMountTables() *mountTables {
	return &mountTables{
		byView: map[view]*table{}, byDevice: map[evidence.Device]*host.Mount{}, shapes: shapes{indexOf: map[host.Mount]int32{}},
		indexOf: map[evidence.MountID]int{},
		byID:    map[evidence.MountID]*host.Mount{}, attachments: map[attachment]bool{}, isCopy: map[[2]*host.Mount]bool{},
	}
}

// readTables begins with the host's, by which the copies in the others are known.
func (s *search) readTables(ctx context.Context, tasks []host.Task) {
	isHost := func(task host.Task) bool { return task.PID == 1 || slices.Contains(s.Daemons, task.PID) }
	for _, task := range slices.Concat(values.Filter(tasks, isHost), tasks) {
		if s.mounts.byView[viewOf(task)] != nil {
			continue
		}
		mounts, err := s.kernel.MountTable(ctx, task)
		s.note(err)
		if len(mounts) > 0 { // otherwise the task has ended, and the next task with this view is read
			s.mounts.add(task, mounts, isHost(task))
		}
	}
}

func (t *mountTables) add(task host.Task, mounts []host.Mount, ofHost bool) {
	added := &table{first: task, entries: make([]entry, len(mounts)), shapes: &t.shapes, ofHost: ofHost}
	t.all, t.byView[viewOf(task)] = append(t.all, added), added
	clear(t.indexOf)
	for i, mount := range mounts {
		t.indexOf[mount.ID] = i
	}
	for i, mount := range mounts {
		parent, listed := t.indexOf[mount.Parent]
		if listed && parent != i && host.Within(mount.Point, mounts[parent].Point) {
			mount.Point = strings.TrimPrefix(mount.Point, strings.TrimSuffix(mounts[parent].Point, "/"))
		} else {
			parent = noParent
		}
		added.entries[i] = entry{shape: t.shapeOf(mount), id: int32(mount.ID), parent: int32(parent)}
	}
	for i, e := range added.entries {
		pair := [2]*host.Mount{t.shapes.all[e.shape]}
		if e.parent != noParent {
			pair[1] = added.shape(e.parent)
		}
		switch {
		case ofHost:
			t.attachments[attachmentOf(pair)], t.byID[mounts[i].ID] = true, &mounts[i]
		case !t.copiesHost(pair) && t.byID[mounts[i].ID] == nil: // under chroot, a task has the host's own mounts
			added.private = append(added.private, mounts[i])
		}
	}
	if ofHost && len(t.ofHost) == 0 {
		t.ofHost, t.init = mounts, task
	} else if ofHost {
		t.ofHost = slices.Concat(t.ofHost, mounts)
	}
}

func (t *mountTables) shapeOf(mount host.Mount) int32 {
	mount.ID, mount.Parent, mount.Point = 0, 0, strings.TrimSuffix(mount.Point, "/")
	index, known := t.shapes.indexOf[mount]
	if !known {
		shape := new(mount)
		index, t.shapes.all = int32(len(t.shapes.all)), append(t.shapes.all, shape)
		t.shapes.indexOf[mount], t.byDevice[mount.Device] = index, cmp.Or(t.byDevice[mount.Device], shape)
	}
	return index
}

func (t *mountTables) copiesHost(pair [2]*host.Mount) bool {
	isCopy, known := t.isCopy[pair]
	if !known {
		isCopy = t.attachments[attachmentOf(pair)]
		t.isCopy[pair] = isCopy
	}
	return isCopy
}

// find returns the mount with an ID, or nil if it is detached. It is most likely in the table of the task that uses it.
func (t *mountTables) find(task host.Task, id evidence.MountID) *host.Mount {
	mount, known := t.byID[id]
	if known {
		return mount
	}
	for _, table := range slices.Concat([]*table{t.byView[viewOf(task)]}, t.all) {
		if i := slices.IndexFunc(values.OrZero(table).entries, func(e entry) bool { return e.id == int32(id) }); i >= 0 {
			mount = new(table.mount(i))
			break
		}
	}
	t.byID[id] = mount
	return mount
}

// over returns the mount in which a task has a path, or nil.
func (t *mountTables) over(task host.Task, at string) *host.Mount {
	var candidates []host.Mount
	if table := t.byView[viewOf(task)]; table != nil {
		for mount := range table.matching(func(shape *host.Mount) bool { return strings.Contains(at, shape.Point) }) {
			candidates = append(candidates, mount)
		}
	}
	return host.MountOver(at, candidates)
}

// attachment is a filesystem's directory, and the directory on which it is mounted. The copies that the kernel makes of a
// mount for other namespaces all have the same, at whichever path they show.
type attachment struct{ what, on place }

func attachmentOf(pair [2]*host.Mount) attachment {
	shape, parent := pair[0], pair[1]
	found := attachment{what: onDevice(shape.Device, shape.Root)}
	if parent != nil {
		found.on = onDevice(parent.Device, path.Join(parent.Root, shape.Point))
	}
	return found
}
