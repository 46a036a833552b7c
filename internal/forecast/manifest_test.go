package forecast

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pastgrace/pastgrace/internal/triage"
)

func TestFromManifest(t *testing.T) {
	const (
		settings = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
		kept     = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: b, namespace: ops, annotations: {helm.sh/resource-policy: keep}}\n"
	)
	for input, want := range map[string]string{
		settings + "---\n" + kept: "shop configmap/a, ops deployment.apps/b",
		"---\n# Source: c/empty.yaml\n---\n" + settings + "---\n" + kept:                              "shop configmap/a",
		"\ufeff" + strings.ReplaceAll(settings, "\n", "\r\n"):                                         "shop configmap/a",
		`{"kind": "List", "items": [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}}]}`: "shop pod/p",
		"":                                "may have failed",
		"Error: release: not found\n":     "document 1",
		settings + "---\nkind: Service\n": "document 2: an object lacks",
	} {
		q, err := FromManifest(strings.NewReader(input), triage.Scope{Namespace: "shop"})
		var subjects []string
		for _, s := range q.Subjects {
			subjects = append(subjects, fmt.Sprintf("%s %s/%s", s.Namespace, s.Type, s.Name))
		}
		if got := strings.Join(subjects, ", "); (err == nil && got != want) || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %q and %v, want %q", input, got, err, want)
		}
	}
}

func FuzzFromManifest(f *testing.F) {
	f.Add("apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: Pod, metadata: {name: p}}]\n")
	f.Fuzz(func(t *testing.T, input string) {
		if q, err := FromManifest(strings.NewReader(input), triage.Scope{}); err == nil && len(q.Subjects) == 0 {
			t.Error("a manifest without objects was accepted")
		}
	})
}
