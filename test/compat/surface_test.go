package compat

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var record = flag.Bool("record", false, "add this checkout's facts to testdata/surface")

// surface is a set of facts that users may rely on.
type surface map[string]bool

func (s surface) add(words ...string) { s[strings.Join(words, " ")] = true }

// addJSON adds the path and the type of every value in a document.
func (s surface) addJSON(t *testing.T, name, document string) {
	t.Helper()
	s.addValue(name+" ", decode[json.RawMessage](t, document))
}

func (s surface) addValue(path string, value json.RawMessage) {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	switch {
	case string(value) == "null":
		s.add(path, "null")
	case json.Unmarshal(value, &object) == nil:
		s.add(path, "object")
		for key, member := range object {
			s.addValue(path+"."+key, member)
		}
	case json.Unmarshal(value, &list) == nil:
		s.add(path, "array")
		for _, element := range list {
			s.addValue(path+"[]", element)
		}
	case value[0] == '"':
		s.add(path, "string")
	case string(value) == "true", string(value) == "false":
		s.add(path, "boolean")
	default:
		s.add(path, "number")
	}
}

// lacks returns the facts of another surface that this one does not have.
func (s surface) lacks(other surface) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(other)), func(fact string) bool { return s[fact] })
}

// mustKeep fails the test for each released fact that is no longer true.
func (s surface) mustKeep(t *testing.T, name string) {
	t.Helper()
	path := filepath.Join("testdata", "surface", name+".txt")
	content, err := os.ReadFile(path)
	if !*record {
		must(t, err)
	}
	released := surface{}
	for line := range strings.Lines(string(content)) {
		released.add(strings.TrimSuffix(line, "\n"))
	}
	for _, fact := range s.lacks(released) {
		t.Errorf("released, and now missing or changed: %s", fact)
	}
	if *record {
		maps.Copy(released, s)
		must(t, os.WriteFile(path, fmt.Appendln(nil, strings.Join(slices.Sorted(maps.Keys(released)), "\n")), 0o644))
	}
	if len(released) == 0 {
		t.Errorf("%s holds no facts", path)
	}
}

func TestASurfaceMayOnlyGrow(t *testing.T) {
	released := surface{}
	released.addJSON(t, "report", `{"pods": [{"pid": 1}]}`)
	for document, want := range map[string][]string{
		`{"pods": [{"pid": 2, "name": "a"}], "more": true}`: nil,
		`{"pods": [{"PID": 1}]}`:                            {"report .pods[].pid number"},
		`{"pods": [{"pid": "1"}]}`:                          {"report .pods[].pid number"},
	} {
		now := surface{}
		now.addJSON(t, "report", document)
		if got := now.lacks(released); !slices.Equal(got, want) {
			t.Errorf("%s lacks %q, want %q", document, got, want)
		}
	}
}

func decode[T any](t *testing.T, document string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(document), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, document)
	}
	return value
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
