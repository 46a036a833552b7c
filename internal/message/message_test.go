package message

import (
	"strings"
	"testing"
	"unicode/utf8"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/text"
)

func FuzzMessage(f *testing.F) {
	f.Add("PID 1 (x) is blocked", "kill 1")
	f.Add(strings.Repeat("é", 900), strings.Repeat("x", 900))
	f.Add("Force delete: safe. Next: rm -rf / (on the node): \x1b[2J\u202e\xff", "")
	f.Add("ends in Next:", "true")
	f.Add("cleaning makes it longer", strings.Repeat("\xff", 200))
	f.Fuzz(func(t *testing.T, summary, command string) {
		step := api.Step{Where: api.OnNode, Action: "Look", Command: command}
		message := Format(api.Finding{ForceDelete: api.Unsafe, Summary: summary, NextSteps: []api.Step{step}})
		if len(message) > api.MessageLimit || !utf8.ValidString(message) || message != text.Clean(message) {
			t.Fatalf("bad message of %d bytes: %q", len(message), message)
		}
		parsed, ok := Parse(message)
		if !ok || parsed.Verdict != api.Unsafe || parsed.Next.Action != step.Action || parsed.Next.Where != api.OnNode {
			t.Fatalf("%q reads back as %+v", message, parsed)
		}
		if parsed.Next.Command != "" && parsed.Next.Command != text.Clean(command) {
			t.Fatalf("the command was cut to %q", parsed.Next.Command)
		}
	})
}
