package main

import (
	"strings"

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
		WithVariable(filter("cluster", "Cluster", `pastgrace_build_info or pastgrace_watcher_build_info`)).
		WithVariable(filter("namespace", "Namespace", podsWith(".*", ".*")+` or `+strings.ReplaceAll(objectsSince, "$namespace", ".+"))).
		WithRow(dashboard.NewRowBuilder("Now")).
		WithPanel(count("Stuck pods", "Pods whose deletion is blocked."+allNamespaces,
			`sum(`+stuckPods+`)`)).
		WithPanel(count("Unsafe to force delete", "Stuck pods that may still run or write.",
			countOf(podsWith("$namespace", "unsafe"), omittedPods))).
		WithPanel(count("Containers without a pod", "Containers that still run after their pod's object went."+allNamespaces,
			`sum(`+outlivingContainers+`)`)).
		WithPanel(count("Nodes without a working agent", "The agent is not scraped, or cannot read a source. Only kube-state-metrics or the watcher can show that there is no such node.",
			countOf(`group by (cluster, node) (`+brokenAgents+`)`, nodeLists))).
		WithRow(dashboard.NewRowBuilder("Who blocks")).
		WithPanel(graph("By blocker", "Stuck pods by the component that they wait for."+allNamespaces, units.Short,
			series{"{{blocker}}", `sum by (blocker) (` + stuckPods + `)`})).
		WithPanel(graph("By reason", "Stuck pods by the heading under which the runbook explains them."+allNamespaces, units.Short,
			series{"{{reason}}", `sum by (reason) (` + stuckPods + `) > 0`})).
		WithPanel(ranking("Worst nodes", "The 20 nodes with the most stuck pods."+allNamespaces, "Stuck pods",
			`topk(20, sum by (cluster, node) (`+stuckPods+`) > 0)`)).
		WithPanel(ranking("Culprits", "The 20 root causes that hold the most pods.", "Stuck pods",
			`topk(20, count by (cluster, culprit_kind, culprit) (`+podDetails()+`))`).Span(12)).
		WithPanel(ranking("Workloads", "The 20 workloads with the most stuck pods.", "Stuck pods",
			`topk(20, count by (cluster, namespace, workload_kind, workload) (`+podDetails()+`))`).Span(12)).
		WithRow(dashboard.NewRowBuilder("Pods")).
		WithPanel(ranking("Stuck pods and verdicts", "The 500 pods that have been stuck longest.", "Stuck for",
			`topk(500, `+podDetails()+` * on (cluster, uid) group_left () (time() - `+stuckSince+`))`).
			Span(18).
			OverrideByName("Stuck for", []dashboard.DynamicConfigValue{{Id: "unit", Value: units.Seconds}}).
			OverrideByName("force_delete", verdictColors())).
		WithPanel(count("Pods not listed", "Stuck pods beyond those for which an agent or the watcher exports a series each."+allNamespaces,
			`sum(`+omittedPods+`)`).Height(panelHeight)).
		WithRow(dashboard.NewRowBuilder("Seen by the watcher")).
		WithPanel(count("Stuck namespaces", "Namespaces whose deletion is blocked."+allNamespaces,
			`sum(`+narrowed(stuckObjects, `kind="Namespace"`)+`)`)).
		WithPanel(count("Other stuck objects", "Claims, volumes and any other kind that the watcher may read."+allNamespaces,
			`sum(`+narrowed(stuckObjects, `kind!="Namespace"`)+`) or 0 * count(`+stuckObjects+`)`)).
		WithPanel(count("Pods of silent nodes", "Stuck pods whose machine is off or cut off, and may still run them."+allNamespaces,
			`sum(`+narrowed(stuckPods, `reason="KubeletUnreachable"`)+`) or 0 * count(`+stuckObjects+`)`)).
		WithPanel(age("Age of the view", "The watcher serves its last view while the API server is away.", viewAge)).
		WithPanel(ranking("Stuck objects", "The 500 namespaces and other objects that have been stuck longest.", "Stuck for",
			`topk(500, time() - `+objectsSince+`)`).
			Span(16).
			OverrideByName("Stuck for", []dashboard.DynamicConfigValue{{Id: "unit", Value: units.Seconds}})).
		WithPanel(list("Why a node has no agent", "kubectl pastgrace doctor has the remedy for each.",
			`group by (cluster, node, reason) (pastgrace_node_without_agent_info{`+inCluster+`})`,
			tableColumns{Hide: map[string]bool{valueColumn: true}})).
		WithRow(dashboard.NewRowBuilder("Teardowns and agents")).
		WithPanel(graph("Teardown time", "From the delete request until the object is gone, the grace period included."+allNamespaces, units.Seconds,
			series{"p50", teardownQuantile(0.5)}, series{"p90", teardownQuantile(0.9)}, series{"p99", teardownQuantile(0.99)})).
		WithPanel(list("Agents that cannot see", "Each source that fails. Finding nodes with no agent needs kube-state-metrics or the watcher.",
			brokenAgents, tableColumns{Hide: map[string]bool{valueColumn: true}})).
		WithPanel(graph("Failed writes", "Conditions and Events that the agents could not write.", units.OpsPerSecond,
			series{"{{output}}", `sum by (output) (rate(pastgrace_write_failures_total{` + inCluster + `}[$__rate_interval]))`}))
}
