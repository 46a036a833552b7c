package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// beat has write put the time in a file each second, and through to the disk,
// where a test can read it without touching the filesystem. The record carries
// the file's name, which tells the volumes of one disk apart.
func beat(ctx context.Context, path string, write func(record []byte) error) error {
	for first, ticks := true, time.Tick(time.Second); ; first = false {
		if err := write(heartbeat(path)); err != nil {
			return err
		}
		if first {
			fmt.Println("beating")
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
	}
}

func heartbeat(path string) []byte {
	return fmt.Appendf(nil, "heartbeat:%s:%d\n", filepath.Base(path), time.Now().UnixMilli())
}

func openHeartbeat(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644)
}

func overwrite(file *os.File, record []byte) error {
	_, err := file.WriteAt(record, 0)
	return errors.Join(err, file.Sync())
}

// beatByPath holds nothing open between two writes.
func beatByPath(ctx context.Context, path string) error {
	return beat(ctx, path, func(record []byte) error {
		file, err := openHeartbeat(path)
		if err != nil {
			return err
		}
		return errors.Join(overwrite(file, record), file.Close())
	})
}

// beatByDescriptor needs the path only at the start.
func beatByDescriptor(ctx context.Context, path string) error {
	file, err := openHeartbeat(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return beat(ctx, path, func(record []byte) error { return overwrite(file, record) })
}

// beatByDirectory holds nothing but a descriptor of the file's directory.
func beatByDirectory(ctx context.Context, path string) error {
	directory, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer directory.Close()
	return beat(ctx, path, func(record []byte) error {
		file, err := directory.OpenFile(filepath.Base(path), os.O_RDWR|os.O_CREATE, 0o644)
		if err != nil {
			return err
		}
		return errors.Join(overwrite(file, record), file.Close())
	})
}

// mapHeartbeat returns a shared memory map of the file's first page, and keeps no descriptor.
func mapHeartbeat(path string) ([]byte, error) {
	const size = 4096
	file, err := openHeartbeat(path)
	if err != nil {
		return nil, err
	}
	// A block device cannot be truncated, and need not be.
	if err := file.Truncate(size); err != nil && !errors.Is(err, syscall.EINVAL) {
		return nil, err
	}
	memory, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return memory, errors.Join(err, file.Sync(), file.Close())
}

// beatByMap holds nothing but a shared memory map.
func beatByMap(ctx context.Context, path string) error {
	memory, err := mapHeartbeat(path)
	if err != nil {
		return err
	}
	return beat(ctx, path, func(record []byte) error {
		copy(memory, record)
		return unix.Msync(memory, unix.MS_SYNC)
	})
}

// dirtyPage leaves one heartbeat in the page cache, and exits. It writes through
// a memory map because an NFS client flushes ordinary writes when the file is closed.
func dirtyPage(_ context.Context, path string) error {
	memory, err := mapHeartbeat(path)
	if err == nil {
		copy(memory, heartbeat(path))
	}
	return err
}

// beatAsZombie ends the thread-group leader and writes from another thread.
// /proc/PID then shows a zombie with no descriptors.
func beatAsZombie(ctx context.Context, path string) error {
	go func() {
		if err := beatByDescriptor(ctx, path); err != nil {
			log.Fatal(err)
		}
		os.Exit(0)
	}()
	_, _, errno := syscall.Syscall(syscall.SYS_EXIT, 0, 0, 0)
	return errno
}
