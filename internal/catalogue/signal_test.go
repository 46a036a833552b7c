package catalogue

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

func TestNoStepSignalsAProcessWithoutItsStartTime(t *testing.T) {
	withoutStart := merged(sound, ownObject)
	for name := range withoutStart {
		delete(withoutStart, StartOf(name))
	}
	signals := regexp.MustCompile(`\b(p?kill|killall)\b`)
	for _, entry := range Entries() {
		steps := entry.Steps(withoutStart)
		if whole := entry.Steps(merged(sound, ownObject)); len(steps) != len(whole) {
			t.Errorf("%s has %d steps without start times, and %d with them", entry.Reason, len(steps), len(whole))
		}
		for _, step := range steps {
			if signals.MatchString(step.Command) {
				t.Errorf("%s: %s", entry.Reason, step.Command)
			}
		}
	}
}

func TestAPastedStepSignalsOnlyTheSameProcess(t *testing.T) {
	sleep, err := exec.LookPath("sleep")
	if _, noProc := os.Stat("/proc/self/stat"); err != nil || noProc != nil {
		t.Skip("needs Linux, and sleep")
	}
	// A process takes the name of the link, and this one would shift the fields of its stat file.
	link := filepath.Join(t.TempDir(), "a) b (c")
	if err := os.Symlink(sleep, link); err != nil {
		t.Fatal(err)
	}
	for offset, want := range map[uint64]syscall.Signal{0: syscall.SIGTERM, 1: syscall.SIGKILL} {
		child := exec.CommandContext(t.Context(), link, "600")
		child.Args[0] = "sleep"
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		process, err := procfs.NewProc(child.Process.Pid)
		if err != nil {
			t.Fatal(err)
		}
		stat, err := process.Stat()
		if err != nil || !strings.Contains(stat.Comm, ") ") {
			t.Fatalf("the child is %q: %v", stat.Comm, err)
		}
		step, _ := endHolder.Fill(api.StepParams{
			HolderPID: strconv.Itoa(stat.PID), StartOf(HolderPID): strconv.FormatUint(stat.Starttime+offset, 10),
		})
		pasted := exec.CommandContext(t.Context(), "sh", "-c", step.Command).Run()
		if pasted != nil {
			_ = child.Process.Kill()
		}
		_ = child.Wait()
		if got := child.ProcessState.Sys().(syscall.WaitStatus).Signal(); got != want {
			t.Errorf("after %s, the child ended by %s, want %s", step.Command, got, want)
		}
	}
}
