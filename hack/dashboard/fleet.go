package main

import (
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

const allNamespaces = " Not filtered by the namespace variable."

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
		WithPanel(count("Unsafe to force delete", "Stuck pods that may still be running or writing to a volume.",
			countOf(podsWith("$namespace", "unsafe"), omittedPods))).
		WithPanel(count("Containers without a pod", "Containers that are still running after their pod was deleted."+allNamespaces,
			`sum(`+outlivingContainers+`)`)).
		WithPanel(count("Nodes without a working agent", "The agent is not scraped, or cannot read a source. Showing 0 requires kube-state-metrics or the watcher.",
			countOf(`group by (cluster, node) (`+brokenAgents+`)`, nodeLists))).
		WithRow(dashboard.NewRowBuilder("Causes")).
		WithPanel(graph("By blocker", "Stuck pods by the component that they wait for."+allNamespaces, units.Short,
			series{"{{blocker}}", `sum by (blocker) (` + stuckPods + `)`})).
		WithPanel(graph("By reason", "Stuck pods by reason. The runbook has a section for each."+allNamespaces, units.Short,
			series{"{{reason}}", `sum by (reason) (` + stuckPods + `) > 0`})).
		WithPanel(ranking("Worst nodes", "The 20 nodes with the most stuck pods."+allNamespaces, "Stuck pods",
			`topk(20, sum by (cluster, node) (`+stuckPods+`) > 0)`)).
		WithPanel(ranking("Culprits", "The 20 root causes that block the most pods.", "Stuck pods",
			`topk(20, count by (cluster, culprit_kind, culprit) (`+podDetails()+`))`).Span(12)).
		WithPanel(ranking("Workloads", "The 20 workloads with the most stuck pods.", "Stuck pods",
			`topk(20, count by (cluster, namespace, workload_kind, workload) (`+podDetails()+`))`).Span(12)).
		WithRow(dashboard.NewRowBuilder("Pods")).
		WithPanel(ranking("Stuck pods and verdicts", "The 500 pods that have been stuck longest.", "Stuck for",
			`topk(500, `+podDetails()+` * on (cluster, uid) group_left () (time() - `+stuckSince+`))`).
			Span(18).
			OverrideByName("Stuck for", []dashboard.DynamicConfigValue{{Id: "unit", Value: units.Seconds}}).
			OverrideByName("force_delete", verdictColors())).
		WithPanel(count("Pods not listed", "Stuck pods that have no per-pod series because an agent or the watcher reached its limit."+allNamespaces,
			`sum(`+omittedPods+`)`).Height(panelHeight)).
		WithRow(dashboard.NewRowBuilder("Reported by the watcher")).
		WithPanel(count("Stuck namespaces", "Namespaces whose deletion is blocked."+allNamespaces,
			`sum(`+withMatcher(stuckObjects, `kind="Namespace"`)+`)`)).
		WithPanel(count("Other stuck objects", "PersistentVolumeClaims, PersistentVolumes and any other kind that the watcher can read."+allNamespaces,
			`sum(`+withMatcher(stuckObjects, `kind!="Namespace"`)+`) or 0 * count(`+stuckObjects+`)`)).
		WithPanel(count("Pods on unreachable nodes", "Stuck pods on a node that is powered off or disconnected. They may still be running."+allNamespaces,
			`sum(`+withMatcher(stuckPods, `reason="KubeletUnreachable"`)+`) or 0 * count(`+stuckObjects+`)`)).
		WithPanel(age("Age of the watcher's data", "The watcher keeps serving its last data while the API server is unreachable.", viewAge)).
		WithPanel(ranking("Stuck objects", "The 500 namespaces and other objects that have been stuck longest.", "Stuck for",
			`topk(500, time() - `+objectsSince+`)`).
			Span(16).
			OverrideByName("Stuck for", []dashboard.DynamicConfigValue{{Id: "unit", Value: units.Seconds}})).
		WithPanel(list("Why a node has no agent", "kubectl pastgrace doctor shows the fix for each.",
			`group by (cluster, node, reason) (pastgrace_node_without_agent_info{`+inCluster+`})`,
			tableColumns{Hide: map[string]bool{valueColumn: true}})).
		WithRow(dashboard.NewRowBuilder("Drains")).
		WithPanel(count("Stalled drains", "Nodes whose drain has made no progress for ten minutes. This requires the watcher."+allNamespaces,
			`sum(max by (cluster) (pastgrace_stalled_drains{`+inCluster+`}))`).Height(panelHeight)).
		WithPanel(ranking("Obstacles", "The first obstacle of each stalled drain. kubectl pastgrace drain shows the fix.", "Draining for",
			`topk(500, time() - min by (cluster, node, reason, culprit_kind, culprit) (pastgrace_drain_stalled_since_timestamp_seconds{`+inCluster+`}))`).
			Span(18).
			OverrideByName("Draining for", []dashboard.DynamicConfigValue{{Id: "unit", Value: units.Seconds}})).
		WithRow(dashboard.NewRowBuilder("Teardowns and agents")).
		WithPanel(graph("Teardown time", "From the delete request until the object is gone, including the grace period."+allNamespaces, units.Seconds,
			series{"p50", teardownQuantile(0.5)}, series{"p90", teardownQuantile(0.9)}, series{"p99", teardownQuantile(0.99)})).
		WithPanel(list("Failing agent sources", "Each source that an agent cannot read. Finding nodes with no agent requires kube-state-metrics or the watcher.",
			brokenAgents, tableColumns{Hide: map[string]bool{valueColumn: true}})).
		WithPanel(graph("Failed writes", "Conditions and Events that the agents could not write.", units.OpsPerSecond,
			series{"{{output}}", `sum by (output) (rate(pastgrace_write_failures_total{` + inCluster + `}[$__rate_interval]))`}))
}
