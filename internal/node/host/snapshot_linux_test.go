package host

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
)

func TestReadersShareOneSnapshotUntilItIsDropped(t *testing.T) {
	h := process(50, 1, "app", "/").with(place(50), tree{"/proc/50/fd/3": "-> socket:[7]"}).host(t)
	read := func() []int {
		table, tableErr := h.processes(t.Context())
		files, filesErr := h.descriptors(t.Context(), h.taskOf(evidence.Thread{PID: 50, TID: 50}))
		if err := errors.Join(tableErr, filesErr); err != nil {
			t.Fatal(err)
		}
		return []int{len(table), len(files.sockets)}
	}
	expect(t, []int{2, 1}, read(), nil)
	err := os.RemoveAll(h.direct("proc", "50"))
	expect(t, []int{2, 1}, read(), err)
	h.DropSnapshot()
	expect(t, []int{1, 0}, read(), nil)
}

func TestALargeDescriptorTableIsReadWholeAndKeptSmall(t *testing.T) {
	logs, segments := t.TempDir(), t.TempDir()
	child := exec.CommandContext(t.Context(), "sleep", "600")
	inherit := func(path string, flags int) {
		file, err := os.OpenFile(path, flags, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = file.Close() })
		child.ExtraFiles = append(child.ExtraFiles, file)
	}
	for i := range 400 {
		inherit(filepath.Join(logs, fmt.Sprint(i)), os.O_CREATE|os.O_RDWR)
		inherit(filepath.Join(segments, fmt.Sprint(i)), os.O_CREATE|os.O_RDONLY)
	}
	lastFile, lastFolder := filepath.Join(t.TempDir(), "db"), filepath.Join(segments, "folder")
	inherit(lastFile, os.O_CREATE|os.O_WRONLY)
	if err := os.Mkdir(lastFolder, 0o700); err != nil {
		t.Fatal(err)
	}
	inherit(lastFolder, os.O_RDONLY)
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = child.Wait() })

	h, pid := New("/"), evidence.PID(child.Process.Pid)
	handles, err := h.OpenFiles(t.Context(), h.taskOf(evidence.Thread{PID: pid, TID: pid}))
	if err != nil || len(handles) > allKept+10 {
		t.Errorf("kept %d handles (%v)", len(handles), err)
	}
	for _, path := range []string{lastFile, lastFolder} {
		if !slices.ContainsFunc(handles, func(h Handle) bool { return h.Path == path }) {
			t.Errorf("%s is missing", path)
		}
	}
}

func TestTheMemoryOfAProcessThatHoldsItsLockIsNotRead(t *testing.T) {
	for call, locked := range map[int]bool{unix.SYS_MMAP: true, unix.SYS_WRITE: false} {
		h := process(50, 1, "app", "/").with(place(50), tree{
			"/proc/50/task/51/comm": "", "/proc/51/status": "State:\tD (disk sleep)\n", "/proc/51/syscall": fmt.Sprint(call, " 0x0"),
		}).host(t)
		task := h.taskOf(evidence.Thread{PID: 50, TID: 50})
		_, mapsErr := h.MappedFiles(t.Context(), task)
		_, launchErr := h.Launch(t.Context(), task)
		if errors.Is(mapsErr, ErrMemoryLocked) != locked || errors.Is(launchErr, ErrMemoryLocked) != locked {
			t.Errorf("in system call %d: %v, %v", call, mapsErr, launchErr)
		}
	}
}

func TestPID2IsSearchedWhereItIsAnOrdinaryProcess(t *testing.T) {
	for memory, want := range map[string]int{"": 0, "VmSize:\t4 kB\n": 2} {
		files := process(2, 0, "two", "/").with(process(50, 2, "child", "/"), place(2), place(50))
		files["/proc/2/status"] += memory
		files["/proc/50/status"] += memory
		tasks, err := files.host(t).Census(t.Context(), map[evidence.PID]bool{})
		expect(t, want, len(values.Filter(tasks, func(t Task) bool { return t.PID != 1 })), err)
	}
}
