package fleet_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/fleet"
	"github.com/pastgrace/pastgrace/internal/triage"
	. "github.com/pastgrace/pastgrace/test/scene"
)

func agentWaits(reason string, last *corev1.ContainerStateTerminated) Change {
	return Together(AgentRuns, func(s *Scene) {
		s.Pod.Status.ContainerStatuses[0] = corev1.ContainerStatus{
			Name: "app", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}},
			LastTerminationState: corev1.ContainerState{Terminated: last},
		}
	})
}

var doctor = fleet.Doctor{Nodes: labels.Everything(), Version: "v0.2.0"}

func TestDoctor(t *testing.T) {
	set, report := AgentInstalled(), ReportOf("node")
	status := func(edit func(*api.NodeReportStatus)) Change {
		return Together(report, func(s *Scene) { edit(&s.Report.Status) })
	}
	refused := func(message string) Change {
		return Together(Event("", "FailedCreate", message, 0), func(s *Scene) {
			s.Event.InvolvedObject = corev1.ObjectReference{Kind: "DaemonSet", Namespace: "ns", Name: "agents", UID: "agents"}
		})
	}
	tainted := func(key string) Change {
		return func(s *Scene) { s.Node.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}} }
	}
	unscheduled := func(s *Scene) {
		s.Pod.Spec.NodeName = ""
		pinned := corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Values: []string{"node"}}}}
		s.Pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{pinned}},
		}}
	}
	for name, test := range map[string]struct {
		changes []Change
		// want lists the problems' reasons and, after a slash, the notes'.
		want, words string
	}{
		"healthy":       {[]Change{set, AgentRuns, status(func(s *api.NodeReportStatus) { s.AgentVersion = "0.2.0" })}, "/", ""},
		"not installed": {nil, "AgentNotInstalled/", ""},
		"left out": {[]Change{AgentInstalled(func(s *corev1.PodSpec) { s.NodeSelector = map[string]string{"os": "linux"} })},
			"AgentNotScheduled/", "nodeSelector"},
		"tainted":      {[]Change{set, tainted("gpu")}, "AgentNotScheduled/", "the taint gpu:NoSchedule"},
		"cordoned":     {[]Change{set, tainted(corev1.TaintNodeUnschedulable)}, "AgentNotRunning/", "no Event says why"},
		"Pod Security": {[]Change{set, refused(`violates PodSecurity "baseline:latest"`)}, "AgentPodRefused/", "enforce=privileged"},
		"quota":        {[]Change{set, refused("insufficient quota to match these scopes")}, "AgentPodRefused/", "resourcequota"},
		"no room":      {[]Change{set, AgentRuns, unscheduled}, "AgentNotScheduled/", "describe pod agent-node"},
		"no image":     {[]Change{set, agentWaits("ImagePullBackOff", nil)}, "AgentImageMissing/", "image.repository"},
		"crashing, with an old report": {[]Change{set, report, agentWaits("CrashLoopBackOff", &corev1.ContainerStateTerminated{
			Reason: "Error", ExitCode: 2, Message: "starting\naddress already in use\n",
		})}, "AgentCrashing/", "“address already in use”"},
		"not started":       {[]Change{set, agentWaits("ContainerCreating", nil)}, "AgentNotRunning/", "ContainerCreating"},
		"green and cut off": {[]Change{set, AgentRuns}, "AgentNotReporting/", "apiServer.host"},
		"dry run": {[]Change{AgentInstalled(func(s *corev1.PodSpec) { s.Containers[0].Args = []string{"agent", "--dry-run"} }), AgentRuns},
			"AgentInDryRun/", ""},
		"no CRD":              {[]Change{set, AgentRuns, Fails("nodereports", cluster.NotServed, "404")}, "ReportsNotServed/", ""},
		"silent, but reports": {[]Change{set, AgentRuns, report, Unreachable}, "/", ""},
		"silent node":         {[]Change{set, AgentRuns, report, Written(time.Hour), Unreachable}, "AgentOnSilentNode/", "--fresh"},
		"silent, but answers": {[]Change{set, AgentRuns, report, Unreachable, Refreshed(nil)}, "/", ""},
		"does not answer":     {[]Change{set, AgentRuns, report, Refreshed(cluster.ErrNoAnswer)}, "AgentNotAnswering/", ""},
		"flawed report": {[]Change{set, AgentRuns, report, func(s *Scene) { s.Report.Flaw = errors.New("it is malformed") }},
			"AgentReportFlawed/", ""},
		"blind": {[]Change{set, AgentRuns, status(func(s *api.NodeReportStatus) {
			s.Sources = []api.SourceStatus{
				{Name: "cri", State: api.SourceFailed, Error: "no\x1b socket"}, {Name: "journal", State: api.SourceAbsent},
			}
			s.MissingRights = []string{"patch pods/status"}
		})}, "AgentSourceFailing AgentLacksRights/", "no socket"},
		"another version": {[]Change{set, AgentRuns, status(func(s *api.NodeReportStatus) { s.AgentVersion = "0.3.0" })},
			"/AgentOtherVersion", ""},
		"on the host": {[]Change{report}, "/AgentUnconfirmed", ""},
	} {
		checkup, err := Ask(t, New(test.changes...), doctor.Answer)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		reasons := func(problems []fleet.Problem) string {
			var all []string
			for _, problem := range problems {
				all = append(all, string(problem.Reason))
			}
			return strings.Join(all, " ")
		}
		got := reasons(checkup.Problems) + "/" + reasons(checkup.Notes)
		if got != test.want || !strings.Contains(fmt.Sprint(checkup), test.words) {
			t.Errorf("%s: want %s with %q, got %s in %v", name, test.want, test.words, got, checkup)
		}
	}
}

func TestDoctorCallsNothingHealthyThatItCouldNotSee(t *testing.T) {
	for _, resource := range []string{"nodes", "nodereports", "daemonsets", "pods"} {
		if _, err := Ask(t, New(AgentInstalled(), AgentRuns, ReportOf("node"), Forbidden(resource)), doctor.Answer); err == nil ||
			!strings.Contains(err.Error(), resource+" is forbidden") {
			t.Errorf("without %s: got %v", resource, err)
		}
	}
}

func TestNothingStuckNamesItsBlindSpots(t *testing.T) {
	healthy := Together(AgentInstalled(), AgentRuns, ReportOf("node"))
	sick := Together(Pod("web"), NotDeleted, OnNode("other"), NodeReady(corev1.ConditionFalse))
	for name, test := range map[string]struct {
		changes []Change
		scope   triage.Scope
		want    fleet.BlindSpots
	}{
		"none":            {[]Change{healthy}, triage.Scope{}, fleet.BlindSpots{}},
		"a sick node":     {[]Change{healthy, sick}, triage.Scope{}, fleet.BlindSpots{NotReady: []string{"other"}, WithoutAgent: []string{"other"}}},
		"out of scope":    {[]Change{healthy, sick}, triage.Scope{Node: "node"}, fleet.BlindSpots{}},
		"agents unseen":   {[]Change{healthy, Forbidden("daemonsets")}, triage.Scope{}, fleet.BlindSpots{Unconfirmed: []string{"node"}}},
		"something stuck": {[]Change{healthy, sick, Pod("p")}, triage.Scope{}, fleet.BlindSpots{}},
		"released agents": {[]Change{AgentInstalled(), AgentRuns, Fails("nodereports", cluster.NotServed, "404")}, triage.Scope{}, fleet.BlindSpots{}},
	} {
		if diff := cmp.Diff(test.want, New(test.changes...).Answer(t, test.scope).BlindSpots); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
