package host

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/pastgrace/pastgrace/evidence"
)

// Handle is a file or directory that a task keeps in use.
type Handle struct {
	Through evidence.Hold
	// Path begins at the root of the mount namespace or, on a detached mount, at that mount.
	Path    string
	Deleted bool
	// Writes says that the task can change data through it.
	Writes bool
	// Shared marks a memory map whose changes would reach the file.
	Shared bool
	// Mount is zero for a memory map, of which the kernel gives the File instead.
	Mount evidence.MountID
	File  File

	// link is its link below /proc/TID.
	link string
}

// File is which file a path leads to.
type File struct {
	Device evidence.Device
	Inode  uint64
	// HoldsData marks a regular file or a directory. BlockDevice is set for the node of one.
	HoldsData   bool
	Directory   bool
	BlockDevice evidence.Device
}

func device[N int | uint32 | uint64](major, minor N) evidence.Device {
	return evidence.Device(fmt.Sprintf("%d:%d", major, minor))
}

func newHandle(through evidence.Hold, target string) Handle {
	path, deleted := strings.CutSuffix(target, " (deleted)")
	return Handle{Through: through, Path: path, Deleted: deleted}
}

// OpenFiles lists a task's working directory, root directory, executable and open files. With an error it still returns
// what it could read.
func (h *Host) OpenFiles(ctx context.Context, task Task) ([]Handle, error) {
	table, err := h.descriptors(ctx, task)
	return table.handles, err
}

// MappedFiles lists the files that a task has mapped as shared, and those that may be a pod's.
func (h *Host) MappedFiles(ctx context.Context, task Task) ([]Handle, error) {
	return h.snapshot.Load().maps.get(ctx, task.PID, func() ([]Handle, error) {
		return readMemory(ctx, h, task, "memory maps", func() ([]Handle, error) { return mappedFiles(task) })
	})
}

// mappedFiles lists each file once. procfs is not used, as it would keep every anonymous region of a JVM in memory.
func mappedFiles(task Task) ([]Handle, error) {
	file, err := open(task.file("maps"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var handles []Handle
	listed, lines := map[Handle]bool{}, bufio.NewScanner(file)
	for lines.Scan() {
		start := bytes.IndexByte(lines.Bytes(), '/')
		if start < 0 {
			continue
		}
		line := lines.Text()
		handle, err := parseMap(strings.Fields(line[:start]), line[start:])
		if err != nil {
			return handles, fmt.Errorf("%s: %w", file.Name(), err)
		}
		if handle.File.Inode != 0 && (handle.Shared || mayBePods(handle.Path)) && !listed[handle] {
			handles, listed[handle] = append(handles, handle), true
		}
	}
	return handles, lines.Err()
}

// parseMap takes the range, the permissions, the offset, the device and the inode.
func parseMap(fields []string, path string) (Handle, error) {
	if len(fields) < 5 {
		return Handle{}, errors.New("a line is cut short")
	}
	majorText, minorText, _ := strings.Cut(fields[3], ":")
	major, majorErr := strconv.ParseUint(majorText, 16, 32)
	minor, minorErr := strconv.ParseUint(minorText, 16, 32)
	inode, inodeErr := strconv.ParseUint(fields[4], 10, 64)
	handle := newHandle(evidence.HoldMemoryMap, path)
	handle.Shared = strings.HasSuffix(fields[1], "s")
	handle.Writes = handle.Shared && strings.Contains(fields[1], "w")
	handle.File = File{Device: device(major, minor), Inode: inode, HoldsData: true}
	return handle, cmp.Or(majorErr, minorErr, inodeErr)
}

// Identify says which file a handle is on. Nothing in /proc gives the device of a detached mount, or of a device
// node, so this asks the kernel's cache of the inode. It is zero if the handle has been closed.
func (h *Host) Identify(ctx context.Context, task Task, handle Handle) (File, error) {
	if handle.link == "" {
		return handle.File, nil
	}
	return readOfTask(ctx, h, task, "device of a file", func() (File, error) { return cachedStat(task.file(handle.link)) })
}

// IsDirectory reports whether an open file is a directory. It is false if the handle has been closed.
func (h *Host) IsDirectory(ctx context.Context, task Task, handle Handle) (bool, error) {
	return readOfTask(ctx, h, task, "type of a file", func() (bool, error) { return leadsToDirectory(task.file(handle.link)) })
}
