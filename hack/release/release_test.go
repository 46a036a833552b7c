package main

import (
	"archive/zip"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

// buildRelease releases a checkout whose programs only print their version.
func buildRelease(t *testing.T) string {
	t.Helper()
	program := &fstest.MapFile{Data: []byte(`package main; import "` + versionPackage + `"; func main() { version.Print() }`)}
	source, output := t.TempDir(), t.TempDir()
	must(t, os.CopyFS(source, fstest.MapFS{
		"go.mod":                        {Data: []byte("module github.com/pastgrace/pastgrace\ngo 1.26")},
		"internal/version/version.go":   {Data: []byte(`package version; var version, commit string; func Print() { print(version, " ", commit) }`)},
		"cmd/pastgrace/main.go":         program,
		"cmd/pastgrace-watcher/main.go": program,
		"cmd/kubectl-pastgrace/main.go": program,
	}))
	must(t, run([]string{
		"-source", source, "-output", output, "-version", "1.2.3", "-commit", "abc123", "-date", "1700000000",
		"-platforms", "linux/amd64 linux/arm64 windows/amd64", "-image", "registry.example/tools/pastgrace",
		"-download-url", "https://files.example/v1.2.3/",
	}))
	return output
}

func TestRelease(t *testing.T) {
	dist := buildRelease(t)
	checksums := read(t, dist, checksumsFile)

	t.Run("sha256sum accepts the checksums", func(t *testing.T) {
		// Seven archives, the image, the krew manifest and the SBOM.
		if got := strings.Count(execute(t, dist, "sha256sum", "--check", checksumsFile), ": OK"); got != 10 {
			t.Errorf("%d files are covered, want 10:\n%s", got, checksums)
		}
	})
	t.Run("a second build gives the same bytes", func(t *testing.T) {
		if again := read(t, buildRelease(t), checksumsFile); again != checksums {
			t.Errorf("first:\n%ssecond:\n%s", checksums, again)
		}
	})
	t.Run("an unpacked program knows its version", func(t *testing.T) {
		dir := t.TempDir()
		execute(t, dir, "tar", "-xf", filepath.Join(dist, "pastgrace_1.2.3_linux_"+runtime.GOARCH+".tar.gz"))
		if got := execute(t, dir, "./pastgrace"); got != "1.2.3 abc123" {
			t.Errorf("it printed %q", got)
		}
	})
	t.Run("krew finds the plugin for Windows", func(t *testing.T) {
		const name, bin = "kubectl-pastgrace_1.2.3_windows_amd64.zip", "kubectl-pastgrace.exe"
		content := read(t, dist, name)
		archive, err := zip.NewReader(strings.NewReader(content), int64(len(content)))
		must(t, err)
		_, err = fs.Stat(archive, bin)
		must(t, err)
		wantAll(t, read(t, dist, "krew.yaml"), "https://files.example/v1.2.3/"+name, digest([]byte(content)), "bin: "+bin)
	})
	t.Run("the image is valid and holds both architectures", func(t *testing.T) {
		dir := t.TempDir()
		execute(t, dir, "tar", "-xf", filepath.Join(dist, "pastgrace_1.2.3_image.tar"))
		root, err := layout.ImageIndexFromPath(dir)
		must(t, err)
		must(t, validate.Index(root))
		wantAll(t, read(t, dir, "index.json"), "registry.example/tools/pastgrace:1.2.3")
		manifest, err := root.IndexManifest()
		must(t, err)
		wantAll(t, read(t, dir, "blobs/sha256/"+manifest.Manifests[0].Digest.Hex), `"amd64"`, `"arm64"`)
	})
	t.Run("the SBOM names the standard library", func(t *testing.T) {
		wantAll(t, read(t, dist, "pastgrace_1.2.3_sbom.cdx.json"), "pkg:golang/stdlib@"+strings.TrimPrefix(runtime.Version(), "go"))
	})
}

func TestWrongSettingsAreNamed(t *testing.T) {
	for _, wrong := range [][2]string{{"-version", "v1.2.3"}, {"-version", "1.2"}, {"-platforms", "linux"}, {"-image", "pastgrace:latest"}} {
		_, err := parseFlags([]string{"-version", "1.0.0", "-platforms", "linux/amd64", wrong[0], wrong[1]})
		if err == nil || !strings.Contains(err.Error(), `"`+wrong[1]+`"`) {
			t.Errorf("%v: got error %v", wrong, err)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return string(content)
}

func execute(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", program, err, output)
	}
	return string(output)
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
