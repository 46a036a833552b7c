package host

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
)

var (
	// lockWait matches the kernel functions in which flock and fcntl wait, whichever of them is inlined.
	lockWait = regexp.MustCompile(`lock_inode_wait|lock_file_wait|fcntl_setlk|sys_flock`)
	// wholeFileLock matches the line of fdinfo for a lock that the descriptor holds, and captures the inode. A waiter has none.
	wholeFileLock = regexp.MustCompile(`(?m)^lock:.*:(\d+) 0 EOF$`)
)

// findLocks finds the holders of the file locks that threads wait for. /proc/locks would only name the process that took
// a lock, which may have exited and left it to a child. Its PID may by then be another process's.
func (s *blockageSearch) findLocks(ctx context.Context) (locks []evidence.Lock) {
	holders := map[File][]evidence.Thread{}
	for _, waiter := range s.lockWaiters {
		call := s.storage.callOf(ctx, waiter.Thread)
		path, err := os.Readlink(call.descriptor)
		if err != nil {
			continue
		}
		file := s.storage.localFile(ctx, call)
		if file.Inode == 0 {
			continue
		}
		if _, searched := holders[file]; !searched {
			holders[file] = s.lockHolders(ctx, filepath.Base(path), file)
		}
		if len(holders[file]) > 0 {
			locks = append(locks, evidence.Lock{
				Waiter: s.detailed(ctx, waiter.Thread), For: waiter.For, Path: text.Excerpt(path), Holders: holders[file],
			})
		}
	}
	return locks
}

// lockHolders goes by the file's name and not its path, which differs in a container.
func (s *blockageSearch) lockHolders(ctx context.Context, name string, file File) (holders []evidence.Thread) {
	for _, process := range s.storage.table {
		task := s.taskOf(process.Thread)
		handles := s.openAs(ctx, process, func(path string) bool { return filepath.Base(path) == name })
		if len(handles) == 0 || len(holders) == holdersShown {
			continue
		}
		holds, _ := readOfTask(ctx, s.Host, task, "file locks", func() (bool, error) {
			return slices.ContainsFunc(handles, func(handle Handle) bool {
				info, _ := readKernelFile(task.file("fdinfo/" + filepath.Base(handle.link)))
				if text.Submatch(wholeFileLock, info) != strconv.FormatUint(file.Inode, 10) {
					return false
				}
				locked, _ := cachedStat(task.file(handle.link))
				return locked == file
			}), nil
		})
		if holds {
			holders = append(holders, s.withOwner(ctx, process.Thread))
		}
	}
	return holders
}

// stillHeld reports whether the waiter has not run since it was found. The kernel wakes it when the lock is released.
func (s *blockageSearch) stillHeld(lock evidence.Lock) bool {
	now, err := s.readTask(lock.Waiter.TID)
	return err == nil && now.Switches == lock.Waiter.Switches
}
