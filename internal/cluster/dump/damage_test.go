package dump

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pastgrace/pastgrace/internal/triage"
)

const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: mail, name: spool, uid: u3, ` +
	`annotations: {a: b}, deletionTimestamp: "2024-07-09T16:00:00Z", finalizers: [example.com/hold]}}`

// allClear reports whether `all` would exit 0 for a path, or for text on standard input.
func allClear(path, stdin string) bool {
	answer, err := ask(triage.AllKinds, strings.NewReader(stdin), path)
	return err == nil && !answer.Blocked() && !answer.Partial
}

func TestAFailedSaveIsNoAllClear(t *testing.T) {
	for problem, text := range map[string]string{
		"empty": "", "blank": "\r\n \n", "a byte-order mark": "\xff\xfe", "zeros": strings.Repeat("\x00", 100), "empty gzip": gzipped(""),
		"forbidden":   "Error from server (Forbidden): no\n",
		"signed out":  "error: You must be logged in to the server (Unauthorized)\n",
		"unreachable": "E0709 16:01:02.000000 1 memcache.go:265] no API group list\nUnable to connect to the server: EOF\n",
		"refused":     "The connection to the server localhost:8080 was refused - did you specify the right host or port?\n",
	} {
		for _, name := range []string{"pods.json", "pods.yaml", "pods.json.gz", "pods.txt", "pods", "more.tar.gz", "more.zip"} {
			files := map[string]string{"idle.yaml": idle, name: text}
			if problem == "empty gzip" && !strings.HasSuffix(name, ".gz") {
				continue
			}
			if allClear(writeTree(t, files), "") || allClear(Stdin, tarred(files)) || allClear(Stdin, zipped(files)) {
				t.Errorf("%s, as %s, gives an all-clear", problem, name)
			}
		}
	}
	for name, text := range map[string]string{
		"table.yaml": "NAME READY STATUS\nrelay-0 1/1 Terminating 4d\n", "shell.json": "bash: kubectl: not found\n", "other.json": "kubectl: none\n",
		"words.yaml": "Timed out\n", "page.tar": "title: Sign in\n",
	} {
		if allClear(writeTree(t, map[string]string{"idle.yaml": idle, name: text}), "") {
			t.Errorf("%s gives an all-clear", name)
		}
	}
}

func TestFilesThatPromiseNoObjectsAreNoLoss(t *testing.T) {
	files := map[string]string{
		"idle.yaml": idle, "values.yaml": "replicas: 2", "none.json": "[]", "null.json": "null", "Chart.yaml": "apiVersion: v2\nname: shop",
		"kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [idle.yaml]",
		"job.yaml":           "{apiVersion: batch/v1, kind: Job, metadata: {generateName: run-}}",
		"mail/idle/logs.txt": "", "stderr.txt": "", "app/logs.txt": "error: no database\n", "notes.txt": "It began at noon.", "kubelet.log": "",
	}
	if !allClear(writeTree(t, files), "") || !allClear(Stdin, tarred(files)) || !allClear(Stdin, zipped(files)) {
		t.Errorf("want an all-clear, got unread %v", must(read(nil, writeTree(t, files))).SkippedFiles)
	}
}

func TestAMemberThatIsCutAnywhereIsNoAllClear(t *testing.T) {
	for _, stuck := range []string{pod, claim} {
		for name, whole := range map[string]string{
			"list.json": asJSON(list(idle, stuck)), "list.yaml": block(list(idle, stuck)), "one.yaml": block(stuck), "list.txt": block(list(stuck)),
			"list.json.gz": gzipped(asJSON(list(stuck))), "list.zip": zipped(map[string]string{"list.yaml": list(stuck)}),
		} {
			for size := range len(whole) {
				if allClear(Stdin, tarred(map[string]string{"idle.yaml": idle, name: whole[:size]})) {
					t.Errorf("%s gives an all-clear when it is cut to %q", name, whole[:size])
					break
				}
			}
		}
	}
}

func TestAnArchiveThatIsCutAnywhereIsNoAllClear(t *testing.T) {
	// A long name takes a header of its own.
	files := map[string]string{"a.yaml": idle, "b.log": strings.Repeat("\x00", 1024), strings.Repeat("c", 120) + ".txt": pod}
	whole := tarred(files)
	for size := 0; size < len(whole); size += 128 {
		if cut := whole[:size]; allClear(Stdin, cut) || allClear(Stdin, gzipped(cut)) {
			t.Errorf("a tar of %d bytes gives an all-clear when it is cut to %d", len(whole), size)
		}
	}
	for _, whole := range []string{gzipped(whole), zipped(files)} {
		for size := range len(whole) {
			if allClear(Stdin, whole[:size]) {
				t.Errorf("%q gives an all-clear", whole[:size])
			}
		}
	}
	if allClear(Stdin, tarred(map[string]string{"a.yaml": idle})+tarred(map[string]string{"b.yaml": pod})) {
		t.Error("two tars in a row give an all-clear")
	}
}

func TestAMemberThatIsNoFileIsNoAllClear(t *testing.T) {
	root := writeTree(t, map[string]string{"idle.yaml": idle})
	must(0, os.Symlink(os.DevNull, filepath.Join(root, "pods.json")))
	if allClear(root, "") || allClear(Stdin, tarred(map[string]string{"idle.yaml": idle, "more.tar.gz": "-> ../more.tar.gz"})) {
		t.Error("a device or a link to nowhere gives an all-clear")
	}
}
