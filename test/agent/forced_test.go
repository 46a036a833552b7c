//go:build integration

package agent

import (
	"os"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/test/simnode"
)

func outcomes(agent *simnode.Agent) (all []string) {
	for _, record := range agent.Records("resolved") {
		all = append(all, string(record.Finding.Reason)+" "+record.Outcome)
	}
	return all
}

func TestAForceDeleteOfAnEndedPodIsRecordedAndItsMountReportedUntilItGoes(t *testing.T) {
	node := newNode(t)
	agent := node.StartAgent(impatient)
	pod := leaveAt(api.StageVolumes, node.Run("db"))
	awaitCondition(t, pod, api.KubeletVolumeTeardownBlocked, api.Unsafe)

	pod.Delete(0)
	awaitFindingInReport(t, node, pod, api.ResourcesOutlivePod)
	if got := outcomes(agent); !slices.Equal(got, []string{"KubeletVolumeTeardownBlocked forced"}) {
		t.Errorf("logged %q", got)
	}
	wantMetric(t, agent, 1, "pastgrace_pod_volume_at_risk_info", `workload="db"`)
	wantText(t, awaitOneEvent(t, node.Events, api.ResourcesOutlivePod, api.Unsafe).Message, "the node still has a mount", "Find out why the unmount fails")

	agent.Kill()
	agent = node.StartAgent(impatient)
	if record := awaitRecord(t, agent, "finding", pod); record.Finding.Reason != api.ResourcesOutlivePod || record.Finding.Name != "db" {
		t.Errorf("a new agent logged %+v", record)
	}

	pod.TearDown()
	awaitRecord(t, agent, "resolved", pod)
	if got := outcomes(agent); !slices.Equal(got, []string{"ResourcesOutlivePod cleared"}) {
		t.Errorf("logged %q", got)
	}
	simnode.Await(t, "an empty report", func() bool { return node.Report().Status.Stuck == 0 })
}

func TestALookForecastsWhatWouldHoldARunningPod(t *testing.T) {
	node := newNode(t)
	healthy, blocked := node.Run("healthy"), node.Run("blocked")
	node.StartAgent()
	simnode.Await(t, "a report", func() bool { return !node.Report().Status.ObservedAt.IsZero() })
	look := func(token string) api.Forecast {
		node.RequestRefresh(token)
		simnode.Await(t, "the answer", func() bool { return node.Report().Status.LookRequest == token })
		return node.Report().Status.Forecast
	}
	if got := look("first"); got.ObservedAt.IsZero() || len(got.Hazards) > 0 {
		t.Errorf("a healthy node: %+v", got)
	}

	blocked.BlockInKernel()
	simnode.Must(t, os.Remove(node.Host.Path(simnode.CNIPlugin)))
	held := map[string][]types.UID{}
	for _, hazard := range look("second").Hazards {
		held[hazard.Culprit.Name] = hazard.Pods
	}
	if len(held) != 2 || !slices.Equal(held[simnode.Command], []types.UID{blocked.UID}) || !slices.Contains(held["overlay"], healthy.UID) {
		t.Errorf("got %v", held)
	}
	wantUntouched(t, blocked)
}
