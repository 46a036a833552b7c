package host

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pastgrace/pastgrace/evidence"
)

// callForm says how a system call names the file that it works on.
type callForm int

const (
	// takesNoFile is also the form of every call that callForms does not list.
	takesNoFile callForm = iota
	takesDescriptor
	takesPath
	// takesFolderAndPath is the form of openat.
	takesFolderAndPath
	// takesMapping is the form of msync: an address in a mapped file.
	takesMapping
	takesMountPoint
)

// operand is the file that a blocked system call works on. At most one of descriptor, path and device is set.
type operand struct {
	// descriptor is a link in /proc, and mount the mount that it is on.
	descriptor string
	mount      evidence.MountID
	path       string
	device     evidence.Device
	// unmounts marks umount2, also where its path could not be read.
	unmounts bool
}

// operandOf reads the system call that a thread is in. It reads the process's memory only for a call that takes a path.
func (h *Host) operandOf(ctx context.Context, task Task) (operand, error) {
	const workingDirectory = -100 // AT_FDCWD
	call, err := readOfTask(ctx, h, task, "system call", func() (string, error) { return readKernelFile(task.file("syscall")) })
	if err != nil {
		return operand{}, err
	}
	var number int
	var first, second uint64
	if _, err := fmt.Sscanf(call, "%d %v %v", &number, &first, &second); err != nil {
		return operand{}, err
	}
	onDescriptor := func() (operand, error) {
		return readOfTask(ctx, h, task, "descriptor", func() (operand, error) { return descriptorOperand(task.folder, first) })
	}
	path := func(address uint64) (string, error) {
		return readMemory(ctx, h, task, "path argument", func() (string, error) { return pathAt(task.folder, address) })
	}
	switch form := callForms[number]; form {
	case takesDescriptor:
		return onDescriptor()
	case takesMapping:
		return readMemory(ctx, h, task, "mapped file", func() (operand, error) {
			device, _, err := mappingAt(task.folder, first)
			return operand{device: device}, err
		})
	case takesPath, takesMountPoint:
		path, err := path(first)
		return operand{path: absolute(task.folder, path), unmounts: form == takesMountPoint}, err
	case takesFolderAndPath:
		path, err := path(second)
		if int32(first) != workingDirectory && !filepath.IsAbs(path) {
			return onDescriptor()
		}
		return operand{path: absolute(task.folder, path)}, err
	}
	return operand{}, nil
}

func descriptorOperand(folder string, argument uint64) (operand, error) {
	number := strconv.Itoa(int(int32(argument)))
	info, err := readDescriptor(filepath.Join(folder, "fdinfo", number))
	return operand{descriptor: filepath.Join(folder, "fd", number), mount: info.mount}, err
}

func absolute(folder, path string) string {
	switch {
	case path == "":
		return ""
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	directory, err := os.Readlink(filepath.Join(folder, "cwd"))
	if err != nil {
		return ""
	}
	return filepath.Join(directory, path)
}

var errNotResident = errors.New("the page is not anonymous memory that is resident")

// pathAt reads the path that a blocked call was given. To read a page that is not resident would fault it in, and
// block the reader on the same storage. So it reads no page of a file mapping, and none that is swapped out.
func pathAt(folder string, address uint64) (string, error) {
	const longest = 4096 // PATH_MAX
	page := uint64(os.Getpagesize())
	var path []byte
	for len(path) < longest {
		if err := requireResident(folder, address); err != nil {
			return "", err
		}
		part, err := readAt(filepath.Join(folder, "mem"), address, min(page-address%page, longest))
		if err != nil {
			return "", err
		}
		part, _, ends := bytes.Cut(part, []byte{0})
		if path, address = append(path, part...), address+uint64(len(part)); ends {
			return string(path), nil
		}
	}
	return "", errors.New("the argument is no path")
}

// https://www.kernel.org/doc/html/v6.12/admin-guide/mm/pagemap.html
func requireResident(folder string, address uint64) error {
	const entrySize, present = 8, 1 << 63
	if _, anonymous, err := mappingAt(folder, address); err != nil || !anonymous {
		return errors.Join(errNotResident, err)
	}
	entry, err := readAt(filepath.Join(folder, "pagemap"), address/uint64(os.Getpagesize())*entrySize, entrySize)
	if err != nil || binary.NativeEndian.Uint64(entry)&present == 0 {
		return errors.Join(errNotResident, err)
	}
	return nil
}

// mappingAt returns the device of the file that is mapped at an address, or reports that the memory there is anonymous.
func mappingAt(folder string, address uint64) (mapped evidence.Device, anonymous bool, err error) {
	err = scanLines(filepath.Join(folder, "maps"), func(line string) {
		span, _, _ := strings.Cut(line, " ")
		startText, endText, _ := strings.Cut(span, "-")
		start, _ := strconv.ParseUint(startText, 16, 64)
		end, _ := strconv.ParseUint(endText, 16, 64)
		if address < start || address >= end {
			return
		}
		if handle, err := parseMap(strings.Fields(line), ""); err == nil {
			mapped, anonymous = handle.File.Device, handle.File.Inode == 0
		}
	})
	return mapped, anonymous, err
}

func readAt(path string, offset, size uint64) ([]byte, error) {
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content := make([]byte, size)
	_, err = file.ReadAt(content, int64(offset))
	return content, err
}
