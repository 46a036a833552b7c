package host

import (
	"context"
	"os"
	"regexp"
	"slices"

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

func (k storageKind) remote() bool { return k == nfsStorage || k == smbStorage || k == cephStorage }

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

// blockedCall is a thread that waits in the kernel, with what its system call works on.
type blockedCall struct {
	Task
	operand
}

func (r *storageReader) callOf(ctx context.Context, thread evidence.Thread) blockedCall {
	task := r.taskOf(thread)
	// Seccomp or a security module may forbid this read, and it only makes the answer more precise.
	operand, _ := r.operandOf(ctx, task)
	return blockedCall{task, operand}
}

// mountsOf reads each mount namespace once.
func (r *storageReader) mountsOf(ctx context.Context, task Task) []Mount {
	namespace, _ := os.Readlink(task.file("ns/mnt"))
	mounts, known := r.tables[namespace]
	if !known || namespace == "" {
		var err error
		mounts, err = r.MountTable(ctx, task)
		r.note(err)
		r.tables[namespace] = mounts
	}
	if len(mounts) == 0 { // a thread inside exit has released its mount namespace
		return r.hostMounts()
	}
	return mounts
}

// awaitedBy finds the storage on which a thread is blocked. The system call that it is in names one. Failing that,
// the kernel function narrows the choice among its mounts and open devices, and only a single candidate is an answer.
func (r *storageReader) awaitedBy(ctx context.Context, call blockedCall) (evidence.Storage, bool) {
	mounts, kind := r.mountsOf(ctx, call.Task), storageKindBehind(call.Wchan)
	fits := func(m Mount) bool {
		holdsData := storageKindOf(m.Type) != localStorage || !m.Device.Anonymous() || m.Type == "btrfs"
		return holdsData && (kind == unknownStorage || kind == storageKindOf(m.Type))
	}
	if named := r.namedBy(ctx, call, mounts); named != nil && fits(*named) {
		return r.describe(ctx, *named), true
	}
	if (evidence.Wait{Thread: call.Thread}).Frozen() {
		return evidence.Storage{}, false // fork and exit wait in the same function, while a task changes its cgroup
	}
	candidates := r.describeAll(ctx, values.Filter(slices.Concat(mounts, r.rawDevices(ctx, call.Task, mounts)), fits))
	if len(candidates) == 1 && kind != unknownStorage {
		return candidates[0], true
	}
	return onlyOneInTrouble(candidates)
}

func (r *storageReader) namedBy(ctx context.Context, call blockedCall, mounts []Mount) *Mount {
	switch {
	case call.descriptor != "":
		if file := r.localFile(ctx, call); file.BlockDevice != "" {
			return new(rawDevice(file.BlockDevice))
		}
		return values.Find(mounts, func(m Mount) bool { return m.ID == call.mount })
	case call.path != "":
		return MountOver(call.path, mounts)
	}
	return values.Find(mounts, func(m Mount) bool { return m.Device == call.device })
}

// localFile identifies the file of a call's descriptor. It returns zero for a file that is not on a local filesystem.
func (r *storageReader) localFile(ctx context.Context, call blockedCall) File {
	if !statCannotBlock(r.mountsOf(ctx, call.Task), call.mount) {
		return File{}
	}
	file, _ := readOfTask(ctx, r.Host, call.Task, "device of a file", func() (File, error) { return cachedStat(call.descriptor) })
	return file
}

// statCannotBlock allows only filesystems that serve attributes from memory. SMB and 9p may ask their server even for a cachedStat.
func statCannotBlock(mounts []Mount, id evidence.MountID) bool {
	return slices.ContainsFunc(mounts, func(m Mount) bool {
		return m.ID == id && slices.Contains([]string{"devtmpfs", "tmpfs", "overlay", "ext4", "xfs", "btrfs"}, m.Type)
	})
}

func rawDevice(device evidence.Device) Mount {
	return Mount{Type: evidence.RawBlock, MountOrigin: evidence.MountOrigin{Device: device}}
}

// rawDevices lists the block devices that a thread has open. Asynchronous I/O names none in the call that waits.
func (r *storageReader) rawDevices(ctx context.Context, task Task, mounts []Mount) []Mount {
	handles, _ := r.OpenFiles(ctx, task)
	handles = values.Filter(handles, func(h Handle) bool { return h.Through == evidence.HoldOpenFile && statCannotBlock(mounts, h.Mount) })
	devices, _ := readOfTask(ctx, r.Host, task, "open devices", func() (devices []Mount, _ error) {
		for _, handle := range handles {
			if file, _ := cachedStat(task.file(handle.link)); file.BlockDevice != "" {
				devices = append(devices, rawDevice(file.BlockDevice))
			}
		}
		return devices, nil
	})
	return devices
}

func (r *storageReader) describeAll(ctx context.Context, mounts []Mount) (all []evidence.Storage) {
	listed := map[evidence.Device]bool{}
	for _, mount := range mounts {
		if !listed[mount.Device] {
			all, listed[mount.Device] = append(all, r.describe(ctx, mount)), true
		}
	}
	return all
}

// onlyOneInTrouble prefers storage that has failed to storage that may only be busy.
func onlyOneInTrouble(candidates []evidence.Storage) (evidence.Storage, bool) {
	found := values.Filter(candidates, evidence.Storage.Failed)
	if len(found) == 0 {
		found = values.Filter(candidates, evidence.Storage.Troubled)
	}
	if len(found) != 1 {
		return evidence.Storage{}, false
	}
	return found[0], true
}
