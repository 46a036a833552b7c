//go:build integration && linux

package triage

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// BenchmarkDumpLimits measures how the plugin rejects small gzip files that expand to useless input.
func BenchmarkDumpLimits(b *testing.B) {
	const memoryLimitMiB = 512
	plugin := buildPlugin(b)
	for _, test := range []struct {
		name, start, filler string
		sizeMiB             int
	}{
		{"over 1 GiB", `{"a": "`, "x", 1300},
		{"one JSON string", `{"a": "`, "x", 300},
		{"one YAML string", "a: ", "x", 300},
		{"blank lines", "", "\n", 30},
		{"spaces in JSON", `{"items": [`, " ", 30},
		{"aliases", "s: &s " + strings.Repeat("x", 1e5) + "\nl: [" + strings.Repeat("*s,", 1e4) + "]", "", 0},
	} {
		b.Run(test.name, func(b *testing.B) {
			// gzip streams can be concatenated.
			content := compress(b, test.start) + strings.Repeat(compress(b, strings.Repeat(test.filler, 1<<20)), test.sizeMiB)
			path := filepath.Join(b.TempDir(), "dump.gz")
			check(b, os.WriteFile(path, []byte(content), 0o600))
			var ours cost
			for b.Loop() {
				ours.measure(b, io.Discard, 2, plugin, "-f", path)
			}
			b.ReportMetric(0, "ns/op")
			ours.report(b, "plugin")
			if ours.peakKiB > memoryLimitMiB<<10 {
				b.Errorf("the plugin took %d MiB", ours.peakKiB>>10)
			}
		})
	}
}

func compress(b *testing.B, text string) string {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err := io.WriteString(w, text)
	check(b, err)
	check(b, w.Close())
	return compressed.String()
}
