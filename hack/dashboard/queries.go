package main

import (
	"fmt"
	"strings"
)

// The chart renames the word "cluster" throughout the JSON to alerts.clusterLabel,
// so titles and descriptions must not use it in lower case.
const inCluster = `cluster=~"$cluster"`

const (
	// Each max or group drops the copies of a series that was scraped twice.
	stuckPods           = `max by (cluster, node, blocker, reason) (pastgrace_stuck_pods{` + inCluster + `})`
	outlivingContainers = `max by (cluster, node) (pastgrace_outliving_containers{` + inCluster + `})`
	omittedPods         = `max by (cluster, node) (pastgrace_pod_series_omitted{` + inCluster + `})`
	stuckSince          = `max by (cluster, uid) (pastgrace_pod_stuck_since_timestamp_seconds{` + inCluster + `})`

	failingSources = `max by (cluster, node, source) (pastgrace_source_success{` + inCluster + `}) == 0`
	// An agent that is scraped is not missing, although the watcher cannot tell that on an unreachable node.
	missingAgents = `group by (cluster, node) (kube_node_info{` + inCluster + `} or pastgrace_node_without_agent_info{` + inCluster + `})` +
		` unless on (cluster, node) pastgrace_build_info`
	brokenAgents = failingSources + ` or label_replace(` + missingAgents + `, "source", "no agent", "", "")`
	// nodeLists are the series that also cover nodes without an agent.
	nodeLists = `kube_node_info{` + inCluster + `} or pastgrace_watcher_nodes{` + inCluster + `}`

	stuckObjects = `max by (cluster, kind) (pastgrace_stuck_objects{` + inCluster + `})`
	objectsSince = `min by (cluster, kind, namespace, name, reason, culprit_kind, culprit) (label_replace(` +
		`pastgrace_object_stuck_since_timestamp_seconds{` + inCluster + `, object_namespace=~"$namespace"}` +
		`, "namespace", "$1", "object_namespace", "(.*)"))`
	viewAge = `max(time() - max by (cluster) (pastgrace_watcher_view_timestamp_seconds{` + inCluster + `}))`
)

// withMatcher adds a matcher to the one selector of a query.
func withMatcher(expr, matcher string) string {
	return strings.Replace(expr, inCluster, inCluster+", "+matcher, 1)
}

// countOf is 0 only while its source exists. Otherwise it has no data.
func countOf(expr, source string) string { return `count(` + expr + `) or 0 * count(` + source + `)` }

// podsWith selects stuck pods by patterns for their namespace and verdict.
func podsWith(namespace, verdict string) string {
	return fmt.Sprintf(`group by (cluster, node, namespace, pod, uid, reason, force_delete) (%s)`,
		podSeries("pastgrace_pod_stuck_info", namespace, verdict))
}

// podDetails selects stuck pods with their workload and culprit.
func podDetails() string {
	return fmt.Sprintf(
		`group by (cluster, node, namespace, pod, uid, reason, force_delete, workload_kind, workload, culprit_kind, culprit) (%s)`,
		podSeries("pastgrace_pod_stuck_detail_info", "$namespace", ".*"))
}

// podSeries allows for a scraper that overwrites namespace and pod, and keeps the agent's as exported_*.
func podSeries(metric, namespace, verdict string) string {
	selector := fmt.Sprintf(`%s{%s, force_delete=~%q`, metric, inCluster, verdict)
	kept := fmt.Sprintf(`%s, exported_namespace="", namespace=~%q}`, selector, namespace)
	moved := fmt.Sprintf(`%s, exported_namespace!="", exported_namespace=~%q}`, selector, namespace)
	for _, label := range []string{"namespace", "pod"} {
		moved = fmt.Sprintf(`label_replace(%s, %q, "$1", "exported_%s", "(.+)")`, moved, label, label)
	}
	return kept + " or " + moved
}

func teardownQuantile(quantile float64) string {
	return fmt.Sprintf(`histogram_quantile(%g, sum by (le) (rate(pastgrace_teardown_duration_seconds_bucket{%s}[$__rate_interval])))`,
		quantile, inCluster)
}
