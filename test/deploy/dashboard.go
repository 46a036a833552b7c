// Package deploy tests the chart against a real API server, and gives other
// tests the dashboard's queries.
package deploy

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

// Selection is what a viewer has chosen in the dashboard's variables, as regular expressions.
type Selection struct{ Cluster, Namespace string }

// DashboardQueries returns all the PromQL in a dashboard file, filled in as Grafana would.
// A query's key is its panel's title and its ID ("Worst nodes/A"), or its variable ("$cluster").
func DashboardQueries(path string, selection Selection) (map[string]string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ RefID, Expr string }
		}
		Templating struct {
			List []struct{ Name, Query string }
		}
	}
	if err := json.Unmarshal(content, &dashboard); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	fill := strings.NewReplacer("$cluster", selection.Cluster, "$namespace", selection.Namespace, "$__rate_interval", "5m").Replace
	queries := map[string]string{}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries[panel.Title+"/"+target.RefID] = fill(target.Expr)
		}
	}
	for _, variable := range dashboard.Templating.List {
		if expr, isPromQL := strings.CutPrefix(variable.Query, "query_result"); isPromQL {
			queries["$"+variable.Name] = fill(expr)
		}
	}
	return queries, nil
}
