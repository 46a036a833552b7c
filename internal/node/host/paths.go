package host

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/pastgrace/pastgrace/evidence"
)

var errNotCached = errors.New("it is not in the kernel's cache, and reading it from a volume's disk could block")

// Canonical resolves the symbolic links in a path on the host, which may be a volume's source. It follows no link that
// is on a network filesystem or behind an automount, and does not read from a disk other than the root's.
func (h *Host) Canonical(ctx context.Context, path string) (string, error) {
	mounts, err := h.mountPoints(ctx)
	if err != nil {
		return "", err
	}
	return guarded(ctx, h.handles, path, func() (string, error) {
		resolved, err := securejoin.SecureJoinVFS(h.root, path, linksOnly{h, mounts})
		return h.onHost(resolved), err
	})
}

// lookupCost says what it can take to look up a name in a filesystem.
type lookupCost int

const (
	// lookupFree is for memory, and for the root disk, without which nothing on the node works.
	lookupFree lookupCost = iota
	lookupReadsDisk
	lookupAsksServer
)

// mountPoints gives the host's mount points, each with the cost of a lookup below it.
func (h *Host) mountPoints(ctx context.Context) (map[string]lookupCost, error) {
	return h.snapshot.Load().mountPoints.get(ctx, struct{}{}, func() (map[string]lookupCost, error) {
		points := map[string]lookupCost{}
		var rootDisk evidence.Device
		err := scanMounts(h.direct("proc", "1", "mountinfo"), func(mount Mount) {
			cost := lookupAsksServer
			if mount.Point == "/" {
				rootDisk = mount.Device
			}
			switch {
			case mount.Device == rootDisk, mount.Type == "tmpfs", mount.Type == "devtmpfs", mount.Type == "overlay":
				cost = lookupFree
			case mount.OnLocalDisk():
				cost = lookupReadsDisk
			}
			points[strings.Clone(mount.Point)] = cost
		})
		return points, unlessGone(err)
	})
}

// linksOnly shows securejoin nothing but the symbolic links. It takes any other name as it stands.
type linksOnly struct {
	*Host
	mounts map[string]lookupCost
}

func (linksOnly) Readlink(name string) (string, error) { return os.Readlink(name) }

func (l linksOnly) Lstat(name string) (os.FileInfo, error) {
	path, cost := l.onHost(name), lookupFree
	for folder := filepath.Dir(path); folder != "/"; folder = filepath.Dir(folder) {
		cost = max(cost, l.mounts[folder])
	}
	if _, isMountPoint := l.mounts[path]; isMountPoint || cost == lookupAsksServer {
		return nil, os.ErrNotExist
	}
	if cost == lookupReadsDisk {
		if _, err := cachedLookup(l.root, path); err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return nil, err
		}
	}
	switch _, err := os.Readlink(name); {
	case errors.Is(err, syscall.EINVAL):
		return nil, os.ErrNotExist
	case err != nil:
		return nil, err
	}
	return os.Lstat(name)
}

// FileAt says which file a task has at a path on a local disk or in memory. It is for a file that is in use, which is
// always in the kernel's cache, so it gives zero for one that is not.
func (h *Host) FileAt(ctx context.Context, task Task, path string) (File, error) {
	return readOfTask(ctx, h, task, "file "+path, func() (File, error) {
		path := "/" + strings.TrimPrefix(strings.TrimPrefix(path, task.Root), "/")
		file, err := cachedLookup(task.file("root"), path)
		if errors.Is(err, errors.ErrUnsupported) {
			file, err = cachedStat(task.file("root") + path)
		}
		if errors.Is(err, syscall.ENOTDIR) || errors.Is(err, errNotCached) {
			return File{}, nil
		}
		return file, err
	})
}

// Within reports whether a path is a directory, or is beneath it.
func Within(path, folder string) bool {
	rest, has := strings.CutPrefix(path, strings.TrimSuffix(folder, "/"))
	return has && (rest == "" || rest[0] == '/')
}

// MountOver returns the mount in which a path lies, or nil. Of two at one point, the later hides the earlier.
func MountOver(path string, mounts []Mount) *Mount {
	var over *Mount
	for i, mount := range mounts {
		if Within(path, mount.Point) && (over == nil || len(mount.Point) >= len(over.Point)) {
			over = &mounts[i]
		}
	}
	return over
}
