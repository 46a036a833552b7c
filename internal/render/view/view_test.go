package view

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/triage"
	. "github.com/pastgrace/pastgrace/test/scene"
)

// The golden files of cmd/kubectl-pastgrace cover the layout off a terminal.

func written(t testing.TB, s *Scene, scope triage.Scope, options render.Options) string {
	var out strings.Builder
	if err := Write(&out, s.Answer(t, scope), options); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

var podP = triage.Scope{Subjects: triage.OneObject, Type: "pod", Namespace: "ns", Name: "p"}

func TestOnATerminal(t *testing.T) {
	s := New(Pod("p"), Unreachable, Event("p", "FailedKillPod", strings.Repeat("word ", 40)+"\x1b]0;title\a", 0))
	colored := written(t, s, podP, render.Options{Format: render.Wide, Color: true})
	if !strings.Contains(colored, "\x1b[1;31m") || strings.Contains(colored, "\x1b]") {
		t.Errorf("want our colours and no other sequence in %q", colored)
	}
	narrow, commands := written(t, s, podP, render.Options{Format: render.Wide, Width: 60}), s.Answer(t, podP).Nodes[0].NextSteps
	for line := range strings.SplitSeq(narrow, "\n") {
		isCommand := func(step api.Step) bool { return step.Command != "" && strings.Contains(line, step.Command) }
		if strings.Contains(line, "\x1b") || (utf8.RuneCountInString(line) > 60 && !slices.ContainsFunc(commands, isCommand)) {
			t.Errorf("want no colour, and everything but commands wrapped: %q", line)
		}
	}
}

func TestAPodFitsOneScreen(t *testing.T) {
	const columns, rows = 80, 23 // the shell's prompt takes the last row
	for seed := range uint64(100) {
		s := Generate(seed)
		for _, n := range s.Answer(t, triage.Scope{}).Nodes {
			if !n.Object.IsPod() {
				continue
			}
			scope := triage.Scope{Subjects: triage.OneObject, Type: "pod", Namespace: n.Namespace, Name: n.Name}
			out, height := written(t, s, scope, render.Options{Format: render.Table, Width: columns}), 0
			for line := range strings.Lines(out) {
				height += 1 + max(0, utf8.RuneCountInString(line)-2)/columns
			}
			if height > rows {
				t.Fatalf("seed %d: %d rows:\n%s", seed, height, out)
			}
		}
	}
}

func TestTheTableIsBounded(t *testing.T) {
	lines := func(size int, format render.Format) int {
		return strings.Count(written(t, New(DistinctFinalizers(size)), triage.Scope{Subjects: triage.AllKinds}, render.Options{Format: format}), "\n")
	}
	if few, many := lines(100, render.Table), lines(500, render.Table); few != many {
		t.Errorf("100 root causes take %d lines, and 500 take %d", few, many)
	}
	if wide := lines(500, render.Wide); wide < 500 {
		t.Errorf("-o wide leaves root causes out: %d lines", wide)
	}
}

func TestProgressShowsOnlyOnALongScan(t *testing.T) {
	for terminal, want := range map[bool]string{false: "at 2s\nat 7s\n", true: "\rat 2s\r\rat 3s\r\rat 7s\r\r\r"} {
		var text strings.Builder
		var elapsed time.Duration
		progress := NewProgress(&text, terminal, func() time.Time { return time.Time{}.Add(elapsed) })
		for _, elapsed = range []time.Duration{time.Second, 2 * time.Second, 3 * time.Second, 7 * time.Second} {
			progress.Update("at " + elapsed.String())
		}
		progress.Done()
		if got := text.String(); strings.ReplaceAll(got, " ", "") != strings.ReplaceAll(want, " ", "") {
			t.Errorf("terminal=%t: got %q, want %q", terminal, got, want)
		}
	}
}
