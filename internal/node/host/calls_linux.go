package host

import "golang.org/x/sys/unix"

// callForms lists, by number, the system calls that can wait for storage and whose arguments say for which.
var callForms = func() map[int]callForm {
	forms := map[int]callForm{unix.SYS_MSYNC: takesMapping, unix.SYS_UMOUNT2: takesMountPoint}
	add := func(form callForm, numbers ...int) {
		for _, number := range numbers {
			forms[number] = form
		}
	}
	add(takesDescriptor,
		unix.SYS_READ, unix.SYS_READV, unix.SYS_PREAD64, unix.SYS_PREADV, unix.SYS_PREADV2,
		unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_PWRITE64, unix.SYS_PWRITEV, unix.SYS_PWRITEV2,
		unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_SYNCFS, unix.SYS_FTRUNCATE, unix.SYS_FALLOCATE, unix.SYS_GETDENTS64,
		unix.SYS_FSTAT, unix.SYS_FSTATFS, unix.SYS_FCHDIR, unix.SYS_FCHMOD, unix.SYS_FCHOWN, unix.SYS_FGETXATTR, unix.SYS_FSETXATTR,
		unix.SYS_IOCTL, unix.SYS_FLOCK, unix.SYS_FCNTL)
	add(takesPath,
		unix.SYS_STATFS, unix.SYS_CHDIR, unix.SYS_TRUNCATE, unix.SYS_GETXATTR, unix.SYS_LGETXATTR, unix.SYS_SETXATTR,
		unix.SYS_LSETXATTR, unix.SYS_LISTXATTR, unix.SYS_LLISTXATTR)
	add(takesPath, archPathCalls...)
	add(takesFolderAndPath,
		unix.SYS_OPENAT, unix.SYS_OPENAT2, unix.SYS_STATX, unix.SYS_FACCESSAT, unix.SYS_FACCESSAT2, unix.SYS_READLINKAT,
		unix.SYS_MKDIRAT, unix.SYS_MKNODAT, unix.SYS_UNLINKAT, unix.SYS_RENAMEAT2, unix.SYS_LINKAT, unix.SYS_FCHMODAT,
		unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT)
	add(takesFolderAndPath, archFolderCalls...)
	return forms
}()
