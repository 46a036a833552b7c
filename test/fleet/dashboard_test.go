//go:build e2e

package fleet

import (
	"testing"

	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pastgrace/pastgrace/test/deploy"
	"github.com/pastgrace/pastgrace/test/lab"
)

// panels maps the key of a dashboard query to what it should return.
type panels map[string]expectation

func number(value model.SampleValue) expectation { return sampleOf(nil, value, value) }

func whileStuck(pod stuckPod) panels {
	return panels{
		"$cluster":                        number(1),
		"$namespace":                      sampleOf(pod.labels("namespace"), 1, 1),
		"Stuck pods/A":                    number(1),
		"Unsafe to force delete/A":        number(0),
		"Containers without a pod/A":      number(0),
		"Nodes without a working agent/A": nothing, // nothing lists the nodes yet
		"Stuck namespaces/A":              nothing,
		"Pods on unreachable nodes/A":     nothing,
		"Culprits/A":                      sampleOf(model.LabelSet{"culprit_kind": "finalizer", "culprit": "example.com/hold"}, 1, 1),
		"Workloads/A":                     sampleOf(model.LabelSet{"workload_kind": "Pod", "workload": model.LabelValue(pod.Pod.Name)}, 1, 1),
		"By blocker/A":                    sampleOf(pod.labels("blocker"), 1, 1),
		"By reason/A":                     sampleOf(pod.labels("reason"), 1, 1),
		"Worst nodes/A":                   sampleOf(pod.labels("node"), 1, 1),
		"Stuck pods and verdicts/A":       sampleOf(pod.labels("node", "namespace", "pod", "uid", "reason", "force_delete"), stuckAfter, testLength),
		"Pods not listed/A":               number(0),
		"Failing agent sources/A":         nothing,
		"Failed writes/A":                 sampleOf(model.LabelSet{"output": "condition"}, 0, 0),
	}
}

func whilePaused(namespace model.LabelValue) panels {
	return panels{
		"Nodes without a working agent/A": number(1),
		"Stuck namespaces/A":              number(1),
		"Other stuck objects/A":           number(0),
		"Pods on unreachable nodes/A":     sampleOf(nil, 1, 9),
		"Age of the watcher's data/A":     sampleOf(nil, 0, 60),
		"Stuck objects/A":                 sampleOf(model.LabelSet{"namespace": namespace, "culprit": lab.NodeName}, stuckAfter, testLength),
		"Why a node has no agent/A":       sampleOf(model.LabelSet{"node": lab.NodeName, "reason": "AgentOnSilentNode"}, 1, 1),
	}
}

func afterFix() panels {
	// A quantile is only as exact as the buckets are narrow.
	teardown := sampleOf(nil, stuckAfter, 4*testLength)
	return panels{
		"Stuck pods/A":              number(0),
		"Worst nodes/A":             nothing,
		"Stuck pods and verdicts/A": nothing,
		"Teardown time/A":           sampleOf(nil, 0, 4*testLength),
		"Teardown time/B":           teardown,
		"Teardown time/C":           teardown,
	}
}

// dashboard runs the queries of a dashboard file, and remembers which it has not run.
type dashboard struct {
	server  *prometheus
	queries map[string]string
	unrun   sets.Set[string]
}

func openDashboard(t *testing.T, server *prometheus, path string) *dashboard {
	t.Helper()
	queries, err := deploy.DashboardQueries(path, deploy.Selection{Cluster: ".*", Namespace: ".*"})
	must(t, err)
	return &dashboard{server, queries, sets.KeySet(queries)}
}

func (d *dashboard) await(t *testing.T, want panels) {
	t.Helper()
	for key, expected := range want {
		if d.queries[key] == "" {
			t.Fatalf("the dashboard has no query %q", key)
		}
		d.server.await(t, d.queries[key], expected)
		d.unrun.Delete(key)
	}
}
