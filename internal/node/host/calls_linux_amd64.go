package host

import "golang.org/x/sys/unix"

// The calls that not every architecture has.
var (
	archPathCalls = []int{
		unix.SYS_OPEN, unix.SYS_CREAT, unix.SYS_STAT, unix.SYS_LSTAT, unix.SYS_ACCESS, unix.SYS_READLINK, unix.SYS_MKDIR,
		unix.SYS_RMDIR, unix.SYS_UNLINK, unix.SYS_RENAME, unix.SYS_LINK, unix.SYS_CHMOD, unix.SYS_CHOWN, unix.SYS_LCHOWN,
	}
	archFolderCalls = []int{unix.SYS_NEWFSTATAT, unix.SYS_RENAMEAT}
)
