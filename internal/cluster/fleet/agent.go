package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Reason says what is wrong with a node's agent.
type Reason string

// The node has no working agent, or one that cannot read or report everything.
const (
	AgentNotInstalled  Reason = "AgentNotInstalled"
	AgentNotScheduled  Reason = "AgentNotScheduled"
	AgentPodRefused    Reason = "AgentPodRefused"
	AgentImageMissing  Reason = "AgentImageMissing"
	AgentCrashing      Reason = "AgentCrashing"
	AgentNotRunning    Reason = "AgentNotRunning"
	AgentInDryRun      Reason = "AgentInDryRun"
	AgentNotReporting  Reason = "AgentNotReporting"
	AgentNotAnswering  Reason = "AgentNotAnswering"
	AgentOnSilentNode  Reason = "AgentOnSilentNode"
	AgentReportFlawed  Reason = "AgentReportFlawed"
	ReportsNotServed   Reason = "ReportsNotServed"
	AgentSourceFailing Reason = "AgentSourceFailing"
	AgentLacksRights   Reason = "AgentLacksRights"
)

// These are worth knowing, and are not faults.
const (
	AgentUnconfirmed  Reason = "AgentUnconfirmed"
	AgentOtherVersion Reason = "AgentOtherVersion"
)

// Fault is one thing that is wrong on one node.
type Fault struct {
	Reason  Reason
	Summary string
	node    string
	// variant tells apart the faults that the reason and the step do not, and detail is what differs between nodes.
	variant, detail string
	step            api.Step
}

func (f *Fault) as(variant string) *Fault {
	f.variant = variant
	return f
}

// Agent is what is known of one node's agent.
type Agent struct {
	Node *reports.Node
	r    cluster.Reader
	pod  agentPod
}

// AgentOn reads a node's agent.
func AgentOn(r cluster.Reader, node *reports.Node) Agent {
	return Agent{node, r, installed(r).pods[node.Name]}
}

// Outage says why the node has no working agent, and is nil if nothing shows that. It follows the agent from its
// DaemonSet to its report.
func (a Agent) Outage() *Fault {
	if a.Node.Refresh.Answered() || (a.Node.MayBeUnreachable() && a.Node.AgentIsUp()) {
		return nil
	}
	return cmp.Or(a.noPod(), a.unreachableNode(), a.podNotRunning(), a.dryRun(), a.noReport(), a.noAnswer())
}

// unconfirmed reports whether the only sign of the agent is a report, which outlasts its writer.
func (a Agent) unconfirmed() bool { return a.pod.Pod == nil && !a.Node.Refresh.Answered() }

func (a Agent) fault(reason Reason, template catalogue.Template, summary, detail string) *Fault {
	set := values.OrZero(a.pod.set)
	return &Fault{Reason: reason, Summary: summary, node: a.Node.Name, detail: detail, step: template.Step(api.StepParams{
		catalogue.Node: a.Node.Name, catalogue.AgentNamespace: set.Namespace, catalogue.AgentDaemonSet: set.Name,
		catalogue.AgentPod: values.OrZero(a.pod.Pod).Name,
	})}
}

func (a Agent) noPod() *Fault {
	found, leftOver := installed(a.r), ""
	switch {
	case a.pod.Pod != nil, !found.known, len(found.sets) == 0 && a.Node.Report != nil:
		return nil
	case len(found.sets) == 0:
		return a.fault(AgentNotInstalled, catalogue.InstallChart, "No DaemonSet runs the agent", "")
	case a.Node.Object == nil:
		return nil
	case a.Node.Report != nil:
		leftOver = "it has a report, which is left over unless an agent runs on the host; --fresh shows which"
	}
	for _, a.pod.set = range found.sets {
		if runs, _ := cluster.DaemonRunsOn(a.pod.set, a.Node.Object); runs {
			return a.podRefused(leftOver)
		}
	}
	const summary = "The agents' DaemonSet schedules no pod here: "
	if _, taint := cluster.DaemonRunsOn(a.pod.set, a.Node.Object); taint != nil {
		return a.fault(AgentNotScheduled, catalogue.WidenPlacement, summary+"it does not tolerate the taint "+taint.ToString(), leftOver).as(taint.ToString())
	}
	return a.fault(AgentNotScheduled, catalogue.WidenPlacement, summary+"its nodeSelector or affinity excludes the node", leftOver)
}

// podRefused reads the DaemonSet controller's latest FailedCreate Event, which has the API server's refusal.
func (a Agent) podRefused(leftOver string) *Fault {
	events, _ := cluster.EventsAbout(a.r, cluster.NewObject(cluster.DaemonSets, a.pod.set), "reason=FailedCreate")
	if len(events) == 0 {
		return a.fault(AgentNotRunning, catalogue.ShowDaemonSet, "The agents' DaemonSet has not created a pod here, and no Event says why", leftOver)
	}
	refuser, fix := "The API server", catalogue.ShowDaemonSet
	if strings.Contains(events[0].Message, "PodSecurity") {
		refuser, fix = "Pod Security admission", catalogue.AdmitPrivileged
	} else if strings.Contains(events[0].Message, " quota") {
		refuser, fix = "A resource quota", catalogue.RaiseQuota
	}
	return a.fault(AgentPodRefused, fix, fmt.Sprintf("%s refused the agent's pod %s: %s",
		refuser, a.r.Clock().Relative(cluster.LastSeen(events[0])), text.Quote(events[0].Message)), leftOver).as(a.pod.set.Name)
}

// unreachableNode comes before the pod's status, which only a kubelet keeps true. The agent itself needs no kubelet.
func (a Agent) unreachableNode() *Fault {
	switch {
	case !a.Node.Unreachable(), a.pod.Pod == nil && a.Node.Report == nil:
		return nil
	case errors.Is(a.Node.Refresh.Err, cluster.ErrNoAnswer):
		return a.fault(AgentOnSilentNode, catalogue.DescribeNode,
			"Neither the kubelet nor the agent responds, so the machine is off or cut off", a.Node.DescribeUnreachable())
	}
	return a.fault(AgentOnSilentNode, catalogue.AskAllAgents,
		"The kubelet is unreachable, so nothing shows that the agent still runs", a.Node.DescribeUnreachable())
}

var imageFailures = []string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "ImageInspectError"}

func (a Agent) podNotRunning() *Fault {
	if a.pod.Pod == nil {
		return nil
	}
	status := values.OrZero(values.Find(a.pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Name == agentContainer(a.pod.set).Name }))
	waiting, exit := values.OrZero(status.State.Waiting), cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
	switch {
	case a.pod.Spec.NodeName == "":
		return a.fault(AgentNotScheduled, catalogue.MakeRoom, "The scheduler has not placed the agent's pod",
			withQuote("", cluster.PodCondition(a.pod.Pod, corev1.PodScheduled).Message))
	case status.Ready:
		return nil
	case slices.Contains(imageFailures, waiting.Reason):
		return a.fault(AgentImageMissing, catalogue.FixImage, "The node cannot pull the agent's image", withQuote("", waiting.Message))
	case exit != nil:
		// The termination message is the tail of the log, whose last line has the error.
		tail := strings.TrimSpace(exit.Message)
		return a.fault(AgentCrashing, catalogue.ShowAgent, "The agent exits", withQuote(fmt.Sprintf("%s with code %d, after %s",
			text.NameOrQuote(cmp.Or(exit.Reason, "Exited")), exit.ExitCode, text.Count(int(status.RestartCount), "restart")), tail[strings.LastIndexByte(tail, '\n')+1:]))
	case status.State.Running != nil:
		return a.fault(AgentNotRunning, catalogue.ShowAgent, "The agent runs but is not ready, so its main loop is stalled", "").as("running")
	}
	state := text.NameOrQuote(cmp.Or(waiting.Reason, a.pod.Status.Reason, string(a.pod.Status.Phase), "Pending"))
	return a.fault(AgentNotRunning, catalogue.ShowAgent, "The agent's container has not started",
		withQuote(state+" for "+a.r.Clock().Age(a.pod.CreationTimestamp.Time), cmp.Or(waiting.Message, a.pod.Status.Message)))
}

func withQuote(detail, untrusted string) string {
	if untrusted == "" {
		return detail
	}
	return strings.TrimSpace(detail + " " + text.Quote(untrusted))
}

func (a Agent) dryRun() *Fault {
	isDryRun := func(argument string) bool { return strings.TrimSuffix(argument, "=true") == "--dry-run" }
	if a.pod.Pod == nil || !slices.ContainsFunc(agentContainer(a.pod.set).Args, isDryRun) {
		return nil
	}
	return a.fault(AgentInDryRun, catalogue.EndDryRun, "The agent is in a dry run, so its findings go only to its log and its metrics", "")
}

// noReport cannot go by a report's age: an idle agent does not rewrite it, even when it restarts.
func (a Agent) noReport() *Fault {
	coverage := a.Node.ReportCoverage
	switch {
	case values.OrZero(a.Node.Report).Flaw != nil, !a.Node.Status().ObservedAt.IsZero(), !coverage.Presumed(), coverage.Outcome == cluster.NotServed:
		return nil
	case a.pod.Pod == nil:
		return a.fault(AgentNotReporting, catalogue.InstallChart, "No agent has reported from here", "")
	}
	return a.fault(AgentNotReporting, catalogue.ReachFromAgent,
		"The agent runs but has not reported. It cannot reach the API server, may not write its report, or is of a release that has none",
		"its pod is "+a.r.Clock().Age(a.pod.CreationTimestamp.Time)+" old")
}

func (a Agent) noAnswer() *Fault {
	switch {
	case !errors.Is(a.Node.Refresh.Err, cluster.ErrNoAnswer):
		return nil
	case a.pod.Pod == nil:
		return a.fault(AgentNotAnswering, catalogue.DescribeNode, "The agent did not answer. It has stopped, hangs, or cannot reach the API server", "")
	}
	return a.fault(AgentNotAnswering, catalogue.ReachFromAgent, "The agent runs but did not answer. It hangs, or cannot reach the API server", "")
}
