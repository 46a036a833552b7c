package catalogue

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

var update = flag.Bool("update", false, "rewrite docs/runbook.md")

const runbookPreface = `<!-- Generated from internal/catalogue by make generate. -->
# Runbook

A finding lists the steps below that apply to it, with each ` + "`<placeholder>`" + ` filled in. A step marked [node] needs a root
shell that does not go through the kubelet, such as SSH or a console. ` + "`kubectl exec`, `logs` and `debug`" + ` all do. A command that
sends a signal first checks the process's start time, in case its PID has been reused.

The commands here are for a kubelet and a runtime that have systemd units of their own and log to the journal. On other nodes, such as those
of k3s, RKE2 and k0s, follow the finding: it names the log file, and says what else a restart stops, which can be the control plane.

Read the verdict before any force delete. It is the first of these that applies:

| Force delete | Meaning |
|---|---|
`

func runbook() string {
	var page strings.Builder
	page.WriteString(runbookPreface)
	for _, verdict := range api.Verdicts() {
		fmt.Fprintf(&page, "| `%s` | %s |\n", verdict, verdict.Meaning())
	}
	for _, entry := range Entries() {
		blocker := "`" + string(entry.Blocker) + "`"
		if entry.Reason == api.NamespaceWaitingForPods {
			blocker = "that of the pods"
		}
		if entry.PluginOnly {
			blocker += ". Given by `kubectl pastgrace` only"
		}
		fmt.Fprintf(&page, "\n## %s\n\n%s\n\nBlocker: %s.\n", entry.Reason, entry.Meaning, blocker)
		writeSteps(&page, "Confirm", entry.Confirm)
		writeSteps(&page, "Fix", entry.Remedy)
	}
	page.WriteString("\n# Root causes\n\nWhere a finding's `waitsOn` ends in one of these, its fix replaces the reason's.\n")
	for _, root := range Roots() {
		fmt.Fprintf(&page, "\n## %s\n\n%s\n", root.Kind, root.Meaning)
		writeSteps(&page, "Fix", root.Remedy)
	}
	return page.String()
}

// forOtherLayout matches the variants of a step that the preface leaves to the finding.
var forOtherLayout = regexp.MustCompile(`<(\w+-log|\w+-server-unit|supervisor-unit)>`)

func writeSteps(page *strings.Builder, title string, steps []Template) {
	if len(steps) > 0 {
		fmt.Fprintf(page, "\n**%s**\n\n", title)
	}
	for _, step := range withAlternatives(steps) {
		if forOtherLayout.MatchString(step.Command) {
			continue
		}
		if page.WriteString("- "); step.Where == api.OnNode {
			page.WriteString("[node] ")
		}
		page.WriteString(strings.Replace(step.Action, whyStartTime, "", 1))
		if step.Command != "" {
			fmt.Fprintf(page, ":\n  `%s`", step.Command)
		}
		page.WriteString("\n")
	}
}

func TestRunbookIsFresh(t *testing.T) {
	const path = "../../docs/runbook.md"
	if *update {
		if err := os.WriteFile(path, []byte(runbook()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	written, err := os.ReadFile(path)
	if diff := cmp.Diff(string(written), runbook()); err != nil || diff != "" {
		t.Errorf("docs/runbook.md is out of date; run make generate (%v)\n%s", err, diff)
	}
}

func TestNoStepGoesThroughTheKubelet(t *testing.T) {
	for _, entry := range Entries() {
		for _, step := range withAlternatives(entry.Templates()) {
			for _, verb := range []string{" exec ", " logs ", " debug "} {
				if strings.HasPrefix(step.Command, "kubectl") && strings.Contains(step.Command, verb) {
					t.Errorf("%s: %s", entry.Reason, step.Command)
				}
			}
		}
	}
}
