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
		if err := write(fmt.Appendf(nil, "heartbeat:%s:%d\n", filepath.Base(path), time.Now().UnixMilli())); err != nil {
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

// beatByMap holds nothing but a shared memory map.
func beatByMap(ctx context.Context, path string) error {
	const size = 4096
	file, err := openHeartbeat(path)
	if err != nil {
		return err
	}
	if err := file.Truncate(size); err != nil {
		return err
	}
	memory, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return beat(ctx, path, func(record []byte) error {
		copy(memory, record)
		return unix.Msync(memory, unix.MS_SYNC)
	})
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
