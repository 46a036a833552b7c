package host

import (
	"cmp"
	"os"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
)

// volumePath matches wherever the kubelet's root is, as it may be reached
// through a symlink or a bind mount.
var volumePath = regexp.MustCompile(`/pods/([^/]+)/(?:(?:volumes|volumeDevices)/([^/]+)|volume-subpaths)/([^/]+)`)

// volumeAt returns the pod and volume that a path lies in.
func volumeAt(path string) (types.UID, evidence.Mount, bool) {
	if !strings.Contains(path, "/pods/") {
		return "", evidence.Mount{}, false
	}
	match := volumePath.FindStringSubmatch(path)
	if match == nil {
		return "", evidence.Mount{}, false
	}
	return types.UID(match[1]), evidence.Mount{Plugin: evidence.VolumePlugin(match[2]), Volume: match[3], Path: path}, true
}

// Mounts lists the mounts in the pods' volumes. It reads the table of PID 1
// and of the given daemons, which on OpenShift have a mount namespace of their own.
func (h *Host) Mounts(uids []types.UID, daemons ...evidence.PID) (map[types.UID][]evidence.Mount, error) {
	mounts := make(map[types.UID][]evidence.Mount, len(uids))
	for _, uid := range uids {
		mounts[uid] = []evidence.Mount{}
	}
	read := map[string]bool{}
	for _, pid := range append([]evidence.PID{1}, daemons...) {
		link, _ := os.Readlink(h.direct("proc", pid.String(), "ns", "mnt"))
		namespace := cmp.Or(link, pid.String())
		if pid == 0 || read[namespace] {
			continue
		}
		read[namespace] = true
		if err := h.addMounts(pid, mounts); err != nil && (pid == 1 || !gone(err)) {
			return nil, err
		}
	}
	return mounts, nil
}
