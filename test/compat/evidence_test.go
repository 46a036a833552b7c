package compat

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const firstFormat = "testdata/evidence-v1"

// recordings names the files that the first release saved, and checks that none has changed.
func recordings(t *testing.T) (names []string) {
	t.Helper()
	for line := range strings.Lines(read(t, firstFormat+".sha256")) {
		want, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
		if got := fmt.Sprintf("%x", sha256.Sum256([]byte(read(t, filepath.Join(firstFormat, name))))); got != want {
			t.Fatalf("%s has changed: it stands for files that users have saved, so restore it", name)
		}
		names = append(names, name)
	}
	if len(names) == 0 {
		t.Fatal("no recordings are listed")
	}
	return names
}

// A later release may ask for evidence that an old file lacks. It may then take
// back a reassuring verdict, but never a warning.
func (released verdict) mayBecome(now verdict) bool {
	return now == released || (now == "unknown" && released != "unsafe" && released != "")
}

func TestSavedEvidenceStillOpens(t *testing.T) {
	answers := decode[map[string][]finding](t, read(t, firstFormat+".answers.json"))
	for _, name := range recordings(t) {
		t.Run(name, func(t *testing.T) {
			want, listed := answers[name]
			if !listed {
				t.Fatal("the release's answer is not on file")
			}
			got := decode[report](t, run(t, replay+name+" --all -o json").stdout).Findings
			for i := range min(len(got), len(want)) {
				if want[i].ForceDelete.mayBecome(got[i].ForceDelete) {
					got[i].ForceDelete = want[i].ForceDelete
				}
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("the answer has changed (-released +now):\n%s", diff)
			}
		})
	}
}
