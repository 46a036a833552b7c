package systemd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"syscall"
	"time"

	"github.com/pastgrace/pastgrace/evidence"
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

// Journal reads what the daemons have logged, newest first, so that a flood
// costs only the older lines. It runs the host's own journalctl, which is the
// only one sure to understand the host's files.
func (s *Systemd) Journal(ctx context.Context, query JournalQuery) (*evidence.Journal, error) {
	path, err := s.findJournalctl()
	if err != nil {
		return nil, err
	}
	if query.KubeletUnit == "" {
		return nil, errors.New("the kubelet's unit is not known")
	}
	select {
	case s.journalctl <- struct{}{}:
	case <-ctx.Done():
		return nil, errors.New("an earlier journalctl is still blocked")
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cmd := s.command(ctx, path, query)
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
	journal, lines := digest(stdout, query)
	exited := make(chan error, 1)
	go func() {
		exited <- cmd.Wait()
		<-s.journalctl
	}()
	if lines > 0 {
		return journal, nil
	}
	select {
	case err := <-exited:
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return nil, fmt.Errorf("journalctl: %w: %s", err, stderr.Bytes())
		}
		return nil, fmt.Errorf("the journal has no line of %s", query.KubeletUnit)
	case <-ctx.Done():
		return nil, fmt.Errorf("journalctl: %w", ctx.Err())
	}
}

func (s *Systemd) command(ctx context.Context, path string, query JournalQuery) *exec.Cmd {
	arguments := []string{"--no-pager", "--reverse", "--all", "--output=json", "--output-fields=MESSAGE,_PID,_SYSTEMD_UNIT", "_SYSTEMD_UNIT=" + query.KubeletUnit}
	if query.RuntimeUnit != "" {
		arguments = append(arguments, "_SYSTEMD_UNIT="+query.RuntimeUnit)
	}
	cmd := exec.CommandContext(ctx, path, arguments...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = "/", []string{}, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: s.root}
	return cmd
}
