package toolbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// Daemon is a child process that cannot outlive its parent.
type Daemon struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

// StartDaemon starts a program that appends its output to logPath. It runs
// until Stop is called or this process dies, whatever becomes of ctx.
func StartDaemon(ctx context.Context, logPath string, argv ...string) (*Daemon, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()

	cmd := Command(context.WithoutCancel(ctx), argv...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	daemon := &Daemon{cmd: cmd, logPath: logPath, exited: make(chan struct{})}

	started := make(chan error)
	go func() {
		// Pdeathsig follows the thread that forked, so keep that thread alive.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(daemon.exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return daemon, nil
}

// Await polls ready until it succeeds, and gives up early if the daemon exits.
func (d *Daemon) Await(ctx context.Context, timeout time.Duration, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-d.exited:
			return d.failure(fmt.Errorf("ended with %s", d.cmd.ProcessState))
		case <-ctx.Done():
			return d.failure(fmt.Errorf("not ready: %w", err))
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// Exited is closed once the process has ended.
func (d *Daemon) Exited() <-chan struct{} { return d.exited }

// Stop kills the process and waits for it. It may be called more than once.
func (d *Daemon) Stop() {
	_ = d.cmd.Process.Kill()
	<-d.exited
}

func (d *Daemon) failure(err error) error {
	log, _ := os.ReadFile(d.logPath)
	return fmt.Errorf("%s: %w\n%s", filepath.Base(d.cmd.Path), err, lastLines(log))
}
