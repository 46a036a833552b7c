//go:build integration

package deploy

import (
	"maps"
	"os"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/pastgrace/pastgrace/test/toolbox"
)

// The parts of promtool's test format that are needed here.
type (
	promtoolFile struct {
		Tests []promtoolTest `json:"tests"`
	}
	promtoolTest struct {
		Interval string           `json:"interval"`
		Input    []promtoolSeries `json:"input_series"`
		Queries  []promtoolQuery  `json:"promql_expr_test"`
	}
	promtoolSeries struct {
		Series string `json:"series"`
		Values string `json:"values"`
	}
	promtoolQuery struct {
		Expr string           `json:"expr"`
		At   string           `json:"eval_time"`
		Want []promtoolSample `json:"exp_samples"`
	}
	promtoolSample struct {
		Labels string  `json:"labels"`
		Value  float64 `json:"value"`
	}
)

// A view is what the dashboard should show of the fleet, with some of its optional sources.
type view struct {
	Selection Selection
	With      []string
	BuildsOn  *int
	Want      map[string]map[string]float64
}

func TestDashboardQueries(t *testing.T) {
	t.Parallel()
	var fleet struct {
		Series   map[string]string
		Optional map[string]map[string]string
		Views    []view
	}
	content, err := os.ReadFile("testdata/fleet.yaml")
	must(t, err)
	must(t, yaml.UnmarshalStrict(content, &fleet))

	var file promtoolFile
	for i, v := range fleet.Views {
		if v.BuildsOn != nil {
			fleet.Views[i].Want = maps.Clone(fleet.Views[*v.BuildsOn].Want)
			maps.Copy(fleet.Views[i].Want, v.Want)
		}
		all := maps.Clone(fleet.Series)
		for _, source := range v.With {
			maps.Copy(all, fleet.Optional[source])
		}
		test := promtoolTest{Interval: "1m", Queries: fleet.Views[i].queries(t, i == 0)}
		for series, values := range all {
			test.Input = append(test.Input, promtoolSeries{series, values})
		}
		file.Tests = append(file.Tests, test)
	}
	content, err = yaml.Marshal(file)
	must(t, err)
	run(t, toolbox.Promtool, "test", "rules", tempFile(t, content))
}

func (v view) queries(t *testing.T, mustCoverAll bool) (tests []promtoolQuery) {
	queries, err := DashboardQueries(chart+"/files/dashboard.json", v.Selection)
	must(t, err)
	if mustCoverAll && len(queries) != len(v.Want) {
		t.Errorf("the first view must cover all %d queries, but has %d", len(queries), len(v.Want))
	}
	for key, samples := range v.Want {
		if queries[key] == "" {
			t.Fatalf("the dashboard has no query %q", key)
		}
		query := promtoolQuery{Expr: queries[key], At: "10m"}
		for labels, value := range samples {
			query.Want = append(query.Want, promtoolSample{labels, value})
		}
		tests = append(tests, query)
	}
	return tests
}
