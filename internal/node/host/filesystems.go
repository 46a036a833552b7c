package host

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
)

// mountOptions holds the options of a superblock. One without a value maps to the empty string.
type mountOptions map[string]string

func parseOptions(list string) mountOptions {
	options := mountOptions{}
	for option := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == '\n' }) {
		name, value, _ := strings.Cut(option, "=")
		options[name] = value
	}
	return options
}

func (o mountOptions) has(name string) bool {
	_, has := o[name]
	return has
}

// unwritable finds the filesystems that the daemons must write to, and cannot.
func (h *Host) unwritable(ctx context.Context, query ResourceQuery) (found []evidence.UnwritableFilesystem, failure error) {
	var mounts []Mount
	if err := scanMounts(h.direct("proc", "1", "mountinfo"), func(mount Mount) { mounts = append(mounts, mount) }); err != nil {
		return nil, unlessGone(err)
	}
	paths, failure := h.daemonPaths(ctx, query)
	checked := map[evidence.Device]bool{}
	for _, path := range paths {
		mount := MountOver(path, mounts)
		if mount == nil || checked[mount.Device] || (mount.Device.Anonymous() && mount.Type != "tmpfs" && mount.Type != "btrfs") {
			continue
		}
		checked[mount.Device] = true
		problem, err := guarded(ctx, h.files, "the free space of "+mount.Point, func() (evidence.FilesystemProblem, error) {
			return spaceProblem(h.direct(mount.Point))
		})
		if failure = cmp.Or(failure, unlessGone(err)); !mount.Writable || h.ext4StoppedWriting(*mount) {
			problem = evidence.ReadOnly
		}
		if problem != "" {
			found = append(found, evidence.UnwritableFilesystem{Point: mount.Point, Source: mount.Source, Problem: problem})
		}
	}
	return found, failure
}

// refusedPath matches a path in an error of Go's package os. A filesystem that gave such an error does not hang.
var refusedPath = regexp.MustCompile(`(/[^\s:"]+)"?: (?:no space left on device|read-only file system|input/output error)`)

// daemonPaths lists /run, the kubelet's folder, the daemons' files that are open for writing, which finds the runtime's
// root on any platform, and the paths at which they were refused a write. It leaves out what lies in a volume.
func (h *Host) daemonPaths(ctx context.Context, query ResourceQuery) (paths []string, failure error) {
	kubeletRoot, failure := h.Canonical(ctx, query.KubeletRoot)
	for _, message := range query.Errors {
		paths = append(paths, text.Submatch(refusedPath, message))
	}
	paths = append(paths, "/run", filepath.Join(kubeletRoot, "pods"))
	for _, pid := range query.Daemons {
		handles, err := h.OpenFiles(ctx, h.taskOf(evidence.Thread{PID: pid, TID: pid}))
		failure = cmp.Or(failure, err)
		for _, handle := range handles {
			if handle.Through == evidence.HoldOpenFile && handle.Writes && !handle.Deleted {
				paths = append(paths, handle.Path)
			}
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		_, _, inVolume := volumeAt(path)
		return path == "" || inVolume || Within(path, filepath.Join(kubeletRoot, "plugins"))
	}), failure
}

// ext4StoppedWriting finds an ext4 that has met an error under errors=remount-ro. Since Linux 6.12 it stays "rw" in the
// mount table. The count of errors is kept on disk until the next fsck, so only an error since the boot counts.
// https://github.com/torvalds/linux/blob/v6.12/fs/ext4/super.c (ext4_handle_error)
func (h *Host) ext4StoppedWriting(mount Mount) bool {
	if mount.Type != "ext4" {
		return false
	}
	name := h.diskName(mount.Device)
	list, _ := h.attribute("proc", "fs", "ext4", name, "options") // without these files, nothing is claimed
	lastError, _ := h.attribute("sys", "fs", "ext4", name, "last_error_time")
	seconds, _ := strconv.ParseInt(lastError, 10, 64)
	options, boot := parseOptions(list), h.bootTime()
	failed := seconds > 0 && !boot.IsZero() && time.Unix(seconds, 0).After(boot)
	return options.has("emergency_ro") || (failed && options["errors"] == "remount-ro")
}
