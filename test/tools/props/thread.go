package main

import (
	"context"
	"os"
	"runtime"
	"time"
)

// Keeps the main goroutine, and so no other, on the thread-group leader.
func init() { runtime.LockOSThread() }

// writeInThread writes to path for ever, never from the leader. If a write
// blocks and SIGKILL comes, the process reads as a zombie while it can still write.
func writeInThread(_ context.Context, path string) error {
	failed := make(chan error)
	go func() {
		for range time.Tick(time.Second) {
			if err := os.WriteFile(path, []byte("data"), 0o644); err != nil {
				failed <- err
			}
		}
	}()
	return <-failed
}
