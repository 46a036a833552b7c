package scene

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/message"
)

// AgentMessage is the message of an agent's condition or Event.
func AgentMessage(verdict api.Verdict, steps ...api.Step) string {
	return message.Format(api.Finding{ForceDelete: verdict, Summary: "What the agent saw", NextSteps: steps})
}

// RawCondition sets the agent's condition to any content.
func RawCondition(status corev1.ConditionStatus, reason api.Reason, text string, age time.Duration) Change {
	return func(s *Scene) {
		s.Pod.Status.Conditions = []corev1.PodCondition{{
			Type: api.ConditionType, Status: status, Reason: string(reason), Message: text,
			LastProbeTime: Ago(age), LastTransitionTime: Ago(age + time.Minute),
		}}
	}
}

// Condition sets the condition as an agent writes it.
func Condition(reason api.Reason, verdict api.Verdict, age time.Duration, steps ...api.Step) Change {
	return RawCondition(corev1.ConditionTrue, reason, AgentMessage(verdict, steps...), age)
}

// Resolved sets the condition as an agent leaves it once the pod is no longer stuck.
func Resolved(age time.Duration) Change { return RawCondition(corev1.ConditionFalse, "", "", age) }

// AgentEvent adds an Event as an agent writes it.
func AgentEvent(pod string, reason api.Reason, verdict api.Verdict, age time.Duration, steps ...api.Step) Change {
	return func(s *Scene) {
		Event(pod, string(reason), AgentMessage(verdict, steps...), age)(s)
		s.Event.ReportingController, s.Event.ReportingInstance = api.EventController, "node"
	}
}

// RegardingNode turns the Event into the one that an agent writes for a pod that cannot take its own.
func RegardingNode(node, namespace string) Change {
	return func(s *Scene) {
		s.Event.Namespace, s.Event.Related = namespace, new(s.Event.InvolvedObject)
		s.Event.InvolvedObject = corev1.ObjectReference{Kind: "Node", Name: node}
	}
}

// Checks returns every check, clear but for those that are named.
func Checks(found ...api.CheckName) api.Safety {
	var safety api.Safety
	for _, name := range api.CheckNames() {
		check := api.Check{Name: name, Result: api.Clear}
		for _, other := range found {
			if other == name {
				check.Result, check.Detail = api.Found, "the check "+string(name)+" found something"
			}
		}
		safety = append(safety, check)
	}
	return safety
}

// AgentFinding returns what the agent of the first node would report.
func AgentFinding(pod string, reason api.Reason, safety api.Safety, edits ...func(*api.Finding)) api.Finding {
	entry := catalogue.Lookup(reason)
	f := api.Finding{
		Kind: api.KindPod, Namespace: "ns", Name: pod, UID: types.UID("uid-" + pod), Node: "node", Phase: "Running",
		Blocker: entry.Blocker, Reason: reason, Stage: api.StageVolumes, Summary: "What the report says",
		Culprit: api.Culprit{Kind: api.CulpritProcess, Name: "dd", PID: 812}, Evidence: []string{"process kubectl (PID 9) ran sh -c sync"},
		Safety: safety, ForceDelete: safety.Verdict(false), Since: Now.Add(-11 * time.Minute), ObservedAt: Now,
		NextSteps: entry.Steps(api.StepParams{
			catalogue.Namespace: "ns", catalogue.Pod: pod, catalogue.UID: "uid-" + pod, catalogue.Node: "node",
			catalogue.KubeletUnit: "k3s.service",
		}),
	}
	for _, edit := range edits {
		edit(&f)
	}
	return f
}

// Observed dates a finding.
func Observed(age time.Duration) func(*api.Finding) {
	return func(f *api.Finding) { f.ObservedAt = Now.Add(-age) }
}

// ReportOf adds a node's report, written just now.
func ReportOf(node string, findings ...api.Finding) Change {
	return func(s *Scene) {
		s.Report = &cluster.Report{
			ObjectMeta: metav1.ObjectMeta{Name: node}, Status: api.NodeReportStatus{ObservedAt: Now, Findings: findings},
		}
		s.Add(cluster.Reports, s.Report)
	}
}

// Reports adds a report with a finding about the pod p.
func Reports(reason api.Reason, safety api.Safety, edits ...func(*api.Finding)) Change {
	return ReportOf("node", AgentFinding("p", reason, safety, edits...))
}

// Written dates the report.
func Written(age time.Duration) Change {
	return func(s *Scene) { s.Report.Status.ObservedAt = Now.Add(-age) }
}

var agentLabels = map[string]string{"app": "renamed"}

// AgentInstalled adds the agents' DaemonSet.
func AgentInstalled(edits ...func(*corev1.PodSpec)) Change {
	return func(s *Scene) {
		set := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "agents", UID: "agents"}}
		set.Spec.Selector = &metav1.LabelSelector{MatchLabels: agentLabels}
		set.Spec.Template.Spec.Containers = []corev1.Container{{Name: "app", Command: []string{"/pastgrace"}, Args: []string{"agent"}}}
		for _, edit := range edits {
			edit(&set.Spec.Template.Spec)
		}
		s.Add(cluster.DaemonSets, set)
	}
}

// AgentRuns adds a ready agent on the latest node.
func AgentRuns(s *Scene) {
	Together(Pod("agent-"+s.Node.Name), NotDeleted, ControlledBy("DaemonSet", "agents"))(s)
	s.Pod.Labels, s.Pod.Spec.NodeName, s.Pod.Status.ContainerStatuses[0].Ready = agentLabels, s.Node.Name, true
}
