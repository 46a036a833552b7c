package systemd

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/logparse"
)

// JournalReadable checks that the journal could be read, without running anything.
func (s *Systemd) JournalReadable() error {
	if _, err := s.findJournalctl(); err != nil {
		return err
	}
	if s.stat("/run/log/journal") == nil {
		return nil
	}
	return s.stat("/var/log/journal")
}

func (s *Systemd) findJournalctl() (string, error) {
	if err := s.booted(); err != nil {
		return "", err
	}
	for _, path := range []string{"/usr/bin/journalctl", "/bin/journalctl", "/run/current-system/sw/bin/journalctl"} {
		if s.stat(path) == nil {
			return path, nil
		}
	}
	return "", errors.New("the host has no journalctl")
}

// Journal reads what a daemon has logged, newest first, so that a flood costs only the older lines. It runs the host's
// own journalctl, which is the only one sure to understand the host's files. If that fails half way, the journal is
// partial and comes with the error.
func (s *Systemd) Journal(ctx context.Context, of logparse.Daemon, unit string, query logparse.Query) (*evidence.Journal, error) {
	path, err := s.findJournalctl()
	if err != nil {
		return nil, err
	}
	if unit == "" {
		return nil, errors.New("the kubelet's unit is not known")
	}
	select {
	case s.journalctl <- struct{}{}:
	case <-ctx.Done():
		return nil, errors.New("an earlier journalctl is still blocked")
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cmd := s.command(ctx, path, unit, query.Live[of])
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		<-s.journalctl
		return nil, err
	}
	// On a stalled disk journalctl ignores even SIGKILL, so nothing waits for it but a goroutine.
	context.AfterFunc(ctx, func() { _ = stdout.Close() })
	digest := logparse.NewDigest(query)
	lines, satisfied, readErr := feed(digest, stdout, of)
	exited := make(chan error, 1)
	go func() {
		exited <- cmd.Wait()
		<-s.journalctl
	}()
	if satisfied {
		return digest.Journal(false), nil
	}
	if err = cmp.Or(ctx.Err(), readErr); err == nil {
		select {
		case err = <-exited:
			if err != nil {
				err = fmt.Errorf("%w: %s", err, stderr.Bytes())
			}
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	switch {
	case ctx.Err() != nil && lines > 0: // a flood, which is not an error of the journal
		return digest.Journal(true), nil
	case err != nil && lines > 0:
		return digest.Journal(true), fmt.Errorf("journalctl: %w", err)
	case err != nil:
		return nil, fmt.Errorf("journalctl: %w", err)
	case lines == 0 && of == logparse.Kubelet:
		return nil, fmt.Errorf("the journal has no entries for %s", unit)
	}
	return digest.Journal(false), nil
}

// feed hands journalctl's output to a digest, until that is satisfied or the output ends.
func feed(digest *logparse.Digest, output io.Reader, of logparse.Daemon) (lines int, satisfied bool, err error) {
	const longestLine = 1 << 20
	scanner := bufio.NewScanner(output)
	scanner.Buffer(nil, longestLine)
	for ; scanner.Scan(); lines++ {
		var entry struct {
			Micros  int64        `json:"__REALTIME_TIMESTAMP,string"`
			PID     evidence.PID `json:"_PID,string"`
			Message string       `json:"MESSAGE"`
		}
		if json.Unmarshal(scanner.Bytes(), &entry) != nil {
			continue // a message that is not text comes as an array
		}
		if !digest.Add(logparse.Line{At: time.UnixMicro(entry.Micros), From: of, PID: entry.PID, Text: entry.Message}) {
			return lines, true, nil
		}
	}
	return lines, false, scanner.Err()
}

func (s *Systemd) command(ctx context.Context, path, unit string, live evidence.PID) *exec.Cmd {
	arguments := []string{"--no-pager", "--reverse", "--all", "--output=json", "--output-fields=MESSAGE,_PID", "_SYSTEMD_UNIT=" + unit}
	// journald files a line under the cgroup of its writer, and a kubelet with kubeletCgroups leaves that of its unit.
	if boot, err := os.ReadFile(filepath.Join(s.root, "proc/sys/kernel/random/boot_id")); live != 0 && err == nil {
		arguments = append(arguments, "+", "_PID="+live.String(), "_BOOT_ID="+strings.ReplaceAll(strings.TrimSpace(string(boot)), "-", ""))
	}
	return s.onHost(ctx, path, arguments...)
}

func (s *Systemd) onHost(ctx context.Context, path string, arguments ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, arguments...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = "/", []string{}, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: s.root}
	return cmd
}
