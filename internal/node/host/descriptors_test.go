package host

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/pastgrace/pastgrace/evidence"
)

func TestAStalledWalkStillListsTheOpenFiles(t *testing.T) {
	t.Parallel()
	h := process(60, 1, "broker", "/").with(tree{"/proc/60/fd/3": "-> /data/log"}).host(t)
	fdinfo := h.direct("proc", "60", "fdinfo", "3")
	if err := errors.Join(os.MkdirAll(filepath.Dir(fdinfo), 0o700), syscall.Mkfifo(fdinfo, 0o600)); err != nil {
		t.Fatal(err)
	}
	time.AfterFunc(readTimeout+readTimeout/4, func() { _ = os.WriteFile(fdinfo, []byte("pos:\t0\nflags:\t01\nmnt_id:\t1\n"), 0o600) })

	handles, err := h.OpenFiles(t.Context(), h.taskOf(evidence.Thread{PID: 60, TID: 60}))
	if err != nil || !slices.ContainsFunc(handles, func(h Handle) bool { return h.Path == "/data/log" && h.Writes }) {
		t.Errorf("OpenFiles() = %v, %v; want /data/log open for writing", handles, err)
	}
}
