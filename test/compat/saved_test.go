package compat

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// savedAnswers holds files of --save in version 1 of their format, each made from one of the dumps.
const savedAnswers = "testdata/saved-v1"

func TestSavedAnswersStillOpen(t *testing.T) {
	recordings(t, savedAnswers)
	const saved = "kubectl-pastgrace -o json -f " + savedAnswers
	for line, original := range map[string]string{saved + "/all.json all -A": plugin + "all -A", saved + "/report.json -A": withReport + "-A"} {
		want, got := decode[report](t, run(t, original+" -o json").stdout), decode[report](t, run(t, line).stdout)
		if diff := cmp.Diff(want, got); diff != "" || len(want.Findings) == 0 {
			t.Errorf("%s (-from the dump +saved):\n%s", line, diff)
		}
	}
	type obstacle struct{ Reason string }
	type forecast struct {
		Nodes []struct{ Obstacles []obstacle }
	}
	nodes := decode[forecast](t, run(t, saved+"/drain.json drain rack-1").stdout).Nodes
	if len(nodes) != 1 || !slices.Contains(nodes[0].Obstacles, obstacle{"BudgetAllowsNone"}) {
		t.Errorf("the saved drain has %+v", nodes)
	}
}
