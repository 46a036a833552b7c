package simnode

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func (h *Host) spawnWorker() string {
	return "/proc/" + h.Spawn(Process{Parent: 1, Arguments: []string{"worker"}, Cgroup: "/system.slice/worker.service"}).PID.String()
}

// Crowd adds processes of no pod and other pods' tmpfs mounts, until the host has that many.
func (h *Host) Crowd(processes, mounts int) {
	entries, err := filepath.Glob(h.Path("/proc/[0-9]*"))
	Must(h.tb, err)
	for range processes - len(entries) {
		h.spawnWorker()
	}
	h.changeMounts(func() {
		for i := len(h.mounts); i < mounts; i++ {
			h.mounts = append(h.mounts, fmt.Sprintf(
				"%d 2 0:%[1]d / /var/lib/kubelet/pods/%036[1]d/volumes/kubernetes.io~secret/tls rw,relatime shared:%[1]d - tmpfs tmpfs rw,size=1024k\n", i+1000))
		}
	})
}

// SpawnWithFiles adds a process that writes to that many files on the root filesystem, a hundred in each directory.
func (h *Host) SpawnWithFiles(count int) {
	folder := h.spawnWorker()
	h.mkdir(folder+"/fd", folder+"/fdinfo")
	h.write(folder+"/written", "pos:\t0\nflags:\t0100002\nmnt_id:\t2\n")
	for i := range count {
		Must(h.tb, os.Symlink(fmt.Sprintf("/srv/log/topic-%d/%d.log", i/100, i), h.Path(fmt.Sprint(folder, "/fd/", i))))
		Must(h.tb, os.Symlink("../written", h.Path(fmt.Sprint(folder, "/fdinfo/", i))))
	}
}

// CopyMountNamespace adds processes that each have a copy of the host's mounts, as a sandboxed service has.
func (h *Host) CopyMountNamespace(count int) {
	for i := 1; i <= count; i++ {
		folder, offset := h.spawnWorker(), i*100_000
		h.remove(folder + "/ns/mnt")
		Must(h.tb, os.Symlink(fmt.Sprintf("mnt:[%d]", offset), h.Path(folder+"/ns/mnt")))
		var table strings.Builder
		for _, line := range h.mounts {
			var id, parent int
			_, err := fmt.Sscan(line, &id, &parent)
			Must(h.tb, err)
			fmt.Fprintf(&table, "%d %d %s", id+offset, parent+offset, strings.SplitN(line, " ", 3)[2])
		}
		h.write(folder+"/mountinfo", table.String())
	}
}
