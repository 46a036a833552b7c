package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// checkSaved wants the file that a case saves to give the same answer, although much of each object is redacted.
func (c dumpCase) checkSaved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "saved.json")
	want, wantExit := explainDump(t, c.Command+" -o json --save "+path, c.objects()...)
	stdout, stderr, exit := execute(t, c.Command+" -o json -f "+path)
	if diff := cmp.Diff(strings.Fields(want), strings.Fields(stdout+stderr)); diff != "" || exit != wantExit {
		t.Errorf("exit %d, want %d (-original +saved):\n%s", exit, wantExit, diff)
	}
}

func TestASavedAnswerHasNoCredentials(t *testing.T) {
	const container = `{name: acme-operator, image: operator, command: [/run, --token=PLANTED], args: [PLANTED], env: [{name: KEY, value: PLANTED}]}`
	const annotations = `annotations: {kubectl.kubernetes.io/last-applied-configuration: PLANTED, example.com/password: PLANTED}`
	path := filepath.Join(t.TempDir(), "saved.json")
	explainDump(t, "all --save "+path,
		queue("orders", held("mq.acme.io/drain")+", "+annotations, `spec: {password: PLANTED, env: [{name: PLANTED}]}, status: {uri: PLANTED}`),
		object("v1", "Secret", "shop/key", held("mq.acme.io/drain")+", "+annotations, "data: {key: PLANTED}"),
		object("v1", "ConfigMap", "shop/settings", held("mq.acme.io/drain"), "data: {key: PLANTED}"),
		object("apps/v1", "Deployment", "ops/acme-operator", annotations, "spec: {template: {metadata: {"+annotations+"}, spec: {containers: ["+container+"]}}}"),
		object("apps/v1", "DaemonSet", "ops/logs", annotations, "spec: {template: {spec: {containers: ["+container+"]}}}"),
		pod("shop/db", held("")+", "+annotations, "containers: ["+container+"], volumes: [{name: a, csi: {volumeAttributes: {key: PLANTED}}}]", ""),
		volume(held("example.com/wipe"), "Released", "mountOptions: [password=PLANTED]"))
	saved, err := os.ReadFile(path)
	if err != nil || !bytes.Contains(saved, []byte("acme-operator")) {
		t.Fatalf("nothing was saved: %v", err)
	}
	for line := range bytes.Lines(saved) {
		if bytes.Contains(line, []byte("PLANTED")) {
			t.Errorf("the file has %s", line)
		}
	}
}

func TestASavedAnswerClearsNothingThatItDidNotRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "saved.json")
	if _, stderr, exit := execute(t, sample+"pod cache-0 --save "+path); exit != exitClear {
		t.Fatal(stderr)
	}
	for _, line := range []string{"", "-A", "all", "drain rack-1", "namespace", "pod export", sample} {
		if stdout, stderr, exit := execute(t, "-f "+path+" "+line); exit != exitFailed {
			t.Errorf("%q: got exit %d\n%s%s", line, exit, stdout, stderr)
		}
	}
}
