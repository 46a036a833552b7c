//go:build integration

package triage

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pastgrace/pastgrace/test/toolbox"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// buildPlugin returns the path of a fresh binary, alone in its folder.
func buildPlugin(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubectl-pastgrace")
	if err := toolbox.Build(t.Context(), "./cmd/kubectl-pastgrace", path); err != nil {
		t.Fatal(err)
	}
	return path
}

func kubectlPath(t testing.TB) string {
	t.Helper()
	path, err := toolbox.Path(t.Context(), toolbox.Kubectl)
	check(t, err)
	return path
}

// eventually fails the test with try's last error unless it succeeds in time.
func eventually(t testing.TB, limit time.Duration, try func() error) {
	t.Helper()
	var last error
	err := wait.PollUntilContextTimeout(t.Context(), 500*time.Millisecond, limit, true, func(context.Context) (bool, error) {
		last = try()
		return last == nil, nil
	})
	if err != nil {
		t.Fatalf("after %s: %v", limit, last)
	}
}
