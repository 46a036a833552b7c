package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/pastgrace/pastgrace/internal/values"
)

// dumpCase is a dump with its answer. docs/profiles.md describes the format.
type dumpCase struct {
	Name, Source, Command string
	Exit                  int
	Shows, NeverShows     []string
	Objects               []json.RawMessage
}

func (c dumpCase) objects() []string {
	return values.Map(c.Objects, func(o json.RawMessage) string { return string(o) })
}

func (c dumpCase) run(t *testing.T, flags string) (output string, exit int) {
	output, exit = explainDump(t, c.Command+flags, c.objects()...)
	for _, text := range c.NeverShows {
		if strings.Contains(output, text) {
			t.Errorf("%q is in:\n%s", text, output)
		}
	}
	return output, exit
}

func runCases(t *testing.T, path string) {
	var cases []dumpCase
	content, err := os.ReadFile(path)
	if err == nil {
		err = yaml.UnmarshalStrict(content, &cases)
	}
	if err != nil || len(cases) == 0 {
		t.Fatalf("want cases in %s: %v", path, err)
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			output, exit := c.run(t, "")
			missing := values.Filter(c.Shows, func(text string) bool { return !strings.Contains(output, text) })
			if exit != c.Exit || len(missing) > 0 {
				t.Errorf("want exit %d and %q, got exit %d and:\n%s", c.Exit, missing, exit, output)
			}
		})
		t.Run(c.Name+", without profiles", func(t *testing.T) { c.run(t, " --builtin-profiles=false") })
		t.Run(c.Name+", saved", c.checkSaved)
	}
}

func TestProfiles(t *testing.T) {
	projects, _ := filepath.Glob("../../internal/profiles/projects/*")
	if len(projects) == 0 {
		t.Fatal("no profiles")
	}
	for _, project := range projects {
		t.Run(filepath.Base(project), func(t *testing.T) { runCases(t, filepath.Join(project, "cases.yaml")) })
	}
}

func TestProjectsWithoutAProfile(t *testing.T) { runCases(t, "testdata/cases/reports.yaml") }

func TestUpstreamBehaviour(t *testing.T) { runCases(t, "testdata/cases/upstream.yaml") }

func TestWaitingObjects(t *testing.T) { runCases(t, "testdata/cases/waiting.yaml") }

func TestForecasts(t *testing.T) { runCases(t, "testdata/cases/forecast.yaml") }

func TestAUsersOwnProfile(t *testing.T) {
	unrelated := deployment("ops/janitor", 0, 0)
	for profile, want := range map[string]string{
		"{name: Acme, finalizers: [{names: [acme.io/*], owner: {workloads: [janitor]}}]}": "scale deployment.apps/janitor",
		"{name: Acme, finalizers: [{owner: {workloads: [janitor]}}]}":                     "finalizers[0]: names is required",
		"{name: Acme, finalisers: []}":                                                    `unknown field "finalisers"`,
		"{name: Acme, finalizers: [{names: ['[']}]}":                                      "syntax error in pattern",
		"{name: Acme, budgets: [{pods: 'a b', why: x, instead: z, show: pods}]}":          "budgets[0]",
		"": "name is required",
	} {
		directory := t.TempDir()
		if err := os.WriteFile(filepath.Join(directory, "profile.yaml"), []byte(profile), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, path := range []string{directory, filepath.Join(directory, "profile.yaml")} {
			if output, _ := explainDump(t, "queue/orders --profiles "+path, orders, unrelated); !strings.Contains(output, want) {
				t.Errorf("%s: want %q, got:\n%s", profile, want, output)
			}
		}
	}
}
