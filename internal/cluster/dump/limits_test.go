package dump

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// endless repeats a text, and counts how much of it was read.
type endless struct {
	text string
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.read%len(e.text):])
	e.read += n
	return n, nil
}

func TestAnEndlessObjectIsRefusedAtTheLimit(t *testing.T) {
	for start, filler := range map[string]string{`{"a": "`: "x", `{"items": [`: " \n", "a: ": "x", "# ": "x"} {
		rest := &endless{text: strings.Repeat(filler, sniffSize)}
		_, err := read(io.MultiReader(strings.NewReader(start), rest), Stdin)
		if !errors.Is(err, errObjectTooLarge) || rest.read > maxObjectSize+1<<20 {
			t.Errorf("%q: got %v after %d bytes", start, err, rest.read)
		}
	}
}

func TestALargeFileIsRefusedBeforeItIsDecoded(t *testing.T) {
	root := writeTree(t, map[string]string{"plain": "{", "gzip": strings.Repeat(gzipped(strings.Repeat("{", 1<<20)), maxInputSize>>20+1)})
	must(0, os.Truncate(filepath.Join(root, "plain"), maxInputSize+1))
	for _, name := range []string{"plain", "gzip"} {
		if _, err := read(nil, filepath.Join(root, name)); !errors.Is(err, errInputTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTheMembersOfAnArchiveShareTheLimit(t *testing.T) {
	for _, b := range []string{"b.yaml", "b.yaml.gz"} {
		files := map[string]string{"a.yaml": idle, b: pod}
		if strings.HasSuffix(b, ".gz") {
			files[b] = gzipped(pod + strings.Repeat("\n", 2*sniffSize))
		}
		w := &walker{collector: newCollector(nil), progress: func(string) {}, inputSize: maxInputSize - int64(len(idle)) - 10}
		must(0, w.read(input{Reader: strings.NewReader(tarred(files)), wrappers: 1}))
		if len(w.failures) != 1 || w.failures[0].path != "/"+b || !errors.Is(w.failures[0].err, errInputTooLarge) {
			t.Errorf("%s: got %v", b, w.failures)
		}
	}
}

func TestWhitespaceHidesNoPod(t *testing.T) {
	for _, blank := range []string{" ", "\n", " \r\n"} {
		space := strings.Repeat(blank, 3*sniffSize)
		for _, text := range []string{
			asJSON(idle) + "\n" + space + asJSON(pod) + space,
			strings.Replace(asJSON(list(idle, pod)), "},{", "},"+space+"{", 1),
		} {
			if s, err := read(strings.NewReader(text), Stdin); err != nil || len(stuckPods(s)) != 1 {
				t.Errorf("%q: the pod was not found: %v", blank, err)
			}
		}
	}
}

func TestOnlyBulkIsDropped(t *testing.T) {
	const configMap = "- apiVersion: v1\n  data:\n    a: |\n      x\n\n      kind: y\n  kind: ConfigMap\n  metadata:\n    data:\n      b: c\n"
	const dropped = "- apiVersion: v1\n  data:\n  kind: ConfigMap\n  metadata:\n    data:\n      b: c\n"
	if got := string(dropBulk([]byte(configMap))); got != dropped {
		t.Errorf("got:\n%s", got)
	}
	const before, after = "apiVersion: v1\nitems:\n\n\n", "kind: ConfigMapList\n"
	if got := string(dropBulk([]byte(before + configMap + after))); got != before+dropped+after {
		t.Errorf("got for a list's last item:\n%s", got)
	}
	for _, kept := range []string{
		before + configMap + strings.Replace(configMap, "kind: ConfigMap", "kind: Widget", 1) + after,
		strings.Replace(configMap, "a: |", "a: &shared |", 1),
		strings.Replace(configMap, "kind: ConfigMap", "kind: Widget\n  target:\n    kind: ConfigMap", 1),
	} {
		if got := string(dropBulk([]byte(kept))); got != kept {
			t.Errorf("want no change, got:\n%s", got)
		}
	}
}

// FuzzConvert checks that the fast path reads YAML as kubectl does.
func FuzzConvert(f *testing.F) {
	f.Add(block(list(pod, silentNode)))
	for _, value := range []string{
		"yes", "'no'", "On", "True", "~", "", "010", "0x1f", "1_000", "-0", "1e3", "1.0", ".inf", "12:30", "2024-07-09", "2024-07-09T16:00:00Z",
		"99999999999999999999", "!!str 1", "!", "! 1", "!!binary aGk=", "|\n  a\n  b", `"\t\u00e9<"`, "[a, {b: c}]", "{y: 1}", "{1: a}", "{<<: {a: b}}", "{}",
	} {
		f.Add("key: " + value)
	}
	f.Fuzz(func(t *testing.T, text string) {
		raw, _, err := convert([]byte(text))
		if err != nil {
			return
		}
		wantRaw, err := yaml.YAMLToJSONStrict([]byte(text))
		if err != nil {
			return
		}
		var got, want any
		if json.Unmarshal(wantRaw, &want) == nil && (json.Unmarshal(raw, &got) != nil || !reflect.DeepEqual(got, want)) {
			t.Errorf("got %s, want %s", raw, wantRaw)
		}
	})
}
