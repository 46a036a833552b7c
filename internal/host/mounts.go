package host

import (
	"cmp"
	"os"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/internal/diagnosis"
)

// volumePath matches wherever the kubelet's root is, as it may be reached
// through a symlink or a bind mount.
var volumePath = regexp.MustCompile(`/pods/([^/]+)/(?:(?:volumes|volumeDevices)/([^/]+)|volume-subpaths)/([^/]+)`)

// volumeAt returns the pod and volume that a path lies in.
func volumeAt(path string) (types.UID, diagnosis.Mount, bool) {
	if !strings.Contains(path, "/pods/") {
		return "", diagnosis.Mount{}, false
	}
	match := volumePath.FindStringSubmatch(path)
	if match == nil {
		return "", diagnosis.Mount{}, false
	}
	return types.UID(match[1]), diagnosis.Mount{Plugin: diagnosis.VolumePlugin(match[2]), Volume: match[3], Path: path}, true
}

// Mounts lists the mounts in the pods' volumes. It reads the table of PID 1
// and of the given daemons, which on OpenShift have a mount namespace of their own.
func (h *Host) Mounts(uids []types.UID, daemons ...diagnosis.PID) (map[types.UID][]diagnosis.Mount, error) {
	mounts := make(map[types.UID][]diagnosis.Mount, len(uids))
	for _, uid := range uids {
		mounts[uid] = []diagnosis.Mount{}
	}
	read := map[string]bool{}
	for _, pid := range append([]diagnosis.PID{1}, daemons...) {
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
