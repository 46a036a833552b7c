// Command pastgrace explains, on a node, why its pods are stuck Terminating.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/version"
)

const (
	exitOK      = 0
	exitBlocked = 1
	exitError   = 2
)

// errFound ends a command that has printed what it found wrong.
var errFound = errors.New("found something wrong")

func main() {
	tuneRuntime()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:   "pastgrace",
		Short: "Explain why a pod is stuck Terminating",
		Long: "pastgrace reads the container runtime, systemd and the kernel to explain why a pod is stuck Terminating,\n" +
			"and whether a force delete is safe. It changes nothing on the node.",
		Version:            version.String(),
		SilenceUsage:       true,
		SilenceErrors:      true,
		DisableSuggestions: true,
	}
	root.AddCommand(agentCommand(), checkCommand(), replayCommand(), doctorCommand(), probeCommand(), &cobra.Command{
		Use: "version", Short: "Print the version and commit", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "pastgrace", version.String()) },
	})
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return exitOK
	case errors.Is(err, errFound):
		return exitBlocked
	default:
		fmt.Fprintln(stderr, "pastgrace:", text.Clean(err.Error()))
		return exitError
	}
}
