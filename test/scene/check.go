package scene

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pastgrace/pastgrace/internal/triage"
)

// Answer says what is stuck in a scope.
func (s *Scene) Answer(t testing.TB, scope triage.Scope) *triage.Answer {
	t.Helper()
	scope.Dump = s.dump
	return Must(t, s, scope.Answer)
}

// CheckContent wants each item in a result or, after a "!", not in it. An item is a step's ID, part of a command, or a
// value that the scene has supplied. The golden files check the sentences.
func CheckContent[R any](t testing.TB, result R, items []string) {
	t.Helper()
	all := fmt.Sprintf("%+v", result)
	for _, item := range items {
		if item, banned := strings.CutPrefix(item, "!"); strings.Contains(all, item) == banned {
			t.Errorf("%q: want present=%t in %s", item, !banned, all)
		}
	}
}

// PodTest is a scene around the pod p.
type PodTest struct {
	changes []Change
	want    string
	content []string
}

// Given starts a PodTest.
func Given(changes ...Change) PodTest { return PodTest{changes: changes} }

// Want takes the reason, the verdict and the origin of the pod's finding, and then items for CheckContent.
func (p PodTest) Want(finding string, content ...string) PodTest {
	p.want, p.content = finding, content
	return p
}

// RunPodTests runs each as a subtest.
func RunPodTests(t *testing.T, tests map[string]PodTest) {
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			nodes := New(Pod("p"), Together(test.changes...)).Answer(t, triage.Scope{Progressing: true}).Nodes
			if len(nodes) != 1 {
				t.Fatalf("want one finding, got %d", len(nodes))
			}
			if got := fmt.Sprint(nodes[0].Reason, " ", nodes[0].ForceDelete, " ", nodes[0].Origin); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
			CheckContent(t, nodes[0].Finding, test.content)
		})
	}
}
