package host

import (
	"errors"
	"os"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/pastgrace/pastgrace/evidence"
)

// spaceProblem asks a local filesystem whether it takes writes. It goes by what is free for root, as which the daemons run.
func spaceProblem(mountPoint string) (evidence.FilesystemProblem, error) {
	// XFS stays "rw" and answers statfs after a shutdown, but fails getattr.
	if _, err := cachedStat(mountPoint); errors.Is(err, unix.EIO) {
		return evidence.ShutDown, nil
	}
	var stat unix.Statfs_t
	if err := unix.Statfs(mountPoint, &stat); err != nil {
		return "", &os.PathError{Op: "statfs", Path: mountPoint, Err: err}
	}
	return problemIn(stat), nil
}

func problemIn(stat unix.Statfs_t) evidence.FilesystemProblem {
	const (
		// ext4 holds back up to 16 MiB for its own metadata, and reports it as free.
		ext4HeldBack = 17 << 20
		// XFS refuses to create a file once it cannot reserve blocks for the worst case of the transaction.
		xfsHeldBack = 1 << 20
	)
	free := stat.Bfree * uint64(stat.Bsize)
	switch {
	case stat.Blocks > 0 && stat.Bavail == 0 && free < ext4HeldBack, stat.Type == unix.XFS_SUPER_MAGIC && free < xfsHeldBack:
		return evidence.NoSpace
	case stat.Files > 0 && stat.Ffree == 0:
		return evidence.NoInodes
	}
	return ""
}

// networkOptions returns the options of each network filesystem in a mount table.
func networkOptions(file string) (map[evidence.Device]mountOptions, error) {
	table, err := open(file)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	options := map[evidence.Device]mountOptions{}
	_, err = mountinfo.GetMountsFromReader(table, func(info *mountinfo.Info) (skip, stop bool) {
		if storageKindOf(info.FSType).remote() {
			options[device(info.Major, info.Minor)] = parseOptions(info.VFSOptions)
		}
		return true, false
	})
	return options, err
}
