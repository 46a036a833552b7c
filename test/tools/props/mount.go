package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/container-storage-interface/spec/lib/go/csi"
)

// mountFilesystem mounts a share, or the device that source links to.
func mountFilesystem(source, target string, filesystem *csi.VolumeCapability_MountVolume) error {
	if device, err := os.Readlink(source); err == nil {
		source = device
	}
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	var flags uintptr
	if slices.Contains(filesystem.GetMountFlags(), "ro") {
		flags = syscall.MS_RDONLY
	}
	return mountOnce(source, target, filesystem.GetFsType(), flags, strings.Join(filesystem.GetMountFlags(), ","))
}

func bindDirectory(source, target string) error {
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	return mountOnce(source, target, "", syscall.MS_BIND, "")
}

func bindDevice(source, target string) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	if err := syscall.Mknod(target, syscall.S_IFREG|0o600, 0); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	return mountOnce(source, target, "", syscall.MS_BIND, "")
}

// mountOnce does nothing if target is a mount point, since the kubelet asks again after a restart.
func mountOnce(source, target, filesystem string, flags uintptr, options string) error {
	if mounted, err := isMountPoint(target); mounted || err != nil {
		return err
	}
	return os.NewSyscallError("mount", syscall.Mount(source, target, filesystem, flags, options))
}

func isMountPoint(path string) (bool, error) {
	mounts, err := os.ReadFile("/proc/self/mounts")
	return strings.Contains(string(mounts), " "+path+" "), err
}

// cleanUpMountPoint blocks in the same two places as k8s.io/mount-utils, which most drivers use:
// in its own stat of the mount point, and in a child process that runs umount.
func cleanUpMountPoint(target string) error {
	if _, err := os.Stat(target); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	mounted, err := isMountPoint(target)
	if err != nil {
		return err
	}
	if mounted {
		// A real driver's umount outlives the kubelet's request.
		if output, err := exec.CommandContext(context.Background(), "umount", target).CombinedOutput(); err != nil {
			return fmt.Errorf("unmount failed: %w: %s", err, output)
		}
	}
	return os.Remove(target)
}
