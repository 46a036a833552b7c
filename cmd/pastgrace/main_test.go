package main

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/pastgrace/pastgrace/evidence"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const (
	recordings = "../../test/recordings"
	// firstFormat was saved in version 1 of the format, and is never recorded anew.
	firstFormat = "testdata/evidence-v1.json"
)

type result struct {
	code           int
	stdout, stderr string
}

func pastgrace(t *testing.T, args ...string) result {
	t.Helper()
	var stdout, stderr strings.Builder
	code := run(t.Context(), args, &stdout, &stderr)
	return result{code, stdout.String(), stderr.String()}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func tempFile(t *testing.T, content string) string {
	t.Helper()
	return write(t, filepath.Join(t.TempDir(), "input"), content)
}

func expectGolden(t *testing.T, path string, got result, code int) {
	t.Helper()
	if *update {
		write(t, path, got.stdout)
	}
	if diff := cmp.Diff(read(t, path), got.stdout); diff != "" || got.code != code {
		t.Errorf("exit %d, want %d. %sIf the change is right, run make generate.\n%s", got.code, code, got.stderr, diff)
	}
}

func TestSavedFormatsStillOpen(t *testing.T) {
	expectGolden(t, "testdata/evidence-v1.golden", pastgrace(t, "replay", firstFormat, "-o", "json"), exitBlocked)
}

func TestReplayReadsAFileAsWindowsSavesIt(t *testing.T) {
	original := read(t, firstFormat)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(original)
	if err != nil {
		t.Fatal(err)
	}
	want := pastgrace(t, "replay", firstFormat)
	for _, content := range []string{"\ufeff" + strings.ReplaceAll(original, "\n", "\r\n"), utf16} {
		if got := pastgrace(t, "replay", tempFile(t, content)); got != want {
			t.Errorf("got %+v", got)
		}
	}
}

func TestBadInputEndsWithOneLine(t *testing.T) {
	t.Setenv("NODE_NAME", "")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	saved := read(t, firstFormat)
	agent := func(args ...string) []string {
		return append([]string{"agent", "--node-name=n", "--host-root", t.TempDir()}, args...)
	}
	replay := func(content string) []string { return []string{"replay", tempFile(t, content)} }
	for cause, args := range map[string][]string{
		"no node name":              {"agent"},
		"not a valid node name":     agent("--node-name=Not A Name"),
		"/no/such/kubeconfig":       agent("--kubeconfig=/no/such/kubeconfig"),
		"error loading config file": agent("--kubeconfig", tempFile(t, "{{")),
		"this is not a pod":         agent(),
		`"soon" for "--stuck-after`: agent("--stuck-after=soon"),
		"more than 0":               agent("--stuck-after=0s"),
		"--cri-endpoint":            agent("--cri-endpoint=tcp://example.com:1"),
		"--log-format":              agent("--log-format=xml"),
		"--metrics-allow-from":      agent("--metrics-allow-from=10.0.0.0/8,203.0.113.7"),
		"--listen-address":          agent("--listen-address=9757"),
		"--host-root":               agent("--host-root=/no/such/root"),
		"unknown flag: --nope":      agent("--nope"),
		"table, wide, json or yaml": {"replay", firstFormat, "-o", "xml"},
		"no such file":              {"replay", "/no/such/file"},
		"is a directory":            {"replay", t.TempDir()},
		"is empty":                  replay(""),
		"is truncated":              replay(saved[:len(saved)/2]),
		"invalid JSON":              replay("NAME READY STATUS\n"),
		"kubectl pastgrace -f":      replay(`{"kind": "PodList"}`),
		"version 4 is newer":        replay(`{"kind": "pastgrace/Evidence", "version": 4, "current": []}`),
		"damaged":                   replay(`{"kind": "pastgrace/Evidence", "version": 1}`),
		"limit of 32 MiB":           replay(strings.Repeat(" ", evidence.SavedSizeLimit+1)),
	} {
		got := pastgrace(t, args...)
		if got.code != exitError || got.stdout != "" || strings.Count(got.stderr, "\n") != 1 || !strings.Contains(got.stderr, cause) {
			t.Errorf("want exit 2 and one line with %q, got %+v", cause, got)
		}
	}
}
