package host

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
)

const mountTable = `1 0 8:1 / / rw - ext4 /dev/sda1 rw
2 1 8:16 / /mnt/disk rw - xfs /dev/sdb rw
3 1 0:70 / /mnt/a rw - nfs4 alive:/x rw,addr=192.0.2.1
4 1 0:71 / /mnt/b rw - nfs4 dead:/x rw,addr=192.0.2.2
5 1 0:72 / /mnt/s3 rw - fuse.s3fs s3fs rw
`

func blockedIn(wchan, call string) tree {
	return tree{
		"/proc/1/mountinfo": mountTable, "/proc/50/mountinfo": mountTable, "/proc/50/wchan": wchan, "/proc/50/syscall": call,
		"/proc/50/status": "Name:\tdd\nState:\tD (disk sleep)\nTgid:\t50\n",
	}
}

func TestWhatABlockedThreadWaitsFor(t *testing.T) {
	const socket = "0: 0100007F:02BC %s:0801 %s 00000000:00000000 00:00000000 00000000 0 0 1 1 0 100 0 0 10 0\n"
	node := process(60, 1, "s3fs", "/system.slice/s3.service").with(tree{
		"/proc/1/net/tcp":                                    "heading\n" + fmt.Sprintf(socket, "010200C0", "01") + fmt.Sprintf(socket, "020200C0", "02"),
		"/proc/60/fd/3":                                      "-> /dev/fuse",
		"/sys/fs/fuse/connections/72/waiting":                "1\n",
		"/sys/dev/block/8:16":                                "-> ../../devices/host2/session4/block/sdb",
		"/sys/devices/host2/session4/block/sdb/device/state": "transport-offline\n",
		"/sys/class/iscsi_session/session4/targetname":       "iqn.2026-01.com.example:db\n",
		"/proc/50/fdinfo/3":                                  "pos:\t0\nflags:\t01\nmnt_id:\t1\n",
		"/proc/50/mem":                                       strings.Repeat(" ", 16) + "/mnt/a/file\x00",
	})
	for name, c := range map[string]struct {
		files tree
		want  string
	}{
		"a descriptor names the mount":       {blockedIn("percpu_rwsem_wait", "1 0x3 0x0"), "/dev/sda1"},
		"a path names it":                    {blockedIn("rpc_wait_bit_killable", "257 0xffffff9c 0x10"), "alive:/x up"},
		"one of two servers does not answer": {blockedIn("rpc_wait_bit_killable", "-1 0x0 0x0"), "dead:/x unanswered"},
		"the only FUSE mount":                {blockedIn("request_wait_answer", "-1 0x0 0x0"), "s3fs s3.service"},
		"one of two disks is offline":        {blockedIn("jbd2_log_wait_commit", "-1 0x0 0x0"), "/dev/sdb transport-offline iqn.2026-01.com.example:db"},
		"nothing tells several apart":        {blockedIn("folio_wait_bit_common", "-1 0x0 0x0"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			found, err := node.with(c.files).host(t).Blockages(t.Context(), BlockageQuery{Threads: []evidence.PID{50}})
			var words []string
			for _, wait := range found.Waits {
				s := wait.Storage
				words = strings.Fields(fmt.Sprintln(s.Source, s.Link, s.Daemon.Unit, s.Disk.State, s.Disk.Target))
			}
			expect(t, c.want, strings.Join(words, " "), err)
		})
	}
}

func TestKernelHoldersAndForgottenContainers(t *testing.T) {
	const volume, bundles = podFolder + "/volumes/kubernetes.io~empty-dir/cache", "/run/containerd/task/k8s.io/"
	h := process(40, 1, "containerd-shim", "/").with(tree{
		"/proc/40/cmdline":                   "/usr/bin/containerd-shim-runc-v2\x00-id\x00" + sandboxID + "\x00",
		"/proc/40/cwd":                       "-> " + bundles + sandboxID,
		bundles + appID + "/options.json":    `{"root": "/run/oci"}`,
		"/run/oci/k8s.io/other/state.json":   "",
		"/sys/block/loop3/loop/backing_file": volume + "/disk.img\n",
		"/sys/block/loop3/holders/dm-0":      "",
		"/sys/block/dm-0/dm/name":            "crypt\n",
		"/proc/swaps":                        "Filename Type Size Used Priority\n" + volume + "/swap file 1 0 -2\n",
		"/proc/1/mountinfo":                  "2 1 0:9 / " + volume + " rw - tmpfs x rw\n3 2 0:8 / " + volume + "/in rw - tmpfs x rw\n",
	}).host(t)
	got, err := h.Helpers(t.Context(), HelperQuery{Holders: true, Pods: map[types.UID]evidence.RuntimePod{uid: {
		Sandboxes:  []evidence.Sandbox{{ID: evidence.ContainerID(sandboxID)}},
		Containers: []evidence.Container{{ID: evidence.ContainerID(appID), Running: true}},
	}}})
	expect(t, []evidence.KernelHolder{
		{Kind: evidence.LoopDevice, Path: volume + "/disk.img", Device: "/dev/loop3", Mapping: "crypt", Volume: "cache"},
		{Kind: evidence.SwapFile, Path: volume + "/swap", Volume: "cache"},
		{Kind: evidence.NestedMount, Path: volume + "/in", Volume: "cache"},
	}, got[uid].KernelHolders, err)
	expect(t, map[evidence.ContainerID]string{evidence.ContainerID(appID): "/run/oci/k8s.io/" + appID}, got[uid].Forgotten, nil)
}

func TestResources(t *testing.T) {
	const slice = "/sys/fs/cgroup/system.slice"
	h := process(800, 1, "containerd", "/../../system.slice/containerd.service").with(tree{
		slice + "/pids.max": "100\n", slice + "/pids.current": "98\n",
		slice + "/containerd.service/pids.max": "max\n", slice + "/containerd.service/pids.current": "90\n",
		"/proc/loadavg": "9.00 8.00 7.00 12/400 999\n", "/proc/sys/kernel/pid_max": "32768\n", "/sys/devices/system/cpu/online": "0-3\n",
		"/proc/1/mountinfo": "1 0 8:1 / / rw - ext4 /dev/sda1 ro\n",
	}).host(t)
	got, err := h.Resources(t.Context(), ResourceQuery{KubeletRoot: defaultRoot, Daemons: []evidence.PID{0, 800}})
	expect(t, &evidence.Resources{
		Filesystems: []evidence.UnwritableFilesystem{{Point: "/", Source: "/dev/sda1", Problem: evidence.ReadOnly}},
		Limits:      []evidence.Limit{{Kind: evidence.Tasks, File: slice + "/pids.max", Used: 98, Allowed: 100}},
		Pressure:    evidence.Pressure{CPUs: 4, Runnable: 12},
	}, got, err)
}
