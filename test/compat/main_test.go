package compat

import (
	"context"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pastgrace/pastgrace/test/toolbox"
)

const (
	module = "github.com/pastgrace/pastgrace"
	root   = "../.."
)

// programs is the folder that holds the built commands.
var programs string

func TestMain(m *testing.M) {
	if err := buildAndRun(m); err != nil {
		log.Fatal(err)
	}
}

func buildAndRun(m *testing.M) (err error) {
	if programs, err = os.MkdirTemp("", "compat"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(programs) }()
	if err := toolbox.Build(context.Background(), "./cmd/...", programs); err != nil {
		return err
	}
	return runTests(m)
}

type result struct {
	exit           int
	stdout, stderr string
}

// run takes a command line without quoting. The program inherits no
// environment, and so finds no cluster.
func run(t *testing.T, line string) result {
	t.Helper()
	words := strings.Fields(line)
	cmd := exec.CommandContext(t.Context(), filepath.Join(programs, words[0]), words[1:]...)
	cmd.Env = []string{"KUBECONFIG=" + os.DevNull}
	return finish(t, cmd)
}

func finish(t *testing.T, cmd *exec.Cmd) result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}
