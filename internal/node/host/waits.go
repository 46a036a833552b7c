package host

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
)

// storageKind is a family of filesystems whose waiters sleep in the same kernel functions.
type storageKind int

const (
	unknownStorage storageKind = iota
	localStorage
	nfsStorage
	smbStorage
	cephStorage
	fuseStorage
)

func storageKindOf(filesystemType string) storageKind {
	switch {
	case filesystemType == "nfs", filesystemType == "nfs4":
		return nfsStorage
	case filesystemType == "cifs", filesystemType == "smb3":
		return smbStorage
	case filesystemType == "ceph":
		return cephStorage
	case evidence.Storage{Type: filesystemType}.FUSE():
		return fuseStorage
	}
	return localStorage
}

// waitChannels leaves out the page cache and locks, in which a thread can wait for any kind.
var waitChannels = map[storageKind]*regexp.Regexp{
	nfsStorage:  regexp.MustCompile(`^_*(?:rpc_|nfs)`),
	smbStorage:  regexp.MustCompile(`^(?:cifs|smb2|wait_for_response|wait_for_free_credits)`),
	cephStorage: regexp.MustCompile(`^_*ceph_`),
	fuseStorage: regexp.MustCompile(`^_*(?:fuse_|request_wait_answer)`),
	localStorage: regexp.MustCompile(
		`^_*(?:percpu_rwsem_wait|sb_start_write|jbd2_|wait_transaction|wait_on_buffer|blk|submit_bio|rq_qos|xlog_|xfs_)`),
}

func storageKindBehind(wchan string) storageKind {
	for kind, pattern := range waitChannels {
		if pattern.MatchString(wchan) {
			return kind
		}
	}
	return unknownStorage
}

// awaitedBy finds the filesystem on which a thread is blocked. The system call that it is in names one. Failing that,
// the kernel function narrows the choice among its mounts, and only a single candidate is an answer.
func (r *storageReader) awaitedBy(ctx context.Context, thread evidence.Thread) (evidence.Storage, bool) {
	task := Task{Thread: thread, Root: "/", folder: r.direct("proc", thread.TID.String())}
	mounts, err := r.MountTable(ctx, task)
	r.note(err)
	if len(mounts) == 0 { // a thread inside exit has let go of its mount namespace
		mounts = r.hostMounts()
	}
	kind := storageKindBehind(thread.Wchan)
	candidates := values.Filter(mounts, func(m Mount) bool {
		holdsData := storageKindOf(m.Type) != localStorage || !m.Device.Anonymous() || m.Type == "btrfs"
		return holdsData && (kind == unknownStorage || kind == storageKindOf(m.Type))
	})
	// Seccomp or a security module may forbid this read, and it only sharpens the answer.
	called, _ := readOfTask(ctx, r.Host, task, "system call", func() (evidence.MountID, error) { return mountInCall(task, mounts) })
	named := values.Filter(candidates, func(m Mount) bool { return m.ID == called })
	if len(named) > 0 {
		candidates = named
	} else if (evidence.Wait{Thread: thread}).Frozen() {
		return evidence.Storage{}, false // fork and exit wait in the same function, while a task changes its cgroup
	}
	all := map[evidence.Device]evidence.Storage{}
	for _, mount := range candidates {
		all[mount.Device] = r.describe(ctx, mount)
	}
	found := slices.Collect(maps.Values(all))
	if len(found) > 1 || (kind == unknownStorage && len(named) == 0) {
		found = values.Filter(found, evidence.Storage.Troubled)
	}
	if len(found) != 1 {
		return evidence.Storage{}, false
	}
	return found[0], true
}

// mountInCall goes by the arguments, which calls on files take in the same three ways on every architecture: a
// descriptor, a path, or a folder's descriptor and a path.
func mountInCall(task Task, mounts []Mount) (evidence.MountID, error) {
	const (
		workingDirectory = -100 // AT_FDCWD
		descriptorLimit  = 1 << 20
	)
	call, err := os.ReadFile(filepath.Join(task.folder, "syscall"))
	if err != nil {
		return 0, err
	}
	var number int
	var first, second uint64
	if _, err := fmt.Sscanf(string(call), "%d %v %v", &number, &first, &second); err != nil || number < 0 {
		return 0, err
	}
	address := first
	switch {
	case int32(first) == workingDirectory:
		address = second
	case first < descriptorLimit:
		info, err := readDescriptor(filepath.Join(task.folder, "fdinfo", strconv.FormatUint(first, 10)))
		return info.mount, err
	}
	path, err := pathInMemory(task, address)
	if err == nil && !filepath.IsAbs(path) {
		var folder string
		folder, err = os.Readlink(filepath.Join(task.folder, "cwd"))
		path = filepath.Join(folder, path)
	}
	return values.OrZero(MountOver(filepath.Clean(path), mounts)).ID, err
}

// pathInMemory reads the path that a blocked call was given. Only the mount in which it lies is kept.
func pathInMemory(task Task, address uint64) (string, error) {
	memory, err := os.Open(filepath.Join(task.folder, "mem"))
	if err != nil {
		return "", err
	}
	defer memory.Close()
	buffer := make([]byte, 512)
	length, err := memory.ReadAt(buffer, int64(address))
	if length == 0 {
		return "", err
	}
	path, _, _ := bytes.Cut(buffer[:length], []byte{0})
	return string(path), nil
}
