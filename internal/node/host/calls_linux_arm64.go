package host

import "golang.org/x/sys/unix"

// The calls that not every architecture has.
var (
	archPathCalls   []int
	archFolderCalls = []int{unix.SYS_NEWFSTATAT, unix.SYS_RENAMEAT}
)
