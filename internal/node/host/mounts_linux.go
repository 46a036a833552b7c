package host

import (
	"os"
	"slices"

	"github.com/moby/sys/mountinfo"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
)

func (h *Host) addMounts(pid evidence.PID, mounts map[types.UID][]evidence.Mount) error {
	table, err := os.Open(h.direct("proc", pid.String(), "mountinfo"))
	if err != nil {
		return err
	}
	defer table.Close()
	_, err = mountinfo.GetMountsFromReader(table, func(info *mountinfo.Info) (skip, stop bool) {
		uid, mount, ok := volumeAt(info.Mountpoint)
		mount.Type = info.FSType
		if known, wanted := mounts[uid]; ok && wanted && !slices.Contains(known, mount) {
			mounts[uid] = append(known, mount)
		}
		return true, false // nothing need be kept of a table that can be huge
	})
	return err
}
