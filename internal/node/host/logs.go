package host

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/logparse"
)

// stderrOf returns where a process's standard error leads, as its link in /proc shows it.
func (h *Host) stderrOf(pid evidence.PID) string {
	target, _ := os.Readlink(h.direct("proc", pid.String(), "fd", "2")) // if this fails, the kubelet's log counts as not verified
	return target
}

// stderrFile returns the file that is a process's standard error, or "". It follows the file through a rotation.
func (h *Host) stderrFile(pid evidence.PID) string {
	switch target := h.stderrOf(pid); {
	case !filepath.IsAbs(target), strings.HasPrefix(target, "/dev/"):
		return ""
	case strings.HasSuffix(target, " (deleted)"):
		return filepath.Join("/proc", pid.String(), "fd", "2")
	default:
		return target
	}
}

// kubeletLog returns the file that the kubelet logs to, or "" for the journal. configured is what its unit or its
// platform says, which counts while the process itself does not tell.
func (h *Host) kubeletLog(kubelet kubeletProcess, configured string) string {
	if file := h.stderrFile(kubelet.PID); file != "" || strings.HasPrefix(h.stderrOf(kubelet.PID), "socket:") {
		return file
	}
	return cmp.Or(h.keptByParent(kubelet), configured)
}

// keptByParent finds the file into which a supervisor copies the kubelet's pipe.
func (h *Host) keptByParent(kubelet kubeletProcess) string {
	if kubelet.parent <= 1 {
		return ""
	}
	folder := h.direct("proc", kubelet.parent.String(), "fd")
	descriptors, _ := names(folder)
	slices.Sort(descriptors)
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(filepath.Join(folder, descriptor))
		if isLog, _ := filepath.Match("*kubelet*.log", filepath.Base(target)); isLog {
			return target
		}
	}
	return ""
}

// ReadLog reads at most the last limit bytes of a log file.
func (h *Host) ReadLog(ctx context.Context, path string, limit int64) (logparse.Tail, error) {
	return guarded(ctx, h.files, path, func() (logparse.Tail, error) {
		resolved, err := h.direct(path), error(nil)
		if !strings.HasPrefix(path, "/proc/") {
			resolved, err = h.Resolve(path)
		}
		if err != nil {
			return logparse.Tail{}, err
		}
		return readTail(resolved, limit)
	})
}

func readTail(path string, limit int64) (logparse.Tail, error) {
	// To read a named pipe would take the lines from whoever they are meant for.
	info, err := os.Stat(path)
	if err != nil {
		return logparse.Tail{}, err
	}
	if !info.Mode().IsRegular() {
		return logparse.Tail{}, fmt.Errorf("%s is not a regular file", filepath.Base(path))
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return logparse.Tail{}, err
	}
	defer file.Close()
	var content strings.Builder
	size := min(info.Size(), limit)
	content.Grow(int(size))
	_, err = io.Copy(&content, io.NewSectionReader(file, info.Size()-size, size))
	return logparse.Tail{Content: content.String(), Cut: size < info.Size(), Modified: info.ModTime()}, err
}
