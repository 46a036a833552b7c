package reports_test

import (
	"testing"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	. "github.com/pastgrace/pastgrace/test/scene"
)

func TestAnAgentOutlastsItsKubelet(t *testing.T) {
	kubeletAway := Together(Unreachable, LeaseRenewed(5*time.Minute))
	RunPodTests(t, map[string]PodTest{
		"a finished pod": Given(kubeletAway, Completed, Reports(api.KubeletDown, Checks())).Want("KubeletDown safe agent", "!fence"),
		"with a leak":    Given(kubeletAway, Completed, Reports(api.KubeletDown, Checks(api.CheckVolumes))).Want("KubeletDown leaky agent"),
		"between renewals": Given(kubeletAway, Completed, Reports(api.KubeletDown, Checks(), Observed(2*time.Minute)), Written(time.Minute)).
			Want("KubeletDown safe agent"),
		"a pod that the report lacks": Given(kubeletAway, ReportOf("node")).Want(runningByAPI, "the machine is up", "!out-of-service"),
		"known from its condition alone": Given(kubeletAway, Completed, Forbidden("nodereports"), Condition(api.KubeletDown, api.Safe, 0)).
			Want("KubeletDown unknown agent"),
		"before its first renewal is due": Given(LeaseRenewed(time.Minute), Completed, Reports(volumes, Checks(), Observed(8*time.Minute)), Written(8*time.Minute)).
			Want("KubeletVolumeTeardownBlocked unknown agent"),
	})
}

func TestAReportThatMissedItsRenewalsIsOnlyTheLastKnown(t *testing.T) {
	old := Together(Reports(api.RuntimeDown, Checks(api.CheckProcesses), Observed(6*time.Minute)), Written(6*time.Minute),
		Condition(api.RuntimeDown, api.Unsafe, 6*time.Minute))
	lastKnown := []string{"Last known", "6m ago: RuntimeDown", "!812", "!containerd", "!What the report says"}
	RunPodTests(t, map[string]PodTest{
		"on an unreachable node": Given(old, Unreachable, LeaseRenewed(6*time.Minute)).Want("KubeletUnreachable unsafe api", lastKnown...),
		"on a node with a fault": Given(old, func(s *Scene) { s.Report.Status.NodeProblem = "the runtime is down" }).
			Want(runningByAPI, "Last known", "!812"),
		"on a healthy node": Given(old, LeaseRenewed(time.Second)).Want("RuntimeDown unsafe agent"),
	})
}

func TestAnUnansweredRefresh(t *testing.T) {
	unanswered, resolved := Refreshed(cluster.ErrNoAnswer), AgentEvent("p", api.RuntimeDown, api.Unsafe, 5*time.Minute)
	RunPodTests(t, map[string]PodTest{
		"keeps the diagnosis": Given(unanswered, Completed, Reports(volumes, Checks(), Observed(time.Minute))).
			Want("KubeletVolumeTeardownBlocked unknown agent", "Name:dd", "60s ago"),
		"offers no removal": Given(unanswered, Completed, GraceZero, Reports(api.APIServerDeleteIncomplete, Checks())).
			Want("APIServerDeleteIncomplete unknown agent", "!--force"),
		"after the condition was resolved": Given(unanswered, resolved, Resolved(3*time.Minute)).Want(runningByAPI, "!RuntimeDown"),
		"after the report dropped the pod": Given(unanswered, resolved, ReportOf("node"), Written(3*time.Minute)).
			Want(runningByAPI, "!RuntimeDown"),
	})
}
