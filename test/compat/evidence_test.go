package compat

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pastgrace/pastgrace/evidence"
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

func TestNoSavedFieldIsLost(t *testing.T) {
	for _, name := range recordings(t) {
		original := read(t, filepath.Join(firstFormat, name))
		decoded, err := evidence.Unmarshal([]byte(original))
		must(t, err)
		encoded, err := evidence.Marshal(decoded)
		must(t, err)
		before, after := surface{}, surface{}
		before.addLeaves("", json.RawMessage(original))
		after.addLeaves("", encoded)
		// A later release may write a later version.
		delete(before, ".version 1")
		for _, fact := range after.lacks(before) {
			t.Errorf("%s loses %s", name, fact)
		}
	}
}

// addLeaves adds every value in a document, with its path. An empty object counts, since it says that a source was read.
func (s surface) addLeaves(path string, value json.RawMessage) {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	switch {
	case json.Unmarshal(value, &object) == nil && object != nil:
		s.add(path, "{}")
		for key, member := range object {
			s.addLeaves(path+"."+key, member)
		}
	case json.Unmarshal(value, &list) == nil && list != nil:
		s.add(path, "[]")
		for i, element := range list {
			s.addLeaves(fmt.Sprintf("%s[%d]", path, i), element)
		}
	default:
		s.add(path, string(value))
	}
}
