package main

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// beatInColdMap writes to the last page of a shared memory map, and syncs the whole map. The first page, whose address
// msync is given, is never in memory: whoever reads it there has to wait for the storage.
func beatInColdMap(ctx context.Context, path string) error {
	const size = 256 << 10
	file, err := openHeartbeat(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := errors.Join(overwrite(file, make([]byte, size)), unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)); err != nil {
		return err
	}
	memory, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	if err := unix.Madvise(memory, unix.MADV_RANDOM); err != nil { // no read-ahead
		return err
	}
	return beat(ctx, path, func(record []byte) error {
		copy(memory[size-os.Getpagesize():], record)
		return unix.Msync(memory, unix.MS_SYNC)
	})
}

// readDirectly reads the start of a device again and again, past the page cache.
func readDirectly(ctx context.Context, path string) error {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECT, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	aligned, err := unix.Mmap(-1, 0, os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return err
	}
	return beat(ctx, path, func([]byte) error {
		_, err := file.ReadAt(aligned, 0)
		return err
	})
}
