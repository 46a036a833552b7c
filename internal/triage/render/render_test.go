package render

import (
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/triage"
)

// The golden files of cmd/kubectl-pastgrace cover the layout off a terminal.

func TestOnATerminal(t *testing.T) {
	command := "kubectl get pods " + strings.Repeat("--long-flag ", 10) + "-A"
	report := &triage.Report{Scope: triage.Scope{View: triage.PodView}, Pods: []triage.PodFinding{{Finding: api.Finding{
		Reason: api.Undetermined, ForceDelete: api.Unsafe, Summary: strings.Repeat("word ", 40) + "\x1b]0;title\a",
		NextSteps: []api.Step{{Where: api.OnWorkstation, Action: "Look", Command: command}},
	}}}}
	write := func(options Options) string {
		var text strings.Builder
		options.Format = render.Table
		if err := Write(&text, report, options); err != nil {
			t.Fatal(err)
		}
		return text.String()
	}

	if text := write(Options{Color: true}); !strings.Contains(text, "\x1b[1;31mForce delete: unsafe") || strings.Contains(text, "\x1b]") {
		t.Errorf("want our colours and no other sequence in %q", text)
	}
	text := write(Options{Width: 60})
	if strings.Contains(text, "\x1b") || !strings.Contains(text, command) {
		t.Errorf("want no colour and a whole command in %q", text)
	}
	for line := range strings.SplitSeq(text, "\n") {
		if utf8.RuneCountInString(line) > 60 && !strings.Contains(line, command) {
			t.Errorf("not wrapped: %q", line)
		}
	}
}

func TestManyProblemsAreAllNamed(t *testing.T) {
	report := &triage.Report{}
	for i := range problemsShown + 2 {
		report.Pods = append(report.Pods, triage.PodFinding{Finding: api.Finding{Reason: api.KubeletUnreachable, Node: strconv.Itoa(i)}})
	}
	for format, wantTables := range map[render.Format]int{render.Table: problemsShown, render.Wide: len(report.Pods)} {
		var text strings.Builder
		if err := Write(&text, report, Options{Format: format}); err != nil {
			t.Fatal(err)
		}
		if got := text.String(); strings.Count(got, "KubeletUnreachable: 1 pod") != len(report.Pods) || strings.Count(got, "FORCE DELETE") != wantTables {
			t.Errorf("%s: want every problem named and %d explained, got\n%s", format, wantTables, got)
		}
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
