package host

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
)

const (
	uid       types.UID = "0f4d2c1e-6a57-4b0e-9c11-3d5e7f9a1b2c"
	podFolder           = defaultRoot + "/pods/" + string(uid)
)

var (
	appID     = strings.Repeat("a", 64)
	sandboxID = strings.Repeat("5", 64)
	blocked   = evidence.Thread{PID: 41, TID: 42, Command: "worker", State: evidence.StateBlocked, Wchan: "nfs_wait_on_request", Dying: true, Switches: 12}
)

func expect[T any](t *testing.T, want, got T, err error) {
	t.Helper()
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestCgroups(t *testing.T) {
	const top = "/sys/fs/cgroup"
	slice := "kubepods-burstable-pod" + strings.ReplaceAll(string(uid), "-", "_") + ".slice"
	v2 := tree{top + "/cgroup.controllers": ""}
	thread := tree{
		"/proc/42/status": "Name:\tworker\nState:\tD (disk sleep)\nTgid:\t41\nSigPnd:\t0000000000000000\nShdPnd:\t0000000000000100\nvoluntary_ctxt_switches:\t10\nnonvoluntary_ctxt_switches:\t2\n",
		"/proc/42/wchan":  "nfs_wait_on_request",
	}
	holding := func(path, freezer string) evidence.Cgroup {
		return evidence.Cgroup{Path: path, Groups: []evidence.Group{{Container: evidence.ContainerID(appID), Freezer: freezer, Count: 1, Threads: []evidence.Thread{blocked}}}}
	}
	systemdPod, plainPod := top+"/kubepods.slice/kubepods-burstable.slice/"+slice, "/kubepods/pod"+string(uid)
	rootedPod := top + "/kubelet.slice/kubelet-kubepods.slice/kubelet-" + slice
	for name, c := range map[string]struct {
		files tree
		want  evidence.Cgroup
	}{
		"v2, systemd driver":  {v2.with(tree{systemdPod + "/cri-containerd-" + appID + ".scope/cgroup.threads": "42\n"}), holding(systemdPod, "")},
		"v2, cgroupfs driver": {v2.with(tree{top + plainPod + "/" + appID + "/nested/cgroup.threads": "42\n"}), holding(top+plainPod, "")},
		"v2, --cgroup-root":   {v2.with(tree{rootedPod + "/crio-" + appID + ".scope/cgroup.threads": "42\n"}), holding(rootedPod, "")},
		"v2, empty":           {v2.with(tree{systemdPod + "/cgroup.threads": ""}), evidence.Cgroup{Path: systemdPod}},
		"v2, gone":            {v2.with(tree{top + "/kubepods.slice/cgroup.threads": ""}), evidence.Cgroup{}},
		"v1, frozen from above": {tree{
			top + "/freezer" + plainPod + "/freezer.state":               "FROZEN\n",
			top + "/freezer" + plainPod + "/" + appID + "/freezer.state": "FROZEN\n",
			top + "/freezer" + plainPod + "/" + appID + "/tasks":         "42\n",
			top + "/pids" + plainPod + "/" + appID + "/tasks":            "42\n",
		}, holding(top+"/freezer"+plainPod, top+"/freezer"+plainPod+"/freezer.state")},
		"v1, an empty leftover in an unmanaged hierarchy": {tree{top + "/pids/kubepods/tasks": "", top + "/systemd" + plainPod + "/tasks": ""}, evidence.Cgroup{}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := c.files.with(thread).host(t).Cgroups(t.Context(), []types.UID{uid})
			expect(t, map[types.UID]evidence.Cgroup{uid: c.want}, got, err)
		})
	}
	for name, files := range map[string]tree{
		"no kubepods":           v2,
		"another PID namespace": v2.with(tree{top + "/kubepods.slice/cgroup.threads": "", "/proc/self": "-> 4194305"}),
	} {
		if got, err := files.host(t).Cgroups(t.Context(), []types.UID{uid}); err == nil || got != nil {
			t.Errorf("%s: got %v, %v; want it unseen", name, got, err)
		}
	}
}

func TestMountsIncludeTheKubeletsOwnNamespace(t *testing.T) {
	line := func(path string) string {
		return "30 1 0:5 / " + path + " rw - nfs4 server:/x rw,clientaddr=192.0.2.1,addr=192.0.2.7,hard\n"
	}
	volume, subPath := podFolder+"/volumes/kubernetes.io~csi/pv-1/mount", podFolder+"/volume-subpaths/pv-1/app/0"
	got, err := tree{
		"/proc/1/mountinfo":   line("/") + line(volume) + line(defaultRoot+"/pods/other/volumes/kubernetes.io~nfs/x"),
		"/proc/900/mountinfo": line(volume) + line(subPath),
	}.host(t).Mounts([]types.UID{uid, "clean"}, 900, 0)
	origin := evidence.MountOrigin{ID: 30, Device: "0:5", Root: "/", Source: "server:/x", Address: "192.0.2.7"}
	expect(t, map[types.UID][]evidence.Mount{"clean": {}, uid: {
		{Volume: "pv-1", Plugin: evidence.CSIPlugin, Path: volume, Type: "nfs4", MountOrigin: origin},
		{Volume: "pv-1", Path: subPath, Type: "nfs4", MountOrigin: origin},
	}}, got, err)
}

func TestFolders(t *testing.T) {
	checkpoint := fmt.Sprintf(`{"ClaimInfoStateList":[{"ClaimName":"gpu","PodUIDs":{%q:{}},"DriverState":{"gpu.example.com":{"Devices":[]}}}]}`, uid)
	csi, block := podFolder+"/volumes/kubernetes.io~csi/pv-1", podFolder+"/volumeDevices/kubernetes.io~csi/pv-2"
	h := tree{
		csi + "/vol_data.json":             `{"driverName": "disk.example.com"}`,
		block:                              "-> /dev/nowhere",
		defaultRoot + "/dra_manager_state": fmt.Sprintf(`{"Data": %q}`, checkpoint),
	}.host(t)
	got, err := h.Folders(t.Context(), defaultRoot, []types.UID{uid, "clean"}, map[types.UID][]evidence.Mount{uid: {}})
	expect(t, map[types.UID]evidence.Folder{"clean": {}, uid: {
		Volumes: []evidence.Volume{{Name: "pv-1", Plugin: evidence.CSIPlugin, Path: csi, Driver: "disk.example.com"}, {Name: "pv-2", Plugin: evidence.CSIPlugin, Path: block, Block: true}},
		Claims:  []evidence.Claim{{Name: "gpu", Drivers: []string{"gpu.example.com"}}},
	}}, got, err)

	mountedOver := map[types.UID][]evidence.Mount{uid: {{Volume: "pv-1", Plugin: evidence.CSIPlugin, Path: csi}}}
	if got, _ = h.Folders(t.Context(), defaultRoot, []types.UID{uid}, mountedOver); got[uid].Volumes[0].Driver != "" {
		t.Error("read a file below a mount point")
	}
	if got, err = h.Folders(t.Context(), "/wrong/root", []types.UID{uid}, nil); err == nil {
		t.Errorf("a wrong root looks clean: %v", got)
	}
}

func TestABlockedReadCostsOnlyItsOwnPod(t *testing.T) {
	const volume = podFolder + "/volumes/kubernetes.io~csi/pv-1"
	h := tree{volume + "/mount": ""}.host(t)
	fifo := h.direct(volume, "vol_data.json")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.WriteFile(fifo, nil, 0o600) })
	for range 2 * poolSize {
		got, err := h.Folders(t.Context(), defaultRoot, []types.UID{uid, "other"}, map[types.UID][]evidence.Mount{uid: {}})
		if _, seen := got[uid]; seen || len(got) != 1 || err == nil || !strings.Contains(err.Error(), "blocked") {
			t.Fatalf("got %v, %v", got, err)
		}
	}
}

func TestHelpers(t *testing.T) {
	sleeping := func(pid evidence.PID, command string) evidence.Thread {
		return evidence.Thread{PID: pid, TID: pid, Command: command, State: evidence.StateSleeping}
	}
	h := process(800, 1, "containerd", "/").with(
		process(40, 1, "containerd-shim", "/", "-id", sandboxID), process(41, 40, "app", "/"),
		process(45, 1, "containerd-shim", "/", "-id", strings.Repeat("9", 64)),
		process(50, 800, "bridge", "/"), process(51, 50, "host-local", "/"), process(52, 51, "sleep", "/"),
		process(60, 1, "backup", "/"),
		tree{
			"/proc/50/environ":        "CNI_COMMAND=DEL\x00TOKEN=secret\x00CNI_PATH=/opt/cni/bin\x00CNI_CONTAINERID=" + sandboxID + "\x00",
			"/opt/cni/bin/host-local": "",
			"/proc/60/exe":            "-> /run/containerd/io.containerd.runtime.v2.task/k8s.io/" + appID + "/rootfs/backup",
			"/proc/60/fdinfo/3":       "pos:\t0\nflags:\t01\nmnt_id:\t1\n",
			"/proc/60/fd/3":           "-> " + podFolder + "/volumes/kubernetes.io~empty-dir/cache/log (deleted)",
			"/proc/800/fd/3":          "-> " + podFolder + "/volumes/kubernetes.io~empty-dir/cache/x",
		}).host(t)
	got, err := h.Helpers(t.Context(), HelperQuery{Holders: true, Runtime: 800, Pods: map[types.UID]evidence.RuntimePod{uid: {
		Sandboxes:  []evidence.Sandbox{{ID: evidence.ContainerID(sandboxID)}},
		Containers: []evidence.Container{{ID: evidence.ContainerID(appID)}},
	}}})
	expect(t, map[types.UID]evidence.Helpers{uid: {
		Shims: []evidence.Shim{{Thread: sleeping(40, "containerd-shim"), Children: []evidence.Thread{sleeping(41, "app")}}},
		CNI:   []evidence.CNICall{{Verb: "DEL", Plugin: sleeping(51, "host-local"), Chain: []evidence.Thread{sleeping(50, "bridge"), sleeping(51, "host-local"), sleeping(52, "sleep")}}},
		Holders: []evidence.Holder{
			{Thread: sleeping(60, "backup"), Through: "executable", Rootfs: evidence.ContainerID(appID)},
			{Thread: sleeping(60, "backup"), Through: "open file", Volume: "cache"},
		},
	}}, got, err)
}

func FuzzParseStatus(f *testing.F) {
	f.Add("Name:\tx\x1b[2J\nState:\tD (disk sleep)\nTgid:\t-1\nSigPnd:\t100\n")
	f.Add("State:\n")
	f.Fuzz(func(t *testing.T, status string) {
		got := parseStatus(7, status)
		if got.TID != 7 || got.PID < 0 || got.Command != text.Clean(got.Command) || string(got.State) != text.Clean(string(got.State)) {
			t.Errorf("got %+v", got)
		}
	})
}
