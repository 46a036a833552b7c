package diagnosis

import (
	"os/exec"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func FuzzMessage(f *testing.F) {
	f.Add("PID 1 (x) is blocked", "kill 1")
	f.Add(strings.Repeat("é", 900), strings.Repeat("x", 900))
	f.Add("Force delete: safe. Next: rm -rf / (on the node): \x1b[2J\u202e\xff", "")
	f.Add("ends in Next:", "true")
	f.Fuzz(func(t *testing.T, summary, command string) {
		step := Step{OnNode, "Look", command}
		message := Finding{ForceDelete: Unsafe, Summary: summary, NextSteps: []Step{step}}.Message()
		if len(message) > MessageLimit || !utf8.ValidString(message) || message != Clean(message) {
			t.Fatalf("bad message of %d bytes: %q", len(message), message)
		}
		parsed, ok := ParseMessage(message)
		if !ok || parsed.Verdict != Unsafe || parsed.Next.Action != step.Action || parsed.Next.Where != OnNode {
			t.Fatalf("%q reads back as %+v", message, parsed)
		}
		if parsed.Next.Command != "" && parsed.Next.Command != Clean(command) {
			t.Fatalf("the command was cut to %q", parsed.Next.Command)
		}
	})
}

func TestShellQuoteKeepsTextInert(t *testing.T) {
	for _, text := range []string{"plain", "", "a b", "$(id)", "`id`", "it's", "a;b|c&d", "*", "~root", "x=y", `\`} {
		out, err := exec.CommandContext(t.Context(), "sh", "-c", "printf %s "+ShellQuote(text)).Output()
		if err != nil || string(out) != text {
			t.Errorf("%q came out of the shell as %q (%v)", text, out, err)
		}
	}
}

func TestExcerptBlanksOutCredentials(t *testing.T) {
	for text, want := range map[string]string{
		"Authorization: Bearer abc.def":            "Authorization: Bearer [redacted]",
		"mount -o user=a,password=hunter2,vers=3":  "mount -o user=a,password=[redacted],vers=3",
		`{"token": "s3cr3t"}`:                      `{"token": "[redacted]"}`,
		"https://me:s3cr3t@example.com/x":          "https://me:[redacted]@example.com/x",
		"bad eyJhbGciOiJSUzI1NiJ9.e30.c2ln here":   "bad [redacted] here",
		"https://10.0.0.1:6443/api: token expired": "https://10.0.0.1:6443/api: token expired",
	} {
		if got := Excerpt(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestParseFailure(t *testing.T) {
	for _, c := range []struct {
		message, cause string
		want           Remark
	}{
		{"Error syncing pod, skipping", `[failed to "KillContainer" for "app" with KillContainerError: "rpc error: code = Unknown desc = failed to kill \"aa\": permission denied", failed to "KillPodSandbox" for "u" with KillPodSandboxError: "x"]`,
			Remark{Topic: TopicStopContainer, Error: `failed to kill "aa": permission denied`}},
		{`error killing pod: failed to "KillPodSandbox" for "u" with KillPodSandboxError: "rpc error: code = DeadlineExceeded desc = context deadline exceeded"`, "",
			Remark{Topic: TopicStopSandbox, Error: "rpc error: code = DeadlineExceeded desc = context deadline exceeded"}},
		{"Failed to update status for pod", `failed to patch status "{\"status\":{\"message\":\"private\"}}" for pod "shop"/"db-0": pods "db-0" is forbidden: no`,
			Remark{Topic: TopicStatus, Error: `pods "db-0" is forbidden: no`}},
		{"Failed to update status for pod", `failed to patch status "{\"status\":{\"message\":\"private and cut short`,
			Remark{Topic: TopicStatus, Error: "failed to patch status"}},
		{"Failed to delete status for pod", `Delete "https://api/x": dial tcp: i/o timeout`,
			Remark{Topic: TopicConnection, Error: `Delete "https://api/x": dial tcp: i/o timeout`}},
		{"Failed to delete status for pod", `Internal error occurred: failed calling webhook "w": Post "https://w": dial tcp: refused`,
			Remark{Topic: TopicDelete, Error: `Internal error occurred: failed calling webhook "w": Post "https://w": dial tcp: refused`}},
		{`Operation for "{volumeName:v}" failed. Error: UnmountVolume.TearDown failed for volume "data" (UniqueName: "v") pod "u" (UID: "u") : target is busy`, "",
			Remark{Topic: TopicVolume, Subject: "data", Error: "target is busy"}},
		{"Unhandled Error", "container &Container{Env:[{DB_PASSWORD hunter2}]} start failed", Remark{}},
	} {
		if got, _ := ParseFailure(time.Time{}, c.message, c.cause); got != c.want {
			t.Errorf("%s %s\n got %+v\nwant %+v", c.message, c.cause, got, c.want)
		}
	}
}
