package host

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
)

func TestSuperblocks(t *testing.T) {
	got, err := tree{
		"/sys/fs/ext4/features/x": "", "/sys/fs/ext4/dm-0/x": "", "/proc/fs/jbd2/dm-0-8/info": "", "/proc/fs/jbd2/sdc-8/info": "",
		"/sys/class/block/dm-0/dev": "253:0\n", "/sys/class/block/dm-0/dm/name": "vg-db\n", "/sys/class/block/sdc/dev": "8:32\n",
		"/sys/fs/btrfs/features/x": "", "/sys/fs/btrfs/0a-1b/devices/sdd": "", "/sys/class/block/sdd/dev": "8:48\n",
		"/sys/class/bdi/0:70/x": "", "/sys/class/bdi/8:0/x": "", "/sys/class/bdi/cifs-3/x": "",
		"/proc/1/net/nfsfs/volumes": "NV SERVER   PORT DEV          FSID  FSC\nv4 c0000207  801 0:70         4d:0  no\n",
		"/proc/1/net/nfsfs/servers": "NV SERVER   PORT USE HOSTNAME\nv4 c0000207  801   1 filer\n",
		"/proc/fs/cifs/Stats":       "CIFS Session: 1\n\n1) \\\\filer\\share\tDISCONNECTED \nSMBs: 9\n",
	}.host(t).Superblocks(t.Context())
	expect(t, Superblocks{Count: map[string]int{"btrfs": 1, "cifs": 1}, Live: []Superblock{
		{Type: "ext4", Device: "253:0", Sources: []string{"/dev/mapper/vg-db", "/dev/dm-0"}},
		{Type: "ext4", Device: "8:32", Sources: []string{"/dev/sdc"}},
		{Type: "btrfs", Sources: []string{"/dev/sdd"}, Disks: []evidence.Device{"8:48"}},
		{Type: "nfs", Device: "0:70", Sources: []string{"filer"}, Address: "192.0.2.7"},
		{Type: "cifs", Sources: []string{"//filer/share"}},
	}}, got, err)
}

func TestCanonicalDoesNotEnterANetworkFilesystemOrAnAutomount(t *testing.T) {
	for filesystem, want := range map[string]string{
		"0:70 / /mnt/a rw - nfs4 filer:/x rw": "/mnt/a/link", "0:71 / /mnt/a rw - autofs systemd-1 rw": "/mnt/a/link",
		"8:16 / /mnt/a rw - xfs /dev/sdb rw": "/srv",
	} {
		h := tree{"/mnt/a/link": "-> /srv", "/proc/1/mountinfo": "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n2 1 " + filesystem + "\n"}.host(t)
		got, err := h.Canonical(t.Context(), "/mnt/a/link")
		expect(t, want, got, err)
	}
}

func TestConfiguredMountPoints(t *testing.T) {
	got, err := tree{
		"/etc/fstab": "# /dev/sdc /old ext4\n/dev/sdb /data/ xfs defaults 0 0\n", `/etc/systemd/system/mnt-k8s\x2ddisks-0.mount`: "",
		"/etc/systemd/system/kubelet.service": "",
	}.host(t).ConfiguredMountPoints(t.Context())
	expect(t, []string{"/data", "/mnt/k8s-disks/0"}, got, err)
}

func TestAMountThroughALocalPortIsATunnel(t *testing.T) {
	for options, want := range map[string]bool{"port=20049,addr=127.0.0.1": true, "addr=127.0.0.1": false, "port=20049,addr=192.0.2.7": false} {
		line := "30 1 0:5 / " + podFolder + "/volumes/kubernetes.io~csi/pv-1/mount rw - nfs4 127.0.0.1:/ rw," + options + "\n"
		got, err := tree{"/proc/1/mountinfo": line}.host(t).Mounts([]types.UID{uid})
		expect(t, want, got[uid][0].Tunnel, err)
	}
}

var podSlice = "kubepods-pod" + strings.ReplaceAll(string(uid), "-", "_") + ".slice"

func TestContainersOfARuntimeWithAnotherCgroupDriver(t *testing.T) {
	container := "/system.slice/containerd.service/" + podSlice + ":cri-containerd:" + appID
	h := process(50, 1, "app", container).with(tree{
		"/sys/fs/cgroup/cgroup.controllers": "", "/sys/fs/cgroup/kubepods.slice/" + podSlice + "/cgroup.threads": "",
		"/sys/fs/cgroup" + container + "/cgroup.threads": "50\n",
	}).host(t)
	got, err := h.Cgroups(t.Context(), []types.UID{uid})
	if groups := got[uid].Groups; err != nil || len(groups) != 1 || string(groups[0].Container) != appID || !h.CgroupDriversDiffer() {
		t.Errorf("got %+v, %v", got, err)
	}
	expect(t, uid, podOfCgroups("0::"+container+"\n"), nil)
}

func TestAThreadInsideExitCountsInItsCgroup(t *testing.T) {
	container := "/kubepods.slice/" + podSlice + "/cri-containerd-" + appID + ".scope"
	folder := "/sys/fs/cgroup" + container
	got, err := process(50, 1, "app", container).with(place(50), process(60, 1, "other", "/"), place(60), tree{
		"/sys/fs/cgroup/cgroup.controllers": "", folder + "/cgroup.threads": "",
		folder + "/cgroup.events": "populated 1\nfrozen 0\n", folder + "/cgroup.stat": "nr_descendants 0\n",
	}).host(t).Cgroups(t.Context(), []types.UID{uid})
	if groups := got[uid].Groups; err != nil || len(groups) != 1 || groups[0].Count != 1 || groups[0].Threads[0].PID != 50 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestThePauseProcessIsKnownWithoutTheRuntime(t *testing.T) {
	h := process(40, 1, "containerd-shim", "/").with(process(41, 40, "pause", "/"), process(42, 40, "pause", "/"), tree{
		"/proc/40/cmdline": "/usr/bin/containerd-shim-runc-v2\x00-id\x00" + sandboxID + "\x00",
	}).host(t)
	groups := []evidence.Group{
		{Container: evidence.ContainerID(sandboxID), Count: 1, Threads: []evidence.Thread{{PID: 41, TID: 41}}},
		{Container: evidence.ContainerID(appID), Count: 1, Threads: []evidence.Thread{{PID: 42, TID: 42}}},
	}
	h.MarkSandboxes(t.Context(), map[types.UID]evidence.Cgroup{uid: {Groups: groups}})
	expect(t, []bool{true, false}, []bool{groups[0].Sandbox, groups[1].Sandbox}, nil)
}
