//go:build bench

package bench

import (
	"path/filepath"
	"testing"

	"github.com/pastgrace/pastgrace/test/simnode"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

// firstRelease gives the cluster with the agent of release 0.1.0. CPU time depends on the machine, so targets are ratios to that.
func firstRelease(t *testing.T) *simnode.Cluster {
	t.Helper()
	binary, err := toolbox.BuildAt(t.Context(), toolbox.FirstRelease, "./cmd/pastgrace")
	simnode.Must(t, err)
	return cluster.Running(binary)
}

// plainInstall gives the cluster with the agent as `go install` makes it: no tags, and cgo wherever there is a C compiler.
func plainInstall(t *testing.T) *simnode.Cluster {
	t.Helper()
	folder := t.TempDir()
	install := toolbox.Command(t.Context(), "go", "install", "github.com/pastgrace/pastgrace/cmd/pastgrace")
	install.Env = append(install.Environ(), "GOBIN="+folder, "CGO_ENABLED=")
	simnode.Must(t, toolbox.Run(install))
	return cluster.Running(filepath.Join(folder, "pastgrace"))
}
