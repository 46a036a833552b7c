//go:build integration

package deploy

import (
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

func TestDashboardQueries(t *testing.T) {
	t.Parallel()
	var fleet struct {
		Series map[string]string
		Views  []struct {
			Selection Selection
			Want      map[string]map[string]float64
		}
	}
	content, err := os.ReadFile("testdata/fleet.yaml")
	must(t, err)
	must(t, yaml.UnmarshalStrict(content, &fleet))

	test := promtoolTest{Interval: "1m"}
	for series, values := range fleet.Series {
		test.Input = append(test.Input, promtoolSeries{series, values})
	}
	for i, view := range fleet.Views {
		queries, err := DashboardQueries(chart+"/files/dashboard.json", view.Selection)
		must(t, err)
		if i == 0 && len(queries) != len(view.Want) {
			t.Errorf("the first view must cover all %d queries, but has %d", len(queries), len(view.Want))
		}
		for key, samples := range view.Want {
			if queries[key] == "" {
				t.Fatalf("the dashboard has no query %q", key)
			}
			query := promtoolQuery{Expr: queries[key], At: "10m"}
			for labels, value := range samples {
				query.Want = append(query.Want, promtoolSample{labels, value})
			}
			test.Queries = append(test.Queries, query)
		}
	}
	content, err = yaml.Marshal(promtoolFile{[]promtoolTest{test}})
	must(t, err)
	run(t, toolbox.Promtool, "test", "rules", tempFile(t, content))
}
