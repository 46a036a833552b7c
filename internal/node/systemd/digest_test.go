package systemd

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
)

const (
	uid         types.UID    = "0f4d2c1e-6a57-4b0e-9c11-3d5e7f9a1b2c"
	liveKubelet evidence.PID = 900
	header                   = "E0301 10:00:00.000000     900 file.go:1] "
)

var (
	now       = time.UnixMicro(1_800_000_000_000_000)
	sandboxID = strings.Repeat("5", 64)
	query     = JournalQuery{
		KubeletUnit: "kubelet.service", Kubelet: liveKubelet, Since: now.Add(-time.Minute),
		Names: map[string]types.UID{string(uid): uid, "shop/db-0": uid, sandboxID: uid},
	}
)

// journalOf takes messages oldest first, and gives them as journalctl --reverse does.
func journalOf(pid evidence.PID, messages ...string) *bytes.Buffer {
	var out bytes.Buffer
	for _, message := range slices.Backward(messages) {
		line, _ := json.Marshal(entry{now.UnixMicro(), pid, query.KubeletUnit, message})
		out.Write(append(line, '\n'))
	}
	return &out
}

func TestDigestFindsAPodsFailures(t *testing.T) {
	message := func(topic evidence.Topic, subject, err string) []evidence.Message {
		return []evidence.Message{{At: now, Topic: topic, Subject: subject, Error: err}}
	}
	denied := message(evidence.TopicDelete, "", `webhook "w" denied: no way`)
	for name, c := range map[string]struct {
		lines []string
		want  []evidence.Message
	}{
		"by name":              {[]string{header + `"Failed to delete status for pod" pod="shop/db-0" err="webhook \"w\" denied: no way"`}, denied},
		"over several lines":   {[]string{header + `"Failed to delete status for pod" pod="shop/db-0" err=<`, "\twebhook \"w\" denied:", "\tno way", " >"}, denied},
		"in JSON":              {[]string{`{"ts":1,"msg":"Failed to delete status for pod","pod":{"name":"db-0","namespace":"shop"},"err":"webhook \"w\" denied: no way"}`}, denied},
		"wrapped, as by k0s":   {[]string{`time="x" level=info msg="` + header + `\"Failed to delete status for pod\" pod=\"shop/db-0\" err=\"webhook \\\"w\\\" denied: no way\"" component=kubelet`}, denied},
		"by sandbox":           {[]string{header + `"StopPodSandbox from runtime service failed" err="rpc error: code = Unknown desc = boom" podSandboxID="` + sandboxID + `"`}, message(evidence.TopicStopSandbox, "", "boom")},
		"by the cgroup's name": {[]string{header + `"Failed to delete cgroup paths" cgroupName=["pod` + strings.ReplaceAll(string(uid), "-", "_") + `"] err="busy"`}, message(evidence.TopicCgroup, "", "busy")},
		"containerd's":         {[]string{`time="x" level=error msg="failed to handle sandbox TaskExit event id:\"` + sandboxID + `\"" error="failed to delete task: read-only"`}, message(evidence.TopicReap, "", "read-only")},
		"unstructured": {[]string{header + `Error: UnmountVolume.TearDown failed for volume "data" pod "x" (UID: "` + string(uid) + `") : exit status 32`, "Output: target is busy."},
			message(evidence.TopicVolume, "data", "exit status 32 Output: target is busy.")},
		"an earlier pod of the same name": {[]string{header + `"Error syncing pod, skipping" err="KillContainerError" pod="shop/db-0" podUID="11111111-6a57-4b0e-9c11-3d5e7f9a1b2c"`}, []evidence.Message{}},
		"a line that no rule reads":       {[]string{header + `"Unhandled Error" err="&Container{Env:secret}" pod="shop/db-0"`}, []evidence.Message{}},
	} {
		t.Run(name, func(t *testing.T) {
			journal, _ := digest(journalOf(liveKubelet, c.lines...), query)
			if diff := cmp.Diff(c.want, journal.Pods[uid]); diff != "" || journal.Partial {
				t.Errorf("partial: %t\n%s", journal.Partial, diff)
			}
		})
	}
}

func TestDigestFindsLastWords(t *testing.T) {
	for want, lines := range map[string][]string{
		"command failed: unknown flag: --x": {header + `"command failed" err="unknown flag: --x"`, "Usage:", "  kubelet [flags]"},
		"panic: boom":                       {"panic: boom", "goroutine 1 [running]:"},
		"Failed to start cAdvisor: no fds":  {header + `"Failed to start cAdvisor" err="no fds"`},
		"":                                  {header + `"Unhandled Error" err="container &Container{Env:secret}"`},
	} {
		input := io.MultiReader(journalOf(liveKubelet, header+`"Starting"`), journalOf(899, lines...), journalOf(898, "panic: an older run"))
		if journal, _ := digest(input, query); journal.KubeletExit.Error != want {
			t.Errorf("got %q, want %q", journal.KubeletExit.Error, want)
		}
	}
}

func TestAFloodIsCutShortAndLosesNothingThatWasRead(t *testing.T) {
	known := []evidence.Message{{At: now, Topic: evidence.TopicDelete, Error: "denied"}}
	withEarlier := query
	withEarlier.Earlier.Pods = map[types.UID][]evidence.Message{uid: known, "gone": known}
	flood := journalOf(liveKubelet, "noise").Bytes()
	for name, input := range map[string]io.Reader{
		"too many lines": bytes.NewReader(bytes.Repeat(flood, lineLimit+1)),
		"out of time":    io.MultiReader(bytes.NewReader(flood), iotest.ErrReader(io.ErrClosedPipe)),
	} {
		journal, lines := digest(input, withEarlier)
		if diff := cmp.Diff(map[types.UID][]evidence.Message{uid: known}, journal.Pods); diff != "" || !journal.Partial || lines > lineLimit {
			t.Errorf("%s: read %d lines, partial: %t\n%s", name, lines, journal.Partial, diff)
		}
	}
}

func TestAHostWithoutSystemd(t *testing.T) {
	root := t.TempDir()
	s := New(root, func(path string) (string, error) { return filepath.Join(root, path), nil })
	_, _, unitsErr := s.Units(t.Context(), evidence.Layout{})
	_, journalErr := s.Journal(t.Context(), query)
	if !errors.Is(unitsErr, ErrAbsent) || !errors.Is(journalErr, ErrAbsent) {
		t.Errorf("got %v and %v", unitsErr, journalErr)
	}
}

func FuzzDigest(f *testing.F) {
	f.Add(header+`"Failed to delete status for pod" pod="shop/db-0" err=<`, "\t\x1b[2Jx\n >")
	f.Add(`{"msg":"Failed to update lease","err":"x"}`, `time="x" level=fatal msg="\"`)
	f.Fuzz(func(t *testing.T, first, second string) {
		journal, _ := digest(journalOf(899, first, second), query)
		for _, message := range append(journal.Pods[uid], journal.Connection, journal.KubeletExit) {
			if kept := message.Subject + message.Error; kept != text.Clean(kept) || len(kept) > 1024 {
				t.Errorf("kept %q", kept)
			}
		}
	})
}
