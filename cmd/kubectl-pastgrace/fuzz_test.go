package main

import (
	"os"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/pastgrace/pastgrace/internal/text"
)

func FuzzDump(f *testing.F) {
	sample, err := os.ReadFile("testdata/cluster.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(sample))
	f.Add(`[{"apiVersion":"v1","kind":"Pod","metadata":{"namespace":"a","name":"\u001b",` +
		`"deletionTimestamp":"2024-07-09T16:00:00Z"},"spec":{"nodeName":"n"}}]`)
	f.Fuzz(func(t *testing.T, dump string) {
		streams, in, out, errOut := genericiooptions.NewTestIOStreams()
		in.WriteString(dump)
		exit := run(t.Context(), []string{"-f", "-", "-o", "wide"}, streams)
		if exit == exitFailed && (out.Len() > 0 || strings.Count(errOut.String(), "\n") != 1) {
			t.Errorf("a refusal is not one line: %q, %q", out, errOut)
		}
		for line := range strings.SplitSeq(out.String()+errOut.String(), "\n") {
			if line != text.Clean(line) {
				t.Errorf("a control character got through: %q", line)
			}
		}
	})
}
