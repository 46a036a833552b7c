package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

const allNamespaces = " Not narrowed by the namespace variable."

// fleet lays the page out, row by row.
func fleet() *dashboard.DashboardBuilder { //nolint:staticcheck // The classic schema is the one that every Grafana imports.
	page := dashboard.NewDashboardBuilder("pastgrace / Stuck pods") //nolint:staticcheck // Older Grafanas cannot read the schema that replaces it.

	return page.
		Uid("pastgrace").
		Tags([]string{"kubernetes", "pastgrace"}).
		Time("now-6h", "now").
		Refresh("1m").
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(filter("cluster", "Cluster", `pastgrace_build_info`)).
		WithVariable(filter("namespace", "Namespace", podsWith(".*", ".*"))).
		WithRow(dashboard.NewRowBuilder("Now")).
		WithPanel(count("Stuck pods", "Pods whose deletion is blocked."+allNamespaces,
			`sum(`+stuckPods+`)`)).
		WithPanel(count("Unsafe to force delete", "Stuck pods that may still run or write.",
			`count(`+podsWith("$namespace", "unsafe")+`) or vector(0)`)).
		WithPanel(count("Containers without a pod", "Containers that still run after their pod's object went."+allNamespaces,
			`sum(`+outlivingContainers+`)`)).
		WithPanel(count("Nodes without a working agent", "The agent is not scraped, or cannot read a source.",
			`count(group by (cluster, node) (`+brokenAgents+`)) or vector(0)`)).
		WithRow(dashboard.NewRowBuilder("Who blocks")).
		WithPanel(graph("By blocker", "Stuck pods by the component that they wait for."+allNamespaces, units.Short,
			series{"{{blocker}}", `sum by (blocker) (` + stuckPods + `)`})).
		WithPanel(graph("By reason", "Stuck pods by the heading under which the runbook explains them."+allNamespaces, units.Short,
			series{"{{reason}}", `sum by (reason) (` + stuckPods + `) > 0`})).
		WithPanel(ranking("Worst nodes", "The 20 nodes with the most stuck pods."+allNamespaces, "Stuck pods",
			`topk(20, sum by (cluster, node) (`+stuckPods+`) > 0)`)).
		WithRow(dashboard.NewRowBuilder("Pods")).
		WithPanel(ranking("Stuck pods and verdicts", "The 500 pods that have been stuck longest.", "Stuck for",
			`topk(500, `+podsWith("$namespace", ".*")+` * on (cluster, uid) group_left () (time() - `+stuckSince+`))`).
			Span(18).
			OverrideByName("Stuck for", []dashboard.DynamicConfigValue{{Id: "unit", Value: units.Seconds}}).
			OverrideByName("force_delete", verdictColors())).
		WithPanel(count("Pods not listed", "Stuck pods beyond the 100 for which an agent exports a series each."+allNamespaces,
			`sum(`+omittedPods+`)`).Height(panelHeight)).
		WithRow(dashboard.NewRowBuilder("Teardowns and agents")).
		WithPanel(graph("Teardown time", "From the delete request until the object is gone, the grace period included."+allNamespaces, units.Seconds,
			series{"p50", teardownQuantile(0.5)}, series{"p90", teardownQuantile(0.9)}, series{"p99", teardownQuantile(0.99)})).
		WithPanel(list("Agents that cannot see", "Each source that fails. Finding nodes with no agent needs kube-state-metrics.",
			brokenAgents, tableColumns{Hide: map[string]bool{valueColumn: true}})).
		WithPanel(graph("Failed writes", "Conditions and Events that the agents could not write.", units.OpsPerSecond,
			series{"{{output}}", `sum by (output) (rate(pastgrace_write_failures_total{` + inCluster + `}[$__rate_interval]))`}))
}
