package host

import (
	"strings"
	"syscall"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
)

func TestOnlyTheEndOfARegularLogFileIsRead(t *testing.T) {
	h := tree{"/var/log": "-> /data", "/data/k.log": "first\nsecond\n"}.host(t)
	if tail, err := h.ReadLog(t.Context(), "/var/log/k.log", 9); err != nil || tail.Content != "t\nsecond\n" || !tail.Cut {
		t.Errorf("got %+v, %v", tail, err)
	}
	if err := syscall.Mkfifo(h.direct("pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := h.ReadLog(t.Context(), "/pipe", 9); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("got %v for a named pipe", err)
	}
}

func TestHelpersOfOtherRuntimes(t *testing.T) {
	const runtime, outside = 800, "/system.slice/runtime.service"
	id := strings.Repeat("a", 64)
	for name, c := range map[string]struct {
		files                  tree
		shims, children, kills int
	}{
		"conmon-rs": {process(10, 1, "conmonrs", outside, "--runtime-dir", "/run/containers/storage/"+id+"/userdata"), 1, 0, 0},
		"gVisor": {process(10, 1, "containerd-shim", outside, "-namespace", "k8s.io").with(tree{"/proc/10/cwd": "-> /run/task/k8s.io/" + id},
			process(11, 10, "runsc", outside, "wait", id), process(12, 10, "runsc", outside, "kill", id, "9")), 1, 1, 0},
		"CRI-O": {process(11, runtime, "crun", outside, "--root", "/run/crun", "kill", id, "KILL").with(
			process(12, runtime, "crun", outside, "exec", id, "kill")), 0, 0, 1},
	} {
		pods := map[types.UID]evidence.RuntimePod{"pod": {Containers: []evidence.Container{{ID: evidence.ContainerID(id)}}}}
		found, err := c.files.host(t).Helpers(t.Context(), HelperQuery{Pods: pods, Runtime: runtime})
		got, children := found["pod"], 0
		for _, shim := range got.Shims {
			children += len(shim.Children)
		}
		if err != nil || len(got.Shims) != c.shims || children != c.children || len(got.Kills) != c.kills {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAShimWithoutACommandLineIsFoundByItsBundle(t *testing.T) {
	id := strings.Repeat("a", 64)
	files := process(10, 1, "containerd-shim", "/").with(tree{"/proc/10/cmdline": "", "/proc/10/cwd": "-> /run/task/k8s.io/" + id})
	pods := map[types.UID]evidence.RuntimePod{"pod": {Containers: []evidence.Container{{ID: evidence.ContainerID(id), Running: true}}}}
	found, err := files.host(t).Helpers(t.Context(), HelperQuery{Pods: pods})
	if got := found["pod"]; err != nil || len(got.Shims) != 1 || len(got.Forgotten) > 0 {
		t.Errorf("got %+v, %v", got, err)
	}
}
