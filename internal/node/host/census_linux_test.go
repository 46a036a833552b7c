package host

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
)

// place gives a fake process what a census reads.
func place(pid int) tree {
	folder := fmt.Sprintf("/proc/%d/", pid)
	return tree{folder + "ns/mnt": "-> mnt:[1]", folder + "root": "-> /", fmt.Sprintf("%stask/%d/comm", folder, pid): "", folder + "maps": ""}
}

func tasksOf(h *Host, pid evidence.PID) ([]Task, error) {
	leader, err := h.readTask(pid)
	if err != nil {
		return nil, err
	}
	return h.tasksOf(leader)
}

func TestHandlesOfARealProcess(t *testing.T) {
	folder := t.TempDir()
	written, err := os.Create(filepath.Join(folder, "written"))
	if err != nil {
		t.Fatal(err)
	}
	defer written.Close()
	child := exec.CommandContext(t.Context(), "sleep", "600")
	child.Dir, child.Stdout, child.Env = folder, written, []string{"HOSTNAME=db-0", "KUBERNETES_SERVICE_HOST=10.96.0.1"}
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = child.Wait() })

	h := New("/")
	tasks, err := tasksOf(h, evidence.PID(child.Process.Pid))
	if err != nil || len(tasks) != 1 {
		t.Fatalf("got %v, %v", tasks, err)
	}
	handles, handlesErr := h.OpenFiles(t.Context(), tasks[0])
	table, tableErr := h.MountTable(t.Context(), tasks[0])
	if err := errors.Join(handlesErr, tableErr); err != nil {
		t.Fatal(err)
	}
	for through, path := range map[evidence.Hold]string{evidence.HoldWorkingDirectory: folder, evidence.HoldOpenFile: written.Name()} {
		handle := values.OrZero(values.Find(handles, func(h Handle) bool { return h.Through == through && h.Path == path }))
		if !handle.Writes || !slices.ContainsFunc(table, func(m Mount) bool { return m.ID == handle.Mount }) {
			t.Errorf("the %s is %+v, which writes to no mount of the table", through, handle)
		}
		want, _ := h.FileAt(t.Context(), tasks[0], path)
		got, err := h.Identify(t.Context(), tasks[0], handle)
		expect(t, File{Device: want.Device, Inode: want.Inode, HoldsData: true, Directory: path == folder}, got, err)
	}
	if slices.ContainsFunc(handles, func(h Handle) bool { return h.Path == os.DevNull && h.link == "fd/0" && h.Writes }) {
		t.Error("standard input counts as open for writing")
	}
}

func TestADaemonThatHasJustExitedCostsNoMounts(t *testing.T) {
	daemon := exec.CommandContext(t.Context(), "true")
	if err := daemon.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = daemon.Wait() })
	if err := unix.Waitid(unix.P_PID, daemon.Process.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil); err != nil {
		t.Fatal(err)
	}
	mounts, err := New("/").Mounts([]types.UID{uid}, evidence.PID(daemon.Process.Pid))
	expect(t, map[types.UID][]evidence.Mount{uid: {}}, mounts, err)
}

func TestThreadsThatShareTheirFilesAreReadOnce(t *testing.T) {
	self := evidence.PID(os.Getpid())
	if !sharesFiles(self, self) {
		t.Skip("the kernel does not allow kcmp")
	}
	tasks, err := tasksOf(New("/"), self)
	expect(t, 1, len(tasks), err)
}

func TestCensusFindsTheLiveThreadOfAZombie(t *testing.T) {
	cgroup := "/kubepods.slice/kubepods-pod" + strings.ReplaceAll(string(uid), "-", "_") + ".slice/crio-" + appID + ".scope"
	h := process(4194400, 1, "app", cgroup).with(process(4194401, 1, "app", cgroup), place(4194401), tree{
		"/proc/4194400/task/4194400/comm": "", "/proc/4194400/task/4194401/comm": "",
	}).host(t)
	tasks, err := tasksOf(h, 4194400)
	if err != nil || len(tasks) != 1 || tasks[0].PID != 4194400 || tasks[0].TID != 4194401 || tasks[0].PodUID != uid {
		t.Errorf("got %+v, %v", tasks, err)
	}
}

func TestMappedFiles(t *testing.T) {
	h := process(50, 1, "app", "/").with(place(50), tree{"/proc/50/maps": `7f00-7f01 rw-s 00000000 103:10 12     /d/my db (deleted)
7f01-7f02 r--p 00000000 08:01 99     /pods/app
7f02-7f03 r-xp 00001000 08:01 99     /pods/app
7f02-7f03 r-xp 00001000 08:01 98     /usr/lib/libc.so
7f03-7f04 rw-p 00000000 00:00 0      [heap]
`}).host(t)
	got, err := mappedFiles(Task{folder: h.direct("proc", "50")})
	want := []Handle{
		{Through: evidence.HoldMemoryMap, Path: "/d/my db", Deleted: true, Writes: true, Shared: true, File: File{Device: "259:16", Inode: 12, HoldsData: true}},
		{Through: evidence.HoldMemoryMap, Path: "/pods/app", File: File{Device: "8:1", Inode: 99, HoldsData: true}},
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

// A folder in the place of a file, or a file in the place of a link, fails the system call itself.
func TestAFailedReadIsAnError(t *testing.T) {
	census := func(h *Host) error {
		tasks, err := h.Census(t.Context(), map[evidence.PID]bool{})
		for _, task := range tasks {
			_, tableErr := h.MountTable(t.Context(), task)
			_, filesErr := h.OpenFiles(t.Context(), task)
			_, mapsErr := h.MappedFiles(t.Context(), task)
			_, launchErr := h.Launch(t.Context(), task)
			err = errors.Join(err, tableErr, filesErr, mapsErr, launchErr)
		}
		return err
	}
	search := func(costsVerdict bool) func(*Host) error {
		return func(h *Host) error {
			found, err := h.Helpers(t.Context(), HelperQuery{Holders: true, Runtime: 800, Pods: map[types.UID]evidence.RuntimePod{uid: {}}})
			if pod, seen := found[uid]; err != nil && seen && (pod.Incomplete != "") != costsVerdict {
				t.Errorf("after %v, the helpers are incomplete by %q", err, pod.Incomplete)
			}
			return err
		}
	}
	helpers, holders := search(true), search(false)
	cgroups := func(h *Host) error {
		_, err := h.Cgroups(t.Context(), []types.UID{uid})
		return err
	}
	daemon := func(h *Host) error {
		_, err := h.Daemon(t.Context(), 800)
		return err
	}
	freezer := "/sys/fs/cgroup/freezer/kubepods/pod" + string(uid)
	healthy := process(800, 1, "containerd", "/").with(
		process(40, 1, "containerd-shim", "/"), process(50, 800, "bridge", "/"), place(40), place(50), tree{
			"/proc/50/fd/3": "-> /var/log/x", "/proc/50/fdinfo/3": "pos:\t0\nflags:\t0100001\nmnt_id:\t30\n", "/proc/800/task/801/comm": "",
			"/sys/fs/cgroup/pids/kubepods/tasks": "", freezer + "/tasks": "50\n",
		})
	if err := errors.Join(census(healthy.host(t)), helpers(healthy.host(t)), cgroups(healthy.host(t)), daemon(healthy.host(t))); err != nil {
		t.Fatal(err)
	}
	for broken, readers := range map[string][]func(*Host) error{
		"/proc/50/status": {census, helpers}, "/proc/50/cgroup": {census}, "/proc/50/ns/mnt": {census}, "/proc/50/root": {census, holders},
		"/proc/50/cwd": {census, holders}, "/proc/50/fd/3": {census, holders}, "/proc/50/fdinfo/3": {census}, "/proc/50/maps": {census},
		"/proc/50/mountinfo": {census}, "/proc/50/environ": {census, helpers}, "/proc/40/cmdline": {census, helpers},
		"/proc/801/status": {daemon}, freezer + "/tasks": {cgroups}, freezer + "/freezer.state": {cgroups},
	} {
		files := healthy.with(tree{broken + "/unreadable": ""})
		delete(files, broken)
		for i, read := range readers {
			if read(files.host(t)) == nil {
				t.Errorf("reader %d passes over %s", i, broken)
			}
		}
	}
}

func TestCanonicalFollowsLinksInsideTheHost(t *testing.T) {
	got, err := tree{"/mnt/disks/a": "-> /srv/disk", "/srv": "-> var/srv"}.host(t).Canonical(t.Context(), "/mnt/disks/a/db")
	expect(t, "/var/srv/disk/db", got, err)
}

func FuzzParseMap(f *testing.F) {
	f.Add("7f00-7f01 rw-s 00000000 103:10 12")
	f.Fuzz(func(t *testing.T, line string) {
		if handle, err := parseMap(strings.Fields(line), "/x"); err == nil && !strings.Contains(string(handle.File.Device), ":") {
			t.Errorf("got %+v", handle)
		}
	})
}
