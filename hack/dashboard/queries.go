package main

import "fmt"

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
	missingAgents  = `group by (cluster, node) (kube_node_info{` + inCluster + `}) unless on (cluster, node) pastgrace_build_info`
	brokenAgents   = failingSources + ` or label_replace(` + missingAgents + `, "source", "no agent", "", "")`
)

// podsWith selects stuck pods by patterns for their namespace and verdict. A
// scraper that overwrites namespace and pod keeps the agent's as exported_*.
func podsWith(namespace, verdict string) string {
	selector := fmt.Sprintf(`pastgrace_pod_stuck_info{%s, force_delete=~%q`, inCluster, verdict)
	kept := fmt.Sprintf(`%s, exported_namespace="", namespace=~%q}`, selector, namespace)
	moved := fmt.Sprintf(`%s, exported_namespace!="", exported_namespace=~%q}`, selector, namespace)
	for _, label := range []string{"namespace", "pod"} {
		moved = fmt.Sprintf(`label_replace(%s, %q, "$1", "exported_%s", "(.+)")`, moved, label, label)
	}
	return fmt.Sprintf(`group by (cluster, node, namespace, pod, uid, reason, force_delete) (%s or %s)`, kept, moved)
}

func teardownQuantile(quantile float64) string {
	return fmt.Sprintf(`histogram_quantile(%g, sum by (le) (rate(pastgrace_teardown_duration_seconds_bucket{%s}[$__rate_interval])))`,
		quantile, inCluster)
}
