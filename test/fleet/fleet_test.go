//go:build e2e

// Package fleet installs, upgrades and monitors the release in dist/ as an admin would.
// It needs a lab that is up, and leaves it as it was.
package fleet

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/model"

	"github.com/pastgrace/pastgrace/test/lab"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

const (
	// patience is generous, for an emulated node. Nothing waits this long when all goes well.
	patience = 5 * time.Minute
	// lateWrites is how long a new agent gets to make a wrong write after it has diagnosed the pod.
	lateWrites = 15 * time.Second

	// The bounds of how long the pod can have been stuck, in seconds.
	stuckAfter, testLength = 30, 30 * 60

	stuckAlert = `ALERTS{alertname="PastgracePodsStuck"}`
)

func TestFleet(t *testing.T) {
	l, err := lab.Attach()
	must(t, err)
	release := copyRelease(t, l)
	release.parkLabAgent(t)
	release.loadImage(t)
	release.install(t)
	server := startPrometheus(t, l.Command, release.rules(t), lab.NodeAddress+":9757", watcherAddress)
	dashboard := openDashboard(t, server, release.file(t, "dashboard.json"))
	pod := stickPod(t, l)

	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"the installed agent diagnoses a stuck pod", func(t *testing.T) { t.Log(conditionOf(pod.awaitDiagnosis(t)).Message) }},
		{"doctor runs in the image", func(t *testing.T) {
			t.Log(release.kubectl(t, releaseNamespace, "exec", releaseDaemonSet, "--", "pastgrace", "doctor"))
		}},
		{"promtool accepts the metrics", func(t *testing.T) { checkMetrics(t, l) }},
		{"the alert fires", func(t *testing.T) {
			labels := pod.labels("node", "blocker", "reason").Merge(model.LabelSet{"alertstate": "firing", "severity": "warning"})
			server.await(t, stuckAlert, sampleOf(labels, 1, 1))
		}},
		{"the dashboard shows the pod", func(t *testing.T) { dashboard.await(t, whileStuck(pod)) }},
		{"an upgrade changes nothing on the pod", func(t *testing.T) { checkUpgrade(t, release, server, pod) }},
		{"the fix ends the alert and clears the dashboard", func(t *testing.T) {
			server.await(t, stuckAlert, number(1))
			must(t, pod.Fix(t.Context()))
			server.await(t, stuckAlert, nothing)
			dashboard.await(t, afterFix())
		}},
		{"a workload pages in time, and its force delete is recorded", func(t *testing.T) { checkIncident(t, release, server) }},
		{"the watcher reports a paused machine", func(t *testing.T) { checkPausedMachine(t, release, server, dashboard) }},
		{"every query of the dashboard has run", func(t *testing.T) {
			if len(dashboard.unrun) > 0 {
				t.Errorf("queries that were never run: %v", dashboard.unrun.UnsortedList())
			}
		}},
	} {
		if !t.Run(step.name, step.run) {
			t.Log("the agent's log:\n" + release.log(t))
		}
	}
}

func checkMetrics(t *testing.T, l *lab.Lab) {
	metrics, err := l.AgentMetrics(t.Context())
	must(t, err)
	if !strings.Contains(metrics, "pastgrace_pod_stuck_info{") {
		t.Fatalf("the stuck pod is missing from:\n%s", metrics)
	}
	check := toolbox.Command(t.Context(), tool(t, toolbox.Promtool), "check", "metrics")
	check.Stdin = strings.NewReader(metrics + "\n")
	must(t, toolbox.Run(check))
}

func checkUpgrade(t *testing.T, release *release, server *prometheus, pod stuckPod) {
	before, events, oldAgent := pod.awaitDiagnosis(t), pod.events(t), release.agent(t)
	versions := pod.record(t, before)

	release.upgrade(t)
	if release.agent(t).UID == oldAgent.UID {
		t.Fatal("the upgrade did not replace the agent")
	}
	// Only a scrape from now on can show that the new agent has diagnosed the pod.
	rescraped := fmt.Sprintf("timestamp(pastgrace_pod_stuck_info) > %d", time.Now().Unix())
	server.await(t, rescraped, sampleOf(pod.labels("uid", "reason"), 0, model.SampleValue(math.Inf(1))))

	for _, version := range versions() {
		if diff := cmp.Diff(conditionOf(before), conditionOf(version)); diff != "" {
			t.Errorf("the condition changed (-before +after):\n%s", diff)
		}
	}
	if after := pod.events(t); len(after) != 1 || !slices.Equal(events, after) {
		t.Errorf("want the same one Event, got %v and then %v", events, after)
	}
	server.await(t, "sum(pastgrace_write_failures_total)", number(0))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tool(t *testing.T, name toolbox.Tool) string {
	t.Helper()
	path, err := toolbox.Path(context.WithoutCancel(t.Context()), name)
	must(t, err)
	return path
}
