package host

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/pastgrace/pastgrace/evidence"
)

// mountBehind finds the mount that a link in /proc leads to. O_PATH takes a reference to it, and calls no filesystem.
func mountBehind(link string) (evidence.MountID, error) {
	descriptor, err := unix.Open(link, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, pathError("follow", link, err)
	}
	defer unix.Close(descriptor) //nolint:errcheck // nothing was written
	info, err := readDescriptor("/proc/self/fdinfo/" + strconv.Itoa(descriptor))
	return info.mount, err
}

// leadsToDirectory calls no filesystem either. SMB may ask its server even for a cachedStat.
func leadsToDirectory(link string) (bool, error) {
	descriptor, err := unix.Open(link, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err == nil {
		return true, unix.Close(descriptor)
	}
	if errors.Is(err, unix.ENOTDIR) {
		return false, nil
	}
	return false, pathError("follow", link, err)
}

// cachedStat asks for no attribute that a server holds, and forbids NFS, SMB, Ceph and FUSE to ask theirs.
func cachedStat(path string) (File, error) { return cachedStatAt(unix.AT_FDCWD, path) }

// cachedLookup finds a path below a root directory in the kernel's cache of names, and so waits for no disk or server.
// It does not follow a last symbolic link. Before Linux 5.12 it returns errors.ErrUnsupported.
func cachedLookup(root, path string) (File, error) {
	const (
		resolveCached = 0x20 // RESOLVE_CACHED
		// Any mount or unmount on the node makes a lookup fail that runs beside it.
		tries = 4
	)
	folder, err := unix.Open(root, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return File{}, pathError("follow", root, err)
	}
	defer unix.Close(folder) //nolint:errcheck // nothing was written
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | resolveCached}
	for range tries {
		switch found, err := unix.Openat2(folder, path, &how); {
		case errors.Is(err, unix.EAGAIN):
		case errors.Is(err, unix.ENOSYS), errors.Is(err, unix.EINVAL), errors.Is(err, unix.EPERM):
			return File{}, errors.ErrUnsupported
		case err != nil:
			return File{}, pathError("look up", path, err)
		default:
			file, err := cachedStatAt(found, "")
			return file, errors.Join(err, unix.Close(found))
		}
	}
	return File{}, pathError("look up", path, errNotCached)
}

func cachedStatAt(folder int, path string) (File, error) {
	var stat unix.Statx_t
	const flags = unix.AT_STATX_DONT_SYNC | unix.AT_NO_AUTOMOUNT | unix.AT_EMPTY_PATH
	if err := unix.Statx(folder, path, flags, unix.STATX_TYPE|unix.STATX_INO, &stat); err != nil {
		return File{}, &os.PathError{Op: "statx", Path: path, Err: err}
	}
	file := File{Device: device(stat.Dev_major, stat.Dev_minor), Inode: stat.Ino}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFBLK:
		file.BlockDevice = device(stat.Rdev_major, stat.Rdev_minor)
	case unix.S_IFREG, unix.S_IFDIR:
		file.HoldsData, file.Directory = true, stat.Mode&unix.S_IFMT == unix.S_IFDIR
	}
	return file, nil
}

// locksMemory reports whether a system call takes the process's mmap_lock for writing.
func locksMemory(call int) bool {
	switch call {
	case unix.SYS_MMAP, unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_MPROTECT, unix.SYS_MADVISE, unix.SYS_BRK,
		unix.SYS_MLOCK, unix.SYS_MLOCKALL, unix.SYS_SHMAT, unix.SYS_CLONE, unix.SYS_CLONE3, unix.SYS_EXECVE:
		return true
	}
	return false
}

func isUnmount(call int) bool { return call == unix.SYS_UMOUNT2 }

// sharesFiles reports whether two threads are known to have the same descriptors and the same folders, as all do
// that have not called unshare.
func sharesFiles(a, b evidence.PID) bool {
	const kcmpFiles, kcmpFS = 2, 3
	same := func(kind uintptr) bool {
		order, _, errno := unix.Syscall6(unix.SYS_KCMP, uintptr(a), uintptr(b), kind, 0, 0, 0)
		return errno == 0 && order == 0
	}
	return same(kcmpFiles) && same(kcmpFS)
}
