package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pastgrace/pastgrace/evidence"
)

// descriptorTable is what a task has open.
type descriptorTable struct {
	// handles holds its working directory, root directory, executable and open files. Of a task with very many files, it
	// holds one for each directory and kind of access.
	handles []Handle
	// sockets holds the inode numbers of its sockets.
	sockets []uint64
	// count is the number of its descriptors.
	count int
	// more is set on a batch that is not the last.
	more bool
}

const (
	// allKept is how many of a task's files are listed one by one.
	allKept = 256
	// batchTimeout is longer than readTimeout. A walk calls no filesystem, so it is far more often slow than blocked: it
	// takes most of a scan's time, and the kernel must find memory for a dentry and an inode for each descriptor.
	batchTimeout = 5 * readTimeout
	// batchTime ends a batch long before its timeout, so that a large table on a starved node is not taken for a blocked one.
	// The clock is checked after each chunk of descriptors.
	batchTime = batchTimeout / 50
	chunk     = 128
)

// descriptors walks a task's descriptors, once in a pass. With an error it still returns what it could read.
func (h *Host) descriptors(ctx context.Context, task Task) (descriptorTable, error) {
	return h.snapshot.Load().files.get(ctx, task.TID, func() (table descriptorTable, failure error) {
		for walk := (&descriptorWalk{task: task}); ; {
			batch, err := guardedFor(ctx, h.handles, batchTimeout, task.readKey("open files"), walk.next)
			if failure = cmp.Or(failure, h.unlessEnded(task, err)); batch == nil {
				return table, failure // an abandoned read still uses walk, whose directory is closed when it is collected
			}
			table.handles, table.sockets = append(table.handles, batch.handles...), append(table.sockets, batch.sockets...)
			if table.count += batch.count; !batch.more {
				return table, failure
			}
		}
	})
}

func openFolders(task Task) (handles []Handle, failure error) {
	for _, held := range []struct {
		through evidence.Hold
		link    string
	}{{evidence.HoldWorkingDirectory, "cwd"}, {evidence.HoldRootDirectory, "root"}, {evidence.HoldExecutable, "exe"}} {
		target, err := os.Readlink(task.file(held.link))
		handle := newHandle(held.through, target)
		handle.link = held.link
		if err == nil && held.through != evidence.HoldExecutable {
			handle.Writes = true
			handle.Mount, err = mountBehind(task.file(held.link))
		}
		if err == nil {
			handles = append(handles, handle)
		}
		failure = cmp.Or(failure, unlessGone(err))
	}
	return handles, failure
}

// descriptorWalk is the state of one walk over a task's descriptors.
type descriptorWalk struct {
	task Task
	// directory is /proc/TID/fd, which is open until the last batch.
	directory *os.File
	kept      int
	// written and readOnly hold the directories in which a file has been listed since allKept was reached.
	written, readOnly map[string]bool
}

// next reads one batch. The first also has the task's directories.
func (w *descriptorWalk) next() (found *descriptorTable, failure error) {
	found = &descriptorTable{}
	began := time.Now()
	if w.directory == nil {
		found.handles, failure = openFolders(w.task)
		var err error
		if w.directory, err = open(w.task.file("fd")); err != nil {
			return found, cmp.Or(unlessGone(err), failure)
		}
	}
	for {
		failure = cmp.Or(failure, w.readChunk(found))
		if !found.more || time.Since(began) > batchTime {
			return found, failure
		}
	}
}

func (w *descriptorWalk) readChunk(found *descriptorTable) (failure error) {
	numbers, err := w.directory.Readdirnames(chunk)
	if !errors.Is(err, io.EOF) {
		failure = unlessGone(err)
	}
	found.count += len(numbers)
	if found.more = len(numbers) == chunk; !found.more {
		defer w.directory.Close()
	}
	directory := int(w.directory.Fd())
	var buffer [unix.PathMax]byte
	for _, number := range numbers {
		size, err := unix.Readlinkat(directory, number, buffer[:])
		if err != nil {
			failure = cmp.Or(failure, unlessGone(pathError("readlink", w.task.file("fd/"+number), err)))
			continue
		}
		target := string(buffer[:size])
		if inode, isSocket := strings.CutPrefix(target, "socket:["); isSocket {
			socket, _ := strconv.ParseUint(strings.TrimSuffix(inode, "]"), 10, 64)
			found.sockets = append(found.sockets, socket)
		} else if strings.HasPrefix(target, "/") { // pipes and the like have no path
			found.handles, err = w.add(found.handles, number, newHandle(evidence.HoldOpenFile, target))
			failure = cmp.Or(failure, unlessGone(err))
		}
	}
	runtime.KeepAlive(w.directory)
	return failure
}

func (w *descriptorWalk) add(handles []Handle, number string, handle Handle) ([]Handle, error) {
	// Each device node leads somewhere else, and so does each detached mount, whose files all seem to be near the root.
	folder := path.Dir(handle.Path)
	oneForAll := w.kept >= allKept && !Within(folder, "/dev") && folder != "/"
	if oneForAll && w.written[folder] {
		return handles, nil
	}
	info, err := readDescriptor(w.task.file("fdinfo/" + number))
	if err != nil {
		return handles, err
	}
	handle.Mount, handle.Writes, handle.link = info.mount, info.writes, "fd/"+number
	if w.written == nil && oneForAll {
		w.written, w.readOnly = map[string]bool{}, map[string]bool{}
	}
	switch {
	case !oneForAll:
	case handle.Writes:
		w.written[folder] = true
	case !w.readOnly[folder]:
		w.readOnly[folder] = true
	default: // a directory is opened for reading, and files can be created through it
		if isDirectory, err := leadsToDirectory(w.task.file(handle.link)); !isDirectory {
			return handles, err
		}
	}
	w.kept++
	return append(handles, handle), nil
}

type descriptor struct {
	mount  evidence.MountID
	writes bool
}

func readDescriptor(fdinfo string) (descriptor, error) {
	content, err := readKernelFile(fdinfo)
	if err != nil {
		return descriptor{}, err
	}
	var position int64
	var flags, mount int
	if _, err := fmt.Sscanf(content, "pos: %d\nflags: %o\nmnt_id: %d", &position, &flags, &mount); err != nil {
		return descriptor{}, fmt.Errorf("%s: %w", fdinfo, err)
	}
	return descriptor{evidence.MountID(mount), flags&(os.O_WRONLY|os.O_RDWR) != 0}, nil
}
