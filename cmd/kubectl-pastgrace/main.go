// Command kubectl-pastgrace is a kubectl plugin that explains stuck pods and
// other objects, in a live cluster or in a dump of one.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // the auth providers that a kubeconfig may name
	"k8s.io/klog/v2"

	"github.com/pastgrace/pastgrace/internal/text"
)

const (
	exitClear   = 0
	exitBlocked = 1
	exitFailed  = 2
)

// errBlocked carries exit code 1 out of a command whose report is printed.
var errBlocked = errors.New("something is stuck")

func main() {
	// client-go logs what it also returns, with the server's text uncleaned.
	klog.SetLogger(klog.Logger{})
	// Nearly all that is read of a large dump stays in use, so the default would double the memory.
	debug.SetGCPercent(25)
	// This is never written, so it is not resident. It keeps the collector from running constantly while the heap is small.
	ballast := make([]byte, 64<<20)
	code := run(context.Background(), arguments(os.Args), genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr})
	runtime.KeepAlive(ballast)
	os.Exit(code)
}

// arguments lets a link named kubectl_complete-pastgrace, which kubectl runs to
// complete a plugin's command line, point at this same program.
func arguments(argv []string) []string {
	if strings.HasPrefix(filepath.Base(argv[0]), "kubectl_complete-") {
		return append([]string{cobra.ShellCompRequestCmd}, argv[1:]...)
	}
	return argv[1:]
}

func run(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	command := newCommand(streams)
	command.SetArgs(args)
	switch err := command.ExecuteContext(ctx); {
	case err == nil:
		return exitClear
	case errors.Is(err, errBlocked):
		return exitBlocked
	default:
		_, _ = fmt.Fprintln(streams.ErrOut, "error:", text.Clean(err.Error()))
		return exitFailed
	}
}
