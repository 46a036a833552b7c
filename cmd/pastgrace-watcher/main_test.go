package main

import (
	"io"
	"strings"
	"testing"
)

func TestBadInputIsNamedInOneLine(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for args, want := range map[string]string{
		"":                         "this is not a pod",
		"--kubeconfig=absent.yaml": "absent.yaml",
		"--interval=0s":            "--interval",
		"--stuck-after=-1s":        "--stuck-after",
		"--lease=watcher":          "NAMESPACE/NAME",
		"--listen-address=9757":    "--listen-address",
		"--log-format=xml":         "--log-format",
		"pods":                     "pods",
	} {
		var stderr strings.Builder
		code := run(t.Context(), append([]string{}, strings.Fields(args)...), io.Discard, &stderr)
		if said := stderr.String(); code != exitError || !strings.Contains(said, want) || strings.Count(said, "\n") != 1 {
			t.Errorf("%q: want one line with %q, got exit %d and %q", args, want, code, said)
		}
	}
}
