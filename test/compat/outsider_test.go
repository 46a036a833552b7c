package compat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pastgrace/pastgrace/test/toolbox"
)

// Go lets no other module import an internal package, or name its types.
func TestAnotherModuleUsesThePublicPackages(t *testing.T) {
	checkout, err := filepath.Abs(root)
	must(t, err)
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/outsider")))
	// With the checkout's own requirements, the module cache has all that is needed.
	goMod := strings.Replace(read(t, filepath.Join(root, "go.mod")), "module "+module, "module example.com/outsider", 1) +
		"\nrequire " + module + " v0.0.0\nreplace " + module + " => \"" + checkout + "\"\n"
	must(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte(goMod), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "go.sum"), []byte(read(t, filepath.Join(root, "go.sum"))), 0o600))

	recording := filepath.Join(checkout, "test", "compat", firstFormat, "hung-shim.json")
	outsider := toolbox.Command(t.Context(), "go", "run", "-tags=grpcnotrace", ".", recording, filepath.Join(dir, "absent.sock"))
	outsider.Dir = dir
	outsider.Env = append(outsider.Environ(), "GOPROXY=off", "GOWORK=off", "CGO_ENABLED=0")
	outsider.Stdin = strings.NewReader(run(t, replayV1+"hung-shim.json -o json").stdout)
	got, err := toolbox.Output(outsider)
	must(t, err)
	if want := "finding: true unsafe\nevidence: lab-node 30s\nruntime answers: false"; got != want {
		t.Errorf("the program printed\n%s\nwant\n%s", got, want)
	}
}
