//go:build integration

package deploy

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pastgrace/pastgrace/test/toolbox"
)

const (
	chart = "../../deploy/helm/pastgrace"
	base  = "../../deploy/kustomize"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func try(t *testing.T, tool toolbox.Tool, args ...string) (string, error) {
	t.Helper()
	program, err := toolbox.Path(t.Context(), tool)
	must(t, err)
	return toolbox.Output(toolbox.Command(t.Context(), append([]string{program}, args...)...))
}

func run(t *testing.T, tool toolbox.Tool, args ...string) string {
	t.Helper()
	output, err := try(t, tool, args...)
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return output
}

func tempFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}
