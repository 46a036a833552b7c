package toolbox

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Command is exec.CommandContext for a program that may clean up when cancelled.
func Command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// AsRoot is Command through sudo, unless the caller is root already.
func AsRoot(ctx context.Context, argv ...string) *exec.Cmd {
	if os.Geteuid() != 0 {
		argv = append([]string{"sudo", "--"}, argv...)
	}
	return Command(ctx, argv...)
}

// Output runs cmd and returns its trimmed standard output, even on failure.
// The error quotes the end of standard error.
func Output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", filepath.Base(cmd.Path), err, lastLines(stderr.Bytes()))
	}
	return strings.TrimSpace(string(stdout)), err
}

// Run is Output for a command whose output is of no interest.
func Run(cmd *exec.Cmd) error {
	_, err := Output(cmd)
	return err
}

func lastLines(log []byte) string {
	const keep = 20
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return strings.Join(lines[max(0, len(lines)-keep):], "\n")
}
