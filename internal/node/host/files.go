package host

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// A thorough scan opens several files of every process. Package os would offer each to the network poller and ask for
// its size, of which /proc has none, and so more than double the system calls.

func openDescriptor(path string) (int, error) {
	for {
		descriptor, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		if !errors.Is(err, syscall.EINTR) {
			return descriptor, pathError("open", path, err)
		}
	}
}

func open(path string) (*os.File, error) {
	descriptor, err := openDescriptor(path)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(descriptor), path), nil
}

// readKernelFile reads a file of /proc or /sys.
func readKernelFile(path string) (string, error) {
	descriptor, err := openDescriptor(path)
	if err != nil {
		return "", err
	}
	defer syscall.Close(descriptor) //nolint:errcheck // nothing was written
	var page [2048]byte
	read := make([]byte, 0, len(page))
	for {
		switch size, err := syscall.Read(descriptor, page[:]); {
		case errors.Is(err, syscall.EINTR):
		case size <= 0:
			return string(read), pathError("read", path, err)
		default:
			read = append(read, page[:size]...)
		}
	}
}

func pathError(operation, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: operation, Path: path, Err: err}
}

// names lists a directory without looking at its entries, which may be mount
// points. A directory that is not there is empty.
func names(folder string) ([]string, error) {
	file, err := open(folder)
	if err != nil {
		return nil, unlessGone(err)
	}
	defer file.Close()
	entries, err := file.Readdirnames(-1)
	return entries, unlessGone(err)
}
