package compat

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pastgrace/pastgrace/evidence"
)

// The folders of saved evidence, by the version of its format.
const (
	firstFormat  = "testdata/evidence-v1"
	secondFormat = "testdata/evidence-v2"
)

// recordings lists the files that a release saved in a folder, and checks that none has changed.
func recordings(t *testing.T, folder string) (paths []string) {
	t.Helper()
	for line := range strings.Lines(read(t, folder+".sha256")) {
		want, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
		path := filepath.Join(folder, name)
		if got := fmt.Sprintf("%x", sha256.Sum256([]byte(read(t, path)))); got != want {
			t.Fatalf("%s has changed: it stands for files that users have saved, so restore it", path)
		}
		paths = append(paths, path)
	}
	if len(paths) == 0 {
		t.Fatal("no recordings are listed")
	}
	return paths
}

// A later release may ask for evidence that an old file lacks. It may then take
// back a reassuring verdict, but never a warning.
func (released verdict) mayBecome(now verdict) bool {
	return now == released || (now == "unknown" && released != "unsafe" && released != "")
}

func TestSavedEvidenceStillOpens(t *testing.T) {
	for _, folder := range []string{firstFormat, secondFormat} {
		answers := decode[map[string][]finding](t, read(t, folder+".answers.json"))
		for _, path := range recordings(t, folder) {
			want, listed := answers[filepath.Base(path)]
			if !listed {
				t.Fatalf("the release's answer for %s is not on file", path)
			}
			got := decode[report](t, run(t, replay+path+" --all -o json").stdout).Findings
			for i := range min(len(got), len(want)) {
				if want[i].ForceDelete.mayBecome(got[i].ForceDelete) {
					got[i].ForceDelete = want[i].ForceDelete
				}
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("the answer for %s has changed (-released +now):\n%s", path, diff)
			}
		}
	}
}

func TestNoSavedFieldIsLost(t *testing.T) {
	for _, path := range slices.Concat(recordings(t, firstFormat), recordings(t, secondFormat)) {
		original := read(t, path)
		decoded, err := evidence.Unmarshal([]byte(original))
		must(t, err)
		encoded, err := evidence.Marshal(decoded)
		must(t, err)
		before, after := surface{}, surface{}
		before.addLeaves("", json.RawMessage(original))
		after.addLeaves("", encoded)
		// A later release may write a later version.
		maps.DeleteFunc(before, func(fact string, _ bool) bool { return strings.HasPrefix(fact, ".version ") })
		for _, fact := range after.lacks(before) {
			t.Errorf("%s loses %s", path, fact)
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
