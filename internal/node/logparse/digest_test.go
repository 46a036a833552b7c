package logparse

import (
	"slices"
	"strconv"
	"strings"
	"testing"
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
	now       = time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)
	sandboxID = strings.Repeat("5", 64)
	query     = Query{
		Live: map[Daemon]evidence.PID{Kubelet: liveKubelet}, Since: now.Add(-time.Minute),
		Names: map[string]types.UID{string(uid): uid, "shop/db-0": uid, sandboxID: uid},
	}
)

func linesOf(pid evidence.PID, texts ...string) (lines []Line) {
	for _, text := range texts {
		lines = append(lines, Line{At: now, PID: pid, Text: text})
	}
	return lines
}

// digest takes lines oldest first.
func digest(query Query, lines ...[]Line) *evidence.Journal {
	d := NewDigest(query)
	for _, line := range slices.Backward(slices.Concat(lines...)) {
		if !d.Add(line) {
			break
		}
	}
	return d.Journal(false)
}

// asK0s wraps each line as k0s does.
func asK0s(texts ...string) (wrapped []string) {
	for _, text := range texts {
		wrapped = append(wrapped, `time="2026-03-01 10:00:00" level=info msg=`+strconv.Quote(text)+` component=kubelet stream=stderr`)
	}
	return wrapped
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
		"by name":            {[]string{header + `"Failed to delete status for pod" pod="shop/db-0" err="webhook \"w\" denied: no way"`}, denied},
		"over several lines": {[]string{header + `"Failed to delete status for pod" pod="shop/db-0" err=<`, "\twebhook \"w\" denied:", "\tno way", " >"}, denied},
		"in JSON":            {[]string{`{"ts":1,"msg":"Failed to delete status for pod","pod":{"name":"db-0","namespace":"shop"},"err":"webhook \"w\" denied: no way"}`}, denied},
		"wrapped, as by k0s": {[]string{`time="x" level=info msg="` + header + `\"Failed to delete status for pod\" pod=\"shop/db-0\" err=\"webhook \\\"w\\\" denied: no way\"" component=kubelet`}, denied},
		"over several lines, each wrapped": {
			asK0s(header+`"Failed to delete status for pod" pod="shop/db-0" err=<`, "\twebhook \"w\" denied:", "\tno way", " >"), denied,
		},
		"CRI-O's": {
			[]string{`time="x" level=error msg="Killing container ` + sandboxID + ` failed: crun: permission denied" id=1`},
			message(evidence.TopicStopContainer, "", "Killing container 5555555555555 failed: crun: permission denied"),
		},
		"by sandbox":           {[]string{header + `"StopPodSandbox from runtime service failed" err="rpc error: code = Unknown desc = boom" podSandboxID="` + sandboxID + `"`}, message(evidence.TopicStopSandbox, "", "boom")},
		"by the cgroup's name": {[]string{header + `"Failed to delete cgroup paths" cgroupName=["pod` + strings.ReplaceAll(string(uid), "-", "_") + `"] err="busy"`}, message(evidence.TopicCgroup, "", "busy")},
		"containerd's":         {[]string{`time="x" level=error msg="failed to handle sandbox TaskExit event id:\"` + sandboxID + `\"" error="failed to delete task: read-only"`}, message(evidence.TopicReap, "", "read-only")},
		"unstructured": {[]string{header + `Error: UnmountVolume.TearDown failed for volume "data" pod "x" (UID: "` + string(uid) + `") : exit status 32`, "Output: target is busy."},
			message(evidence.TopicVolume, "data", "exit status 32 Output: target is busy.")},
		"an earlier pod of the same name": {[]string{header + `"Error syncing pod, skipping" err="KillContainerError" pod="shop/db-0" podUID="11111111-6a57-4b0e-9c11-3d5e7f9a1b2c"`}, []evidence.Message{}},
		"a line that no rule reads":       {[]string{header + `"Unhandled Error" err="&Container{Env:secret}" pod="shop/db-0"`}, []evidence.Message{}},
	} {
		t.Run(name, func(t *testing.T) {
			journal := digest(query, linesOf(liveKubelet, c.lines...))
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
		journal := digest(query, linesOf(898, "panic: an older run"), linesOf(899, lines...), linesOf(liveKubelet, header+`"Starting"`))
		if journal.KubeletExit.Error != want {
			t.Errorf("got %q, want %q", journal.KubeletExit.Error, want)
		}
	}
}

func TestASupervisorsLinesDoNotHideTheKubeletsRuns(t *testing.T) {
	const supervisor = 50
	run := func(pid string) []Line {
		failed := strings.Replace(header, "900", pid, 1) + `"command failed" err="no swap"`
		return linesOf(supervisor, append(asK0s(failed), `time="x" level=info msg="reconciled" component=worker pid=7`)...)
	}
	journal := digest(query, run("898"), run("899"), linesOf(supervisor, asK0s(header+`"Starting"`)...))
	if journal.KubeletExit.Error != "command failed: no swap" || journal.KubeletExitBefore.IsZero() || !journal.HeardSince(now) {
		t.Errorf("got %+v", journal)
	}
}

func TestOnlyAKubeletsOwnLineShowsThatItLogsThere(t *testing.T) {
	started := query
	started.KubeletStarted = now.Add(-time.Hour)
	at := func(ago time.Duration, text string) []Line { return []Line{{At: now.Add(-ago), PID: 50, Text: text}} }
	supervisor := at(10*time.Minute, `time="x" level=info msg="Tunnel authorizer set"`)
	for name, c := range map[string]struct {
		line  []Line
		heard bool
	}{
		"since its start, however long ago": {at(50*time.Minute, header+`"Starting"`), true},
		"in JSON":                           {at(50*time.Minute, `{"ts":1,"msg":"Starting"}`), true},
		"of an earlier run":                 {at(2*time.Hour, header+`"Starting"`), false},
		"only its supervisor's":             {nil, false},
	} {
		if got := digest(started, c.line, supervisor).HeardSince(started.KubeletStarted); got != c.heard {
			t.Errorf("%s: heard is %t", name, got)
		}
	}
}

func TestAFloodIsCutShortAndLosesNothingThatWasRead(t *testing.T) {
	known := []evidence.Message{{At: now, Topic: evidence.TopicDelete, Error: "denied"}}
	withEarlier := query
	withEarlier.Earlier.Pods = map[types.UID][]evidence.Message{uid: known, "gone": known}
	journal := digest(withEarlier, slices.Repeat(linesOf(liveKubelet, "noise"), lineLimit+1))
	if diff := cmp.Diff(map[types.UID][]evidence.Message{uid: known}, journal.Pods); diff != "" || !journal.Partial {
		t.Errorf("partial: %t\n%s", journal.Partial, diff)
	}
}

func TestAFilesStampsAreReadInItsWritersZone(t *testing.T) {
	const denial = `"Failed to delete status for pod" pod="shop/db-0" err=<` + "\n\tno\n\tway\n >\n"
	newYear := time.Date(2026, 12, 31, 23, 59, 50, 0, time.UTC)
	for name, c := range map[string]struct {
		at      time.Time
		content string
	}{
		"UTC":        {now, header + denial},
		"Kathmandu":  {now, "E0301 15:45:00.000000     900 f.go:1] " + denial},
		"California": {now, "E0301 02:00:00.000000     900 f.go:1] " + denial + "I0301 02:00:19.000000     900 f.go:1] later\nI0301 half a li"},
		"last year":  {newYear, "E1231 23:59:50.000000     900 f.go:1] " + denial + "I0101 00:00:09.000000     900 f.go:1] later\n"},
		"beside k3s's own": {now, "E0301 11:00:00.000000     900 f.go:1] " + denial +
			`time="2026-03-01T11:00:19+01:00" level=info msg="later"` + "\n"},
		"JSON": {now, `{"ts":1772359200000.0,"msg":"Failed to delete status for pod","pod":{"name":"db-0","namespace":"shop"},"err":"no way"}` + "\n"},
	} {
		journal := DigestFile(Tail{Content: c.content, Modified: c.at.Add(19 * time.Second)}, Kubelet, query)
		want := []evidence.Message{{At: c.at, Topic: evidence.TopicDelete, Error: "no way"}}
		if diff := cmp.Diff(want, journal.Pods[uid]); diff != "" || journal.Partial {
			t.Errorf("%s: partial is %t\n%s", name, journal.Partial, diff)
		}
	}
}

func TestAFileThatDoesNotReachBackIsPartial(t *testing.T) {
	const old = "I0301 09:00:00.000000     900 f.go:1] old\n"
	for name, c := range map[string]struct {
		tail    Tail
		started time.Time
		partial bool
	}{
		"cut":                     {Tail{Content: "line\n" + header + "x\n", Cut: true}, now, true},
		"cut, but long enough":    {Tail{Content: "line\n" + old + header + "x\n", Cut: true}, now, false},
		"just rotated":            {Tail{Content: header + "x\n"}, now.Add(-time.Hour), true},
		"truncated":               {Tail{}, now.Add(-time.Hour), true},
		"as young as its kubelet": {Tail{Content: header + "x\n"}, now.Add(-time.Second), false},
	} {
		started := query
		started.KubeletStarted, c.tail.Modified = c.started, now
		if got := DigestFile(c.tail, Kubelet, started).Partial; got != c.partial {
			t.Errorf("%s: partial is %t", name, got)
		}
	}
}

func FuzzDigest(f *testing.F) {
	f.Add(header+`"Failed to delete status for pod" pod="shop/db-0" err=<`, "\t\x1b[2Jx\n >")
	f.Add(`{"msg":"Failed to update lease","err":"x"}`, `time="x" level=fatal msg="\"`)
	f.Fuzz(func(t *testing.T, first, second string) {
		journal := digest(query, linesOf(899, first, second))
		DigestFile(Tail{Content: first + "\n" + second + "\n", Modified: now}, Kubelet, query)
		for _, message := range append(journal.Pods[uid], journal.Connection, journal.KubeletExit) {
			if kept := message.Subject + message.Error; kept != text.Clean(kept) || len(kept) > 1024 {
				t.Errorf("kept %q", kept)
			}
		}
	})
}
