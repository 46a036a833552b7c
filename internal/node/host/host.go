// Package host reads a node's processes, cgroups, mounts and kubelet directory
// through its root directory, normally /proc/1/root.
//
// Nothing here opens, stats or lists anything at or below a volume's mount
// point or a container's root filesystem: on a dead NFS or FUSE mount that
// would block a thread for good. The exceptions run in a bounded pool: [Host.Identify]
// and [Host.OpenFiles] ask the kernel about a file that a process already holds, and
// [Host.Canonical] reads the links on the way to a volume's source.
package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	securejoin "github.com/cyphar/filepath-securejoin"
	"k8s.io/apimachinery/pkg/types"
)

// Host is a node's filesystem. Different methods may be called at once, but not the same one twice.
type Host struct {
	root string
	// Separate pools, so that blocked reads of tasks or pod directories cannot starve the reads needed to reach the runtime.
	tasks, folders, files, handles *pool
	// podName describes a pod as namespace/name, or is empty for one that it does not know.
	podName func(types.UID) string
	// kubepods is shared by a read that was abandoned and the one after it.
	kubepods atomic.Pointer[[]kubepodsRoot]
	snapshot atomic.Pointer[snapshot]
	// lastTableSize is the length of the mount table that was read last.
	lastTableSize atomic.Int64
	// unreachable remembers the servers that a recent attempt could not reach.
	unreachable recentFailures
}

// New returns the host whose root directory is at root. It reads nothing yet.
func New(root string) *Host {
	h := &Host{
		root: root, tasks: newPool(), folders: newPool(), files: newPool(), handles: newPool(),
		podName: func(types.UID) string { return "" },
	}
	h.DropSnapshot()
	return h
}

// NamePodsBy has processes of pods described with their pod's name.
func (h *Host) NamePodsBy(name func(types.UID) string) { h.podName = name }

// Resolve turns a path on the host into one that this process can open. An
// absolute symlink on the way, such as /var/run, is followed inside the host.
func (h *Host) Resolve(path string) (string, error) {
	return securejoin.SecureJoin(h.root, path)
}

// attribute reads a one-line file of /proc or /sys. One that is not there is empty.
func (h *Host) attribute(elements ...string) (string, error) {
	content, err := readKernelFile(h.direct(elements...))
	return strings.TrimSpace(content), unlessGone(err)
}

// direct is Resolve for /proc and /sys, whose links must not be followed.
func (h *Host) direct(elements ...string) string {
	return filepath.Join(h.root, filepath.Join(elements...))
}

func (h *Host) onHost(path string) string {
	return "/" + strings.TrimPrefix(strings.TrimPrefix(path, filepath.Clean(h.root)), "/")
}

func (h *Host) readFile(path string) ([]byte, error) {
	resolved, err := h.Resolve(path)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(resolved)
}

func (h *Host) exists(path string) bool {
	resolved, err := h.Resolve(path)
	if err == nil {
		_, err = os.Lstat(resolved)
	}
	return err == nil
}

// gone reports whether an error means that a process, cgroup or file no longer exists.
func gone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) || errors.Is(err, syscall.ENODEV)
}

func unlessGone(err error) error {
	if gone(err) {
		return nil
	}
	return err
}

// requireHostPIDs fails if the host's PIDs mean nothing to this process, in
// which case a busy cgroup would read as empty.
func (h *Host) requireHostPIDs() error {
	if self, err := os.Readlink(h.direct("proc", "self")); err == nil && self != fmt.Sprint(os.Getpid()) {
		return errors.New("not in the host's PID namespace")
	}
	return nil
}
