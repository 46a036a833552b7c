//go:build integration

package agent

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rbacclient "k8s.io/client-go/kubernetes/typed/rbac/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/values"
	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/simnode"
)

func awaitReport(t *testing.T, node *simnode.Node, what string, done func(api.NodeReportStatus) bool) (report api.NodeReport) {
	t.Helper()
	simnode.Await(t, what+" in the report", func() bool {
		report = node.Report()
		return done(report.Status)
	})
	return report
}

func awaitFirstReport(t *testing.T, node *simnode.Node) api.NodeReport {
	t.Helper()
	return awaitReport(t, node, "a sound status", func(s api.NodeReportStatus) bool { return s.AgentVersion != "" && s.FailingSources == "" })
}

func awaitFindingInReport(t *testing.T, node *simnode.Node, pod *simnode.Pod, reason api.Reason) api.Finding {
	t.Helper()
	matches := func(f api.Finding) bool { return f.UID == pod.UID && f.Reason == reason }
	report := awaitReport(t, node, pod.Name, func(s api.NodeReportStatus) bool { return slices.ContainsFunc(s.Findings, matches) })
	return *values.Find(report.Status.Findings, matches)
}

func look(t *testing.T, node *simnode.Node, token string) api.NodeReportStatus {
	t.Helper()
	node.RequestRefresh(token)
	return awaitReport(t, node, "the answer", func(s api.NodeReportStatus) bool { return s.LookRequest == token }).Status
}

func TestIdleAgentWritesItsReportOnce(t *testing.T) {
	node := newNode(t)
	leaveAt(api.StageContainers, node.Run("keeps-the-passes-coming"))
	agent := node.StartAgent(impatient)
	report := awaitFirstReport(t, node)
	object, err := cluster.Core.Nodes().Get(t.Context(), node.Name, metav1.GetOptions{})
	simnode.Must(t, err)
	if owners := report.OwnerReferences; len(owners) != 1 || owners[0].UID != object.UID {
		t.Errorf("the owners are %+v", owners)
	}
	runtimeOK := api.SourceStatus{Name: api.SourceCRI, State: api.SourceOK}
	if s := report.Status; s.Platform.Runtime != "containerd" || !slices.Contains(s.Sources, runtimeOK) || len(s.MissingRights) > 0 {
		t.Errorf("wrote %+v", s)
	}
	writes := len(node.Proxy.Requests(simnode.Request.IsWrite))

	agent.AwaitPasses(quietPasses)
	agent.Kill()
	node.StartAgent(impatient).AwaitPasses(quietPasses)
	wantRequests(t, node, writes, simnode.Request.IsWrite)

	node.DeleteReport()
	if again := awaitFirstReport(t, node); again.UID == report.UID {
		t.Error("the report was not made anew")
	}
}

func TestReportHasTheFindingAsItWasLogged(t *testing.T) {
	node := newNode(t)
	agent := node.StartAgent(impatient)
	pod := node.Run("db").Stick()
	written := awaitFindingInReport(t, node, pod, api.RuntimeProcessUnkillable)
	records := agent.Records("finding")
	logged := records[len(records)-1].Finding
	logged.ObservedAt = written.ObservedAt
	if diff := cmp.Diff(logged, written); diff != "" || written.ObservedAt.IsZero() {
		t.Errorf("observed at %s (-logged +written):\n%s", written.ObservedAt, diff)
	}
	pod.TearDown()
	awaitReport(t, node, "the pod to leave", func(s api.NodeReportStatus) bool { return s.Stuck == 0 && len(s.Findings) == 0 })
}

func TestLookShowsAPodWithinItsGraceAndWritesNothingToIt(t *testing.T) {
	node := newNode(t)
	agent := node.StartAgent()
	awaitFirstReport(t, node)
	pod := leaveAt(api.StageContainers, node.Run("graceful"))
	agent.AwaitPasses(1)

	asked := time.Now()
	s := look(t, node, "first")
	if len(s.Findings) != 1 || s.Stuck != 0 {
		t.Fatalf("answered %+v", s)
	}
	if f := s.Findings[0]; f.Reason != api.WithinGracePeriod || f.ForceDelete != api.Unsafe || f.ObservedAt.Before(asked.Truncate(time.Second)) {
		t.Errorf("asked at %s, and got %+v", asked, f)
	}
	wantUntouched(t, pod)
}

func TestLookNeedsNoKubeletAndOutlastsARestart(t *testing.T) {
	node := newNode(t)
	agent := node.StartAgent()
	awaitFirstReport(t, node)
	node.Host.StopKubelet()
	node.Run("unheard-of").Delete(longGrace)
	agent.AwaitPasses(1)
	if s := look(t, node, "kubelet down"); len(s.Findings) != 1 || s.Findings[0].Stage != api.StageAcknowledge {
		t.Errorf("answered %+v", s)
	}
	agent.Kill()
	node.RequestRefresh("while no agent runs")
	node.StartAgent()
	awaitReport(t, node, "the answer", func(s api.NodeReportStatus) bool { return s.LookRequest == "while no agent runs" })
}

func TestReportIsRenewedWhileTheKubeletIsAway(t *testing.T) {
	node := newNode(t)
	pod := leaveAt(api.StageContainers, node.Run("db"))
	node.LoseKubelet()
	node.StartAgent(impatient)
	awaitFindingInReport(t, node, pod, api.KubeletDown)
	first := node.Report().Status
	awaitReport(t, node, "a renewal", func(s api.NodeReportStatus) bool { return s.ObservedAt.Sub(first.ObservedAt) > api.RenewEvery/2 })
}

func TestFloodOfLookRequestsGetsFewLooks(t *testing.T) {
	const requests, burst, every = 100, 3, 4 * time.Second
	node := newNode(t)
	agent := node.StartAgent()
	awaitFirstReport(t, node)
	began := time.Now()
	for i := range requests {
		node.RequestRefresh(fmt.Sprint(i))
	}
	look(t, node, "last")
	looks := len(values.Filter(agent.Records("pass"), func(pass simnode.Record) bool { return pass.Thorough }))
	if most := burst + int(time.Since(began)/every); looks > most {
		t.Errorf("made %d looks, want at most %d", looks, most)
	}
}

func TestAgentWorksWithoutTheCRDAndPicksItUp(t *testing.T) {
	t.Parallel()
	own := cluster.Another(t, controlplane.Options{})
	own.Kubectl(t, "delete", "crd", api.NodeReports().GroupResource().String())
	node := own.NewNode(t)
	pod := node.Run("db").Stick()
	agent := node.StartAgent(impatient)
	awaitReported(t, pod)
	awaitRequests(t, node, 3, simnode.Request.IsAboutReport)
	records := agent.Records("report unavailable")
	if len(records) != 1 {
		t.Fatalf("want one record, got %+v", records)
	}
	wantText(t, records[0].Error, "CRD", "not installed")
	wantMetric(t, agent, 0, "pastgrace_write_failures_total")

	own.Install(t)
	awaitFindingInReport(t, node, pod, api.RuntimeProcessUnkillable)

	// The same cluster serves for a right that is missing.
	roles := rbacclient.NewForConfigOrDie(own.Config).ClusterRoles()
	role, err := roles.Get(t.Context(), "pastgrace", metav1.GetOptions{})
	simnode.Must(t, err)
	for i := range role.Rules {
		if slices.Contains(role.Rules[i].Resources, "pods/status") {
			role.Rules[i].Verbs = []string{"get"}
		}
	}
	_, err = roles.Update(t.Context(), role, metav1.UpdateOptions{})
	simnode.Must(t, err)
	other := own.NewNode(t)
	other.StartAgent()
	if missing := awaitFirstReport(t, other).Status.MissingRights; !slices.Equal(missing, []string{"patch pods/status"}) {
		t.Errorf("the missing rights are %q", missing)
	}
}
