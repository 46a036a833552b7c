// Command lab starts, uses and stops the test cluster described in docs/lab.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, os.Args[1:])
	stop()
	if err == nil {
		return
	}
	// A program that ran in the foreground has had its say; pass on only its status.
	if exit := new(foregroundExit); errors.As(err, &exit) {
		os.Exit(exit.code)
	}
	fmt.Fprintln(os.Stderr, "lab:", err)
	os.Exit(1)
}

type foregroundExit struct{ code int }

func (e *foregroundExit) Error() string { return fmt.Sprint("exit status ", e.code) }

func foreground(cmd *exec.Cmd) error {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	err := cmd.Run()
	if exit := new(exec.ExitError); errors.As(err, &exit) {
		return &foregroundExit{code: exit.ExitCode()}
	}
	return err
}
