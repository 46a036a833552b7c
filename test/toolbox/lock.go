package toolbox

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// ErrLocked reports that a lock is held by someone else.
var ErrLocked = errors.New("locked by another process")

// TryLock takes the lock at path, or fails with ErrLocked. The kernel releases
// it when its holder dies, so a crash leaves nothing to clean up.
func TryLock(path string) (unlock func(), err error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = file.Close() }
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		unlock()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, ErrLocked
		}
		return nil, err
	}
	return unlock, nil
}

// Lock waits for the lock at path.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	err = wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(context.Context) (bool, error) {
		var err error
		if unlock, err = TryLock(path); errors.Is(err, ErrLocked) {
			return false, nil
		}
		return true, err
	})
	return unlock, err
}
