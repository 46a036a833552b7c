package view

import (
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/explain"
	"github.com/pastgrace/pastgrace/internal/render"
)

// The golden files of cmd/kubectl-pastgrace cover the layout off a terminal.

func TestOnATerminal(t *testing.T) {
	command := "kubectl get pods " + strings.Repeat("--long-flag ", 10) + "-A"
	answer := &explain.Answer{Scope: cluster.Scope{View: cluster.PodView}, Pods: []explain.Result{{Finding: api.Finding{
		Reason: api.Undetermined, ForceDelete: api.Unsafe, Summary: strings.Repeat("word ", 40) + "\x1b]0;title\a",
		NextSteps: []api.Step{{Where: api.OnWorkstation, Action: "Look", Command: command}},
	}}}}
	write := func(options Options) string {
		var text strings.Builder
		options.Format = render.Table
		if err := Write(&text, answer, options); err != nil {
			t.Fatal(err)
		}
		return text.String()
	}

	colored := write(Options{Color: true})
	if !strings.Contains(colored, "\x1b[1;31m  Force delete  unsafe") || strings.Contains(colored, "\x1b]") {
		t.Errorf("want our colours and no other sequence in %q", colored)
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
	answer := &explain.Answer{}
	for i := range problemsShown + 2 {
		finding := api.Finding{Reason: api.KubeletUnreachable, Node: strconv.Itoa(i)}
		answer.Pods = append(answer.Pods, explain.Result{Finding: finding})
	}
	for format, wantTables := range map[render.Format]int{render.Table: problemsShown, render.Wide: len(answer.Pods)} {
		var text strings.Builder
		if err := Write(&text, answer, Options{Format: format}); err != nil {
			t.Fatal(err)
		}
		got := text.String()
		if strings.Count(got, "KubeletUnreachable: 1 pod") != len(answer.Pods) || strings.Count(got, "FORCE DELETE") != wantTables {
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
