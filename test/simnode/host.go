package simnode

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/pastgrace/pastgrace/evidence"
)

const (
	socketPath = "/run/containerd/containerd.sock"
	mountTable = "/proc/1/mountinfo"
	// firstPID is above the kernel's limit, so no real process has one of ours.
	firstPID = 1 << 22
	// StartTicks is the start time of every process, a day before the present.
	StartTicks = 42
	// CNIPlugin is the program that the runtime's CNI configuration names.
	CNIPlugin = "/opt/cni/bin/overlay"
)

// Host is a directory that looks like the root of a node without systemd.
type Host struct {
	Root string

	kubelet evidence.PID
	tb      testing.TB
	mu      sync.Mutex
	lastPID evidence.PID
	mounts  []string
}

// Process is an entry of the host's process table.
type Process struct {
	PID, Parent evidence.PID
	Arguments   []string
	Cgroup      string
	// Unkillable puts it in state D, with SIGKILL pending.
	Unkillable bool
}

// ShortTempDir is tb.TempDir for a directory with sockets, whose paths may have only 108 bytes.
func ShortTempDir(tb testing.TB) string {
	tb.Helper()
	dir, err := os.MkdirTemp("", "simnode")
	Must(tb, err)
	tb.Cleanup(func() { Must(tb, os.RemoveAll(dir)) })
	return dir
}

func newHost(tb testing.TB) *Host {
	tb.Helper()
	h := &Host{Root: ShortTempDir(tb), tb: tb, lastPID: firstPID}
	h.mkdir(filepath.Dir(socketPath), "/var/lib/kubelet/pods", "/sys/fs/cgroup/kubepods.slice")
	Must(tb, os.Symlink("/run", h.Path("/var/run")))
	h.write("/sys/fs/cgroup/cgroup.controllers", "cpu memory pids\n")
	h.write("/proc/uptime", "86400.00 86400.00\n")
	h.Spawn(Process{PID: 1, Arguments: []string{"/sbin/init"}, Cgroup: "/init.scope"})
	kubelet := []string{"/usr/bin/kubelet", "--container-runtime-endpoint=unix:///var" + socketPath}
	h.kubelet = h.Spawn(Process{Parent: 1, Arguments: kubelet, Cgroup: "/system.slice/kubelet.service"}).PID
	// The agent asks the socket for the runtime's PID, which is this process's.
	h.Spawn(Process{PID: evidence.PID(os.Getpid()), Parent: 1, Arguments: []string{"/usr/bin/containerd"}, Cgroup: "/system.slice/containerd.service"})
	h.write(CNIPlugin, "")
	h.Mount("/")
	return h
}

// Path turns a path on the host into one on this machine.
func (h *Host) Path(path string) string { return filepath.Join(h.Root, path) }

// Spawn adds or rewrites a process, and gives it a PID if it has none.
func (h *Host) Spawn(p Process) Process {
	if p.PID == 0 {
		h.mu.Lock()
		h.lastPID++
		p.PID = h.lastPID
		h.mu.Unlock()
	}
	command := fmt.Sprintf("%.15s", filepath.Base(p.Arguments[0]))
	state, wchan, pending := "S", "do_epoll_wait", 0
	if p.Unkillable {
		state, wchan, pending = "D", "rpc_wait_bit_killable", 1<<(syscall.SIGKILL-1)
	}
	folder := "/proc/" + p.PID.String()
	h.mkdir(folder + "/task/" + p.PID.String())
	h.mkdir(folder + "/ns")
	for link, target := range map[string]string{"/ns/mnt": "mnt:[4026531841]", "/root": "/"} {
		if err := os.Symlink(target, h.Path(folder+link)); !os.IsExist(err) {
			Must(h.tb, err)
		}
	}
	h.write(folder+"/cmdline", strings.Join(p.Arguments, "\x00")+"\x00")
	h.write(folder+"/environ", "PASSWORD="+Secret+"\x00")
	h.write(folder+"/cgroup", "0::"+p.Cgroup+"\n")
	h.write(folder+"/wchan", wchan)
	h.write(folder+"/stat", fmt.Sprintf("%d (%s) %s %d%s %d%s\n",
		p.PID, command, state, p.Parent, strings.Repeat(" 0", 17), StartTicks, strings.Repeat(" 0", 30)))
	h.write(folder+"/status", fmt.Sprintf("Name:\t%s\nState:\t%s\nTgid:\t%d\nPPid:\t%d\nNSpid:\t%[3]d\nSigPnd:\t%016[5]x\nvoluntary_ctxt_switches:\t7\n",
		command, state, p.PID, p.Parent, pending))
	return p
}

// StopKubelet ends the kubelet's process.
func (h *Host) StopKubelet() { h.remove("/proc/" + h.kubelet.String()) }

// Mount adds mount points to the host's table.
func (h *Host) Mount(points ...string) {
	// The processes' links lead to a real directory, whose real mount must not pass for one of these.
	const firstID = 1 << 20
	h.changeMounts(func() {
		for _, point := range points {
			h.mounts = append(h.mounts, fmt.Sprintf("%d 1 0:50 / %s rw,relatime shared:1 - ext4 /dev/sdb rw\n", firstID+len(h.mounts), point))
		}
	})
}

func (h *Host) unmountBelow(folder string) {
	h.changeMounts(func() {
		h.mounts = slices.DeleteFunc(h.mounts, func(line string) bool { return strings.Contains(line, folder) })
	})
}

func (h *Host) changeMounts(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
	h.write(mountTable, strings.Join(h.mounts, ""))
}

// HangReads makes every read of a file block forever, as on a dead mount.
func (h *Host) HangReads(path string) {
	Must(h.tb, syscall.Mkfifo(h.Path(path)+".new", 0o600))
	Must(h.tb, os.Rename(h.Path(path)+".new", h.Path(path)))
}

// write never shows a reader half a file, as the kernel would not.
func (h *Host) write(path, content string) {
	h.mkdir(filepath.Dir(path))
	Must(h.tb, os.WriteFile(h.Path(path)+".new", []byte(content), 0o600))
	Must(h.tb, os.Rename(h.Path(path)+".new", h.Path(path)))
}

func (h *Host) mkdir(paths ...string) {
	for _, path := range paths {
		Must(h.tb, os.MkdirAll(h.Path(path), 0o700))
	}
}

func (h *Host) remove(path string) { Must(h.tb, os.RemoveAll(h.Path(path))) }
