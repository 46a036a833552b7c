//go:build e2e

package fleet

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/pastgrace/pastgrace/test/faults"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

const (
	// workloadFor is long enough for the kubelet to be stopped and started while it runs.
	workloadFor = 150 * time.Second
	// lateBy is how long after that the alert may fire.
	lateBy = 30 * time.Second
)

func firing(alert string) string {
	return fmt.Sprintf(`ALERTS{alertname=%q, alertstate="firing"}`, alert)
}

// checkIncident follows a StatefulSet's pod on a dead NFS server from the page to the postmortem.
func checkIncident(t *testing.T, release *release, server *prometheus) {
	ctx, l := t.Context(), release.lab
	pod := stuckPod{faults.NewTrial(l, faults.StatefulSetOnNFS()), l}
	t.Cleanup(func() { must(t, pod.Close(ctx)) })
	must(t, pod.Make(ctx))
	must(t, pod.Break(ctx))
	workload := pod.labels("namespace").Merge(model.LabelSet{"workload_kind": "StatefulSet", "workload": model.LabelValue(pod.Fault.Name)})
	since := conditionOf(pod.awaitDiagnosis(t)).LastTransitionTime.Time

	must(t, l.Run(ctx, "systemctl stop kubelet"))
	server.await(t, "pastgrace_pod_stuck_info", sampleOf(model.LabelSet{"reason": "KubeletDown"}, 1, 1))
	must(t, l.Run(ctx, "systemctl start kubelet"))
	if due := since.Add(workloadFor); time.Now().After(due) {
		t.Fatal("the kubelet was restarted too late to tell anything")
	}
	server.await(t, firing("PastgraceWorkloadStuck"), sampleOf(workload, 1, 1))
	late := time.Since(since.Add(workloadFor)).Round(time.Second)
	if t.Logf("the alert fired %s after its `for`", late); late < 0 || late > lateBy {
		t.Errorf("want 0 to %s", lateBy)
	}
	server.await(t, "pastgrace_pod_stuck_detail_info", sampleOf(workload.Merge(model.LabelSet{"culprit_kind": "server"}), 1, 1))

	release.kubectl(t, pod.Namespace, "delete", "pod", pod.Pod.Name, "--force")
	server.await(t, "pastgrace_pod_stuck_detail_info", sampleOf(workload.Merge(model.LabelSet{"reason": "ResourcesOutlivePod"}), 1, 1))
	server.await(t, firing("PastgraceVolumeAtRisk"), sampleOf(workload.Merge(model.LabelSet{"severity": "critical"}), 1, 1))
	must(t, pod.Fix(ctx))
	server.await(t, firing("PastgraceVolumeAtRisk")+" or "+firing("PastgraceWorkloadStuck"), nothing)

	timeline := documentedTimeline(t, release.log(t), pod)
	t.Log("\n" + timeline)
	story := regexp.MustCompile(`(?s)KubeletDown.*\tforced\t.*ResourcesOutlivePod\tunsafe\t.*still has a mount\. NFS server.*\tcleared\t`)
	if !story.MatchString(timeline) {
		t.Errorf("the timeline does not match %s", story)
	}
}

// documentedTimeline runs the manual's jq program.
func documentedTimeline(t *testing.T, log string, pod stuckPod) string {
	manual, err := os.ReadFile("../../docs/monitoring.md")
	must(t, err)
	program := regexp.MustCompile(`jq -r --arg namespace shop '([^']+)'`).FindSubmatch(manual)
	if program == nil {
		t.Fatal("the manual has no such program")
	}
	must(t, toolbox.InstallPackages(t.Context(), "jq"))
	jq := toolbox.Command(t.Context(), "jq", "-r", "--arg", "namespace", pod.Namespace, string(program[1]))
	jq.Stdin = strings.NewReader(log)
	timeline, err := toolbox.Output(jq)
	must(t, err)
	return timeline
}
