package host

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pastgrace/pastgrace/evidence"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func awaitCall(t *testing.T, tid, number int) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		call, err := os.ReadFile("/proc/" + strconv.Itoa(tid) + "/syscall")
		if err != nil {
			t.Skipf("this machine does not show system calls: %v", err)
		}
		if strings.HasPrefix(string(call), strconv.Itoa(number)+" ") {
			return
		}
	}
	t.Fatalf("thread %d never entered system call %d", tid, number)
}

// operandWhileOpening has a thread of the test wait in openat for a FIFO, whose path is at the start of memory.
func operandWhileOpening(t *testing.T, fifo string, memory []byte, meanwhile func()) operand {
	tids := make(chan int)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		tids <- unix.Gettid()
		folder := unix.AT_FDCWD
		if descriptor, _, errno := unix.Syscall(unix.SYS_OPENAT, uintptr(folder), uintptr(unsafe.Pointer(&memory[0])), unix.O_RDONLY); errno == 0 {
			_ = unix.Close(int(descriptor))
		}
		close(tids)
	}()
	tid := <-tids
	awaitCall(t, tid, unix.SYS_OPENAT)
	meanwhile()
	h := New("/")
	found, _ := h.operandOf(t.Context(), h.taskOf(evidence.Thread{PID: evidence.PID(os.Getpid()), TID: evidence.PID(tid)}))
	must(t, os.WriteFile(fifo, nil, 0))
	<-tids
	return found
}

func TestAPathIsReadOnlyFromResidentAnonymousMemory(t *testing.T) {
	fifo, file := filepath.Join(t.TempDir(), "fifo"), filepath.Join(t.TempDir(), "file")
	must(t, unix.Mkfifo(fifo, 0o600))
	must(t, os.WriteFile(file, []byte(fifo+"\x00"), 0o600))
	backing, err := os.Open(file)
	must(t, err)
	defer backing.Close()
	mapped, err := unix.Mmap(int(backing.Fd()), 0, os.Getpagesize(), unix.PROT_READ, unix.MAP_SHARED)
	must(t, err)
	anonymous, err := unix.Mmap(-1, 0, os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	must(t, err)
	copy(anonymous, fifo)

	expect(t, fifo, operandWhileOpening(t, fifo, anonymous, func() {}).path, nil)
	expect(t, "", operandWhileOpening(t, fifo, mapped, func() {}).path, nil)
	operandWhileOpening(t, fifo, anonymous, func() { must(t, unix.Madvise(anonymous, unix.MADV_DONTNEED)) })
	if requireResident("/proc/self", uint64(uintptr(unsafe.Pointer(&anonymous[0])))) == nil {
		t.Error("the read faulted a page in")
	}
}

func TestALocksHolderIsWhoHasItNow(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	start := func(files []*os.File, command ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.ExtraFiles = files
		if err := cmd.Start(); err != nil {
			t.Skipf("needs %s: %v", command[0], err)
		}
		t.Cleanup(func() { _ = cmd.Wait() })
		return cmd
	}
	// The test takes the lock and leaves it to a child, so /proc/locks would name the test.
	lock, err := os.Create(path)
	must(t, err)
	must(t, unix.Flock(int(lock.Fd()), unix.LOCK_EX))
	holder := start([]*os.File{lock}, "sleep", "600")
	must(t, lock.Close())
	waiter := start(nil, "flock", path, "true")
	awaitCall(t, waiter.Process.Pid, unix.SYS_FLOCK)
	if wchan, _ := os.ReadFile("/proc/" + strconv.Itoa(waiter.Process.Pid) + "/wchan"); len(wchan) < 2 {
		t.Skip("this kernel does not show wait channels")
	}

	found, _ := New("/").Blockages(t.Context(), BlockageQuery{Processes: []evidence.PID{evidence.PID(waiter.Process.Pid)}})
	if len(found.Locks) != 1 || found.Locks[0].Path != path || len(found.Locks[0].Holders) != 1 || int(found.Locks[0].Holders[0].PID) != holder.Process.Pid {
		t.Errorf("want PID %d as the only holder, got %+v", holder.Process.Pid, found.Locks)
	}
}
