package host

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/pastgrace/pastgrace/evidence"
)

// Handle is a file or folder that a task keeps in use.
type Handle struct {
	Through evidence.Hold
	// Path begins at the root of the mount namespace or, on a detached mount, at that mount.
	Path    string
	Deleted bool
	// Writes says that the task can change data through it.
	Writes bool
	// Mount is zero for a memory map, of which the kernel gives the File instead.
	Mount evidence.MountID
	File  File

	link string
}

// File is which file a path leads to.
type File struct {
	Device evidence.Device
	Inode  uint64
	// HoldsData marks a regular file or a folder. BlockDevice is set for the node of one.
	HoldsData   bool
	BlockDevice evidence.Device
}

func device[N int | uint32 | uint64](major, minor N) evidence.Device {
	return evidence.Device(fmt.Sprintf("%d:%d", major, minor))
}

func newHandle(through evidence.Hold, target string) Handle {
	path, deleted := strings.CutSuffix(target, " (deleted)")
	return Handle{Through: through, Path: path, Deleted: deleted}
}

// Handles lists a task's folders, open files and mapped files. With an error it still returns what it could read.
func (h *Host) Handles(ctx context.Context, task Task) ([]Handle, error) {
	files, filesErr := readOfTask(ctx, h, task, "open files", func() ([]Handle, error) { return openFiles(task) })
	// This one waits for the task's memory lock, so it must not cost the other.
	mapped, mapsErr := readOfTask(ctx, h, task, "memory maps", func() ([]Handle, error) { return mappedFiles(task) })
	return append(files, mapped...), cmp.Or(filesErr, mapsErr)
}

func openFiles(task Task) (handles []Handle, failure error) {
	add := func(through evidence.Hold, link string, describe func(link string) (descriptor, error)) {
		link = task.file(link)
		target, err := os.Readlink(link)
		if strings.HasPrefix(target, "/") { // sockets, pipes and the like have no path
			var info descriptor
			if info, err = describe(link); err == nil {
				handle := newHandle(through, target)
				handle.Mount, handle.Writes, handle.link = info.mount, info.writes, link
				handles = append(handles, handle)
			}
		}
		failure = cmp.Or(failure, unlessGone(err))
	}
	add(evidence.HoldWorkingDirectory, "cwd", describeFolder)
	if task.Root != "/" {
		add(evidence.HoldRootDirectory, "root", describeFolder)
	}
	numbers, err := names(task.file("fd"))
	for _, number := range numbers {
		add(evidence.HoldOpenFile, "fd/"+number, func(string) (descriptor, error) {
			return readDescriptor(task.file("fdinfo/" + number))
		})
	}
	return handles, cmp.Or(err, failure)
}

type descriptor struct {
	mount  evidence.MountID
	writes bool
}

func describeFolder(link string) (descriptor, error) {
	mount, err := mountBehind(link)
	return descriptor{mount: mount, writes: true}, err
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
		if handle.File.Inode != 0 && !listed[handle] {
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
	handle.Writes = strings.Contains(fields[1], "w") && strings.HasSuffix(fields[1], "s")
	handle.File = File{Device: device(major, minor), Inode: inode, HoldsData: true}
	return handle, cmp.Or(majorErr, minorErr, inodeErr)
}

// Identify says which file a handle is on. Nothing in /proc gives the device of a detached mount, or of a device
// node, so this asks the kernel's cache of the inode. It is zero if the handle has been closed.
func (h *Host) Identify(ctx context.Context, task Task, handle Handle) (File, error) {
	if handle.link == "" {
		return handle.File, nil
	}
	return readOfTask(ctx, h, task, "device of a file", func() (File, error) { return cachedStat(handle.link) })
}
