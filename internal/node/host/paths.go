package host

import (
	"context"
	"errors"
	"os"
	"strings"
	"syscall"

	securejoin "github.com/cyphar/filepath-securejoin"
)

// Canonical resolves the symbolic links in a path on the host. It only reads links, so the path may be a volume's source.
func (h *Host) Canonical(ctx context.Context, path string) (string, error) {
	return guarded(ctx, h.handles, path, func() (string, error) {
		resolved, err := securejoin.SecureJoinVFS(h.root, path, linksOnly{})
		return h.onHost(resolved), err
	})
}

// linksOnly shows securejoin nothing but the symbolic links. It takes any other name as it stands.
type linksOnly struct{}

func (linksOnly) Readlink(name string) (string, error) { return os.Readlink(name) }

func (linksOnly) Lstat(name string) (os.FileInfo, error) {
	switch _, err := os.Readlink(name); {
	case errors.Is(err, syscall.EINVAL):
		return nil, os.ErrNotExist
	case err != nil:
		return nil, err
	}
	return os.Lstat(name)
}

// FileAt says which file is at a path on the host, or zero if none is. The path must not lie in a volume.
func (h *Host) FileAt(ctx context.Context, path string) (File, error) {
	file, err := guarded(ctx, h.handles, path, func() (File, error) { return cachedStat(h.direct(path)) })
	if errors.Is(err, syscall.ENOTDIR) {
		return File{}, nil
	}
	return file, unlessGone(err)
}

// Within reports whether a path is a folder, or lies beneath it.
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
