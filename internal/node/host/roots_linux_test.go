package host

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
)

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
