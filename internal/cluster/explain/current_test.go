package explain

import (
	"testing"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
)

func written(age time.Duration) change {
	return func(s *scene) { s.report.Status.ObservedAt = now.Add(-age) }
}

func TestAnAgentOutlastsItsKubelet(t *testing.T) {
	kubeletAway := together(silent, leaseRenewed(5*time.Minute))
	runPodTests(t, map[string]podTest{
		"a finished pod": {[]change{kubeletAway, completed, reports(api.KubeletDown, checks())}, "KubeletDown safe agent", []string{"!fence"}},
		"with a leak":    {[]change{kubeletAway, completed, reports(api.KubeletDown, checks(api.CheckVolumes))}, "KubeletDown leaky agent", nil},
		"between renewals": {[]change{kubeletAway, completed, reports(api.KubeletDown, checks(), observed(2*time.Minute)), written(time.Minute)},
			"KubeletDown safe agent", nil},
		"a pod that the report lacks": {[]change{kubeletAway, reportOf("node")}, runningByAPI, []string{"the machine is up", "!out-of-service"}},
		"known from its condition alone": {[]change{kubeletAway, completed, forbidden("nodereports"), condition(api.KubeletDown, api.Safe, 0)},
			"KubeletDown unknown agent", nil},
		"before its first renewal is due": {
			[]change{leaseRenewed(time.Minute), completed, reports(volumes, checks(), observed(8*time.Minute)), written(8 * time.Minute)},
			"KubeletVolumeTeardownBlocked unknown agent", nil},
	})
}

func TestAReportThatMissedItsRenewalsIsOnlyTheLastKnown(t *testing.T) {
	old := together(reports(api.RuntimeDown, checks(api.CheckProcesses), observed(6*time.Minute)), written(6*time.Minute),
		condition(api.RuntimeDown, api.Unsafe, 6*time.Minute))
	lastKnown := []string{"Last known", "6m ago: RuntimeDown", "!812", "!containerd", "!What the report says"}
	runPodTests(t, map[string]podTest{
		"on an unreachable node": {[]change{old, silent, leaseRenewed(6 * time.Minute)}, "KubeletUnreachable unsafe api", lastKnown},
		"on a node with a fault": {[]change{old, func(s *scene) { s.report.Status.NodeProblem = "the runtime is down" }},
			runningByAPI, []string{"Last known", "!812"}},
		"on a healthy node": {[]change{old, leaseRenewed(time.Second)}, "RuntimeDown unsafe agent", nil},
	})
}

func TestAnUnansweredRefresh(t *testing.T) {
	unanswered, resolved := looked(cluster.ErrNoAnswer), agentEvent("p", api.RuntimeDown, api.Unsafe, 5*time.Minute)
	runPodTests(t, map[string]podTest{
		"keeps the diagnosis": {[]change{unanswered, completed, reports(volumes, checks(), observed(time.Minute))},
			"KubeletVolumeTeardownBlocked unknown agent", []string{"Name:dd", "60s ago"}},
		"offers no removal": {[]change{unanswered, completed, graceZero, reports(api.APIServerDeleteIncomplete, checks())},
			"APIServerDeleteIncomplete unknown agent", []string{"!--force"}},
		"after the condition was resolved": {[]change{unanswered, resolved, moving(3 * time.Minute)}, runningByAPI, []string{"!RuntimeDown"}},
		"after the report dropped the pod": {[]change{unanswered, resolved, reportOf("node"), written(3 * time.Minute)},
			runningByAPI, []string{"!RuntimeDown"}},
	})
}
