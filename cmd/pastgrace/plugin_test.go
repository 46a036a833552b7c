package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/text"
)

// The plugin builds a report's steps anew and cuts text that reads as a command. Neither may cost a real finding anything.
func TestRecordedFindingsPassThePluginUnchanged(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(recordings, "*.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no recordings (%v)", err)
	}
	for _, file := range files {
		var document api.Document
		if printed := pastgrace(t, "replay", file, "-o", "json"); json.Unmarshal([]byte(printed.stdout), &document) != nil {
			t.Fatalf("%s: %s", file, printed.stderr)
		}
		for _, f := range document.Findings {
			for _, step := range f.NextSteps {
				own := api.StepParams{catalogue.Namespace: f.Namespace, catalogue.Pod: f.Name, catalogue.UID: string(f.UID), catalogue.Node: f.Node}
				own[catalogue.FinalizerPatch] = step.Params[catalogue.FinalizerPatch]
				if rebuilt, _ := catalogue.Lookup(f.Reason).Rebuild(step, own); !cmp.Equal(step, rebuilt) {
					t.Errorf("%s (-written +rebuilt):\n%s", file, cmp.Diff(step, rebuilt))
				}
			}
			if prose := f.Summary + strings.Join(f.Evidence, " "); text.DefuseReport(prose) != prose {
				t.Errorf("%s: cut to %s", file, text.DefuseReport(prose))
			}
		}
	}
}
