package explain

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
)

var agentLabels = map[string]string{"app": "renamed"}

func installed(edits ...func(*corev1.PodSpec)) change {
	return func(s *scene) {
		set := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "agents", UID: "agents"}}
		set.Spec.Selector = &metav1.LabelSelector{MatchLabels: agentLabels}
		set.Spec.Template.Spec.Containers = []corev1.Container{{Name: "app", Command: []string{"/pastgrace"}, Args: []string{"agent"}}}
		for _, edit := range edits {
			edit(&set.Spec.Template.Spec)
		}
		s.add(cluster.DaemonSets, set)
	}
}

// agentRuns adds a ready agent on the latest node.
func agentRuns(s *scene) {
	together(pod("agent-"+s.node.Name), notDeleted, controlledBy("DaemonSet", "agents"))(s)
	s.pod.Labels, s.pod.Spec.NodeName, s.pod.Status.ContainerStatuses[0].Ready = agentLabels, s.node.Name, true
}

func agentWaits(reason string, last *corev1.ContainerStateTerminated) change {
	return together(agentRuns, func(s *scene) {
		s.pod.Status.ContainerStatuses[0] = corev1.ContainerStatus{
			Name: "app", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}},
			LastTerminationState: corev1.ContainerState{Terminated: last},
		}
	})
}

func (s *scene) checkup() (*Checkup, error) {
	doctor := Doctor{Nodes: labels.Everything(), Version: "v0.2.0"}
	return doctor.Check(s.snapshot(cluster.Scope{}, doctor.Needs))
}

func TestDoctor(t *testing.T) {
	set, report := installed(), reportOf("node")
	status := func(edit func(*api.NodeReportStatus)) change {
		return together(report, func(s *scene) { edit(&s.report.Status) })
	}
	refused := func(message string) change {
		return together(event("", "FailedCreate", message, 0), func(s *scene) { s.event.InvolvedObject.UID = "agents" })
	}
	tainted := func(key string) change {
		return func(s *scene) { s.node.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}} }
	}
	unscheduled := func(s *scene) {
		s.pod.Spec.NodeName = ""
		pinned := corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Values: []string{"node"}}}}
		s.pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{pinned}},
		}}
	}
	for name, test := range map[string]struct {
		changes []change
		// want lists the problems' reasons and, after a slash, the notes'.
		want, words string
	}{
		"healthy":       {[]change{set, agentRuns, status(func(s *api.NodeReportStatus) { s.AgentVersion = "0.2.0" })}, "/", ""},
		"not installed": {nil, "AgentNotInstalled/", ""},
		"left out": {[]change{installed(func(s *corev1.PodSpec) { s.NodeSelector = map[string]string{"os": "linux"} })},
			"AgentNotScheduled/", "nodeSelector"},
		"tainted":      {[]change{set, tainted("gpu")}, "AgentNotScheduled/", "the taint gpu:NoSchedule"},
		"cordoned":     {[]change{set, tainted(corev1.TaintNodeUnschedulable)}, "AgentNotRunning/", "no Event says why"},
		"Pod Security": {[]change{set, refused(`violates PodSecurity "baseline:latest"`)}, "AgentPodRefused/", "enforce=privileged"},
		"quota":        {[]change{set, refused("insufficient quota to match these scopes")}, "AgentPodRefused/", "resourcequota"},
		"no room":      {[]change{set, agentRuns, unscheduled}, "AgentNotScheduled/", "describe pod agent-node"},
		"no image":     {[]change{set, agentWaits("ImagePullBackOff", nil)}, "AgentImageMissing/", "image.repository"},
		"crashing, with an old report": {[]change{set, report, agentWaits("CrashLoopBackOff", &corev1.ContainerStateTerminated{
			Reason: "Error", ExitCode: 2, Message: "starting\naddress already in use\n",
		})}, "AgentCrashing/", "“address already in use”"},
		"not started":       {[]change{set, agentWaits("ContainerCreating", nil)}, "AgentNotRunning/", "ContainerCreating"},
		"green and cut off": {[]change{set, agentRuns}, "AgentNotReporting/", "apiServer.host"},
		"dry run": {[]change{installed(func(s *corev1.PodSpec) { s.Containers[0].Args = []string{"agent", "--dry-run"} }), agentRuns},
			"AgentInDryRun/", ""},
		"no CRD":              {[]change{set, agentRuns, fails("nodereports", cluster.NotServed, "404")}, "ReportsNotServed/", ""},
		"silent, but reports": {[]change{set, agentRuns, report, silent}, "/", ""},
		"silent node":         {[]change{set, agentRuns, report, written(time.Hour), silent}, "AgentOnSilentNode/", "--fresh"},
		"silent, but answers": {[]change{set, agentRuns, report, silent, looked(nil)}, "/", ""},
		"does not answer":     {[]change{set, agentRuns, report, looked(cluster.ErrNoAnswer)}, "AgentNotAnswering/", ""},
		"flawed report": {[]change{set, agentRuns, report, func(s *scene) { s.report.Flaw = errors.New("it is malformed") }},
			"AgentReportFlawed/", ""},
		"blind": {[]change{set, agentRuns, status(func(s *api.NodeReportStatus) {
			s.Sources = []api.SourceStatus{
				{Name: "cri", State: api.SourceFailed, Error: "no\x1b socket"}, {Name: "journal", State: api.SourceAbsent},
			}
			s.MissingRights = []string{"patch pods/status"}
		})}, "AgentSourceFailing AgentLacksRights/", "no socket"},
		"another version": {[]change{set, agentRuns, status(func(s *api.NodeReportStatus) { s.AgentVersion = "0.3.0" })},
			"/AgentOtherVersion", ""},
		"on the host": {[]change{report}, "/AgentUnconfirmed", ""},
	} {
		checkup, err := newScene(test.changes...).checkup()
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		reasons := func(problems []AgentProblem) string {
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
		if _, err := newScene(installed(), agentRuns, reportOf("node"), forbidden(resource)).checkup(); err == nil ||
			!strings.Contains(err.Error(), resource+" is forbidden") {
			t.Errorf("without %s: got %v", resource, err)
		}
	}
}

func TestNothingStuckNamesItsBlindSpots(t *testing.T) {
	healthy := together(installed(), agentRuns, reportOf("node"))
	sick := together(pod("web"), notDeleted, onNodeNamed("other"), nodeReady(corev1.ConditionFalse))
	for name, test := range map[string]struct {
		changes []change
		scope   cluster.Scope
		want    BlindSpots
	}{
		"none":            {[]change{healthy}, cluster.Scope{}, BlindSpots{}},
		"a sick node":     {[]change{healthy, sick}, cluster.Scope{}, BlindSpots{NotReady: []string{"other"}, WithoutAgent: []string{"other"}}},
		"out of scope":    {[]change{healthy, sick}, cluster.Scope{Node: "node"}, BlindSpots{}},
		"agents unseen":   {[]change{healthy, forbidden("daemonsets")}, cluster.Scope{}, BlindSpots{Unconfirmed: []string{"node"}}},
		"something stuck": {[]change{healthy, sick, pod("p")}, cluster.Scope{}, BlindSpots{}},
		"released agents": {[]change{installed(), agentRuns, fails("nodereports", cluster.NotServed, "404")}, cluster.Scope{}, BlindSpots{}},
	} {
		if diff := cmp.Diff(test.want, newScene(test.changes...).explain(t, test.scope).BlindSpots); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
