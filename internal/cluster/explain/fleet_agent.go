package explain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/values"
)

// AgentReason says what is wrong with a node's agent.
type AgentReason string

// The node has no working agent, or one that cannot see or report in full.
const (
	AgentNotInstalled  AgentReason = "AgentNotInstalled"
	AgentNotScheduled  AgentReason = "AgentNotScheduled"
	AgentPodRefused    AgentReason = "AgentPodRefused"
	AgentImageMissing  AgentReason = "AgentImageMissing"
	AgentCrashing      AgentReason = "AgentCrashing"
	AgentNotRunning    AgentReason = "AgentNotRunning"
	AgentInDryRun      AgentReason = "AgentInDryRun"
	AgentNotReporting  AgentReason = "AgentNotReporting"
	AgentNotAnswering  AgentReason = "AgentNotAnswering"
	AgentOnSilentNode  AgentReason = "AgentOnSilentNode"
	AgentReportFlawed  AgentReason = "AgentReportFlawed"
	ReportsNotServed   AgentReason = "ReportsNotServed"
	AgentSourceFailing AgentReason = "AgentSourceFailing"
	AgentLacksRights   AgentReason = "AgentLacksRights"
)

// These are worth knowing, and are no fault.
const (
	AgentUnconfirmed  AgentReason = "AgentUnconfirmed"
	AgentOtherVersion AgentReason = "AgentOtherVersion"
)

// agentFault is one thing that is wrong on one node. Faults with the same summary have the same remedy.
type agentFault struct {
	reason  AgentReason
	summary string
	// detail is what may differ between such nodes.
	detail string
	step   api.Step
}

// agentCase is what is known of one node's agent.
type agentCase struct {
	*Inquiry
	node   node
	pod    agentPod
	report *cluster.Report
}

func (q *Inquiry) agentCase(name string) agentCase {
	return agentCase{q, q.node(name), q.fleet().pods[name], q.report(name)}
}

// agentRules follow an agent from its DaemonSet to its report, and the first fault stands.
var agentRules = []func(agentCase) *agentFault{
	agentCase.noPod,
	agentCase.silentNode,
	agentCase.podNotRunning,
	agentCase.dryRun,
	agentCase.noReport,
	agentCase.noAnswer,
}

// outage says why the node has no working agent, and is nil if nothing shows that. An answer is proof that it has one.
func (c agentCase) outage() *agentFault {
	if c.Looks.Answered(c.node.name) || (c.node.mayBeSilent() && c.agentIsUp(c.node)) {
		return nil
	}
	for _, rule := range agentRules {
		if fault := rule(c); fault != nil {
			return fault
		}
	}
	return nil
}

func (c agentCase) fault(reason AgentReason, template catalogue.Template, summary, detail string) *agentFault {
	params := api.StepParams{catalogue.Node: c.node.name}
	if set := c.pod.set; set != nil {
		params[catalogue.AgentNamespace], params[catalogue.AgentDaemonSet] = set.Namespace, set.Name
	}
	if c.pod.Pod != nil {
		params[catalogue.AgentPod] = c.pod.Name
	}
	return &agentFault{reason, summary, detail, template.Step(params)}
}

func (c agentCase) noPod() *agentFault {
	sets := c.fleet().sets
	switch {
	case c.pod.Pod != nil, !c.fleet().known, len(sets) == 0 && c.report != nil:
		return nil
	case len(sets) == 0:
		return c.fault(AgentNotInstalled, catalogue.InstallChart, "No DaemonSet runs the agent", "")
	case c.node.object == nil:
		return nil
	}
	var leftOver string
	if c.report != nil {
		leftOver = "it has a report, which is left over unless an agent runs on the host; --fresh tells"
	}
	if set := values.Find(sets, func(set *appsv1.DaemonSet) bool { return exclusion(set, c.node.object) == "" }); set != nil {
		c.pod.set = *set
		return c.podRefused(leftOver)
	}
	c.pod.set = sets[0]
	return c.fault(AgentNotScheduled, catalogue.WidenPlacement,
		"The agents' DaemonSet puts no pod here: "+exclusion(sets[0], c.node.object), leftOver)
}

func refusalsQuery(set *appsv1.DaemonSet) cluster.Query {
	return eventQuery(set.Namespace, "reason", "FailedCreate", cluster.Everything)
}

// podRefused reads the DaemonSet controller's latest FailedCreate Event, which holds the API server's refusal.
func (c agentCase) podRefused(leftOver string) *agentFault {
	var latest *corev1.Event
	for _, event := range cluster.List[corev1.Event](c.Snapshot, cluster.Events, c.pod.set.Namespace) {
		relevant := event.Reason == "FailedCreate" && event.InvolvedObject.UID == c.pod.set.UID
		if relevant && (latest == nil || cluster.LastSeen(event).After(cluster.LastSeen(latest))) {
			latest = event
		}
	}
	if latest == nil {
		return c.fault(AgentNotRunning, catalogue.ShowDaemonSet,
			"The agents' DaemonSet has not created a pod here, and no Event says why", leftOver)
	}
	refuser, remedy := "The API server", catalogue.ShowDaemonSet
	switch {
	case strings.Contains(latest.Message, "PodSecurity"):
		refuser, remedy = "Pod Security admission", catalogue.AdmitPrivileged
	case strings.Contains(latest.Message, " quota"):
		refuser, remedy = "A resource quota", catalogue.RaiseQuota
	}
	return c.fault(AgentPodRefused, remedy, fmt.Sprintf("%s refused the agent's pod %s: %s",
		refuser, c.Clock.Relative(cluster.LastSeen(latest)), words.Quote(latest.Message)), leftOver)
}

// silentNode comes before the pod's state, which only a kubelet keeps true. The agent itself needs none.
func (c agentCase) silentNode() *agentFault {
	if c.node.silence() == "" || (c.pod.Pod == nil && c.report == nil) {
		return nil
	}
	if errors.Is(c.Looks[c.node.name], cluster.ErrNoAnswer) {
		return c.fault(AgentOnSilentNode, catalogue.DescribeNode,
			"Both the kubelet and the agent are silent, so the machine is off or cut off", c.node.silence())
	}
	return c.fault(AgentOnSilentNode, catalogue.AskAllAgents,
		"The kubelet is silent, so nothing shows that the agent still runs", c.node.silence())
}

var imageFailures = []string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "ImageInspectError"}

func (c agentCase) podNotRunning() *agentFault {
	if c.pod.Pod == nil {
		return nil
	}
	isAgent := func(s corev1.ContainerStatus) bool { return s.Name == agentContainer(c.pod.set).Name }
	status := values.OrZero(values.Find(c.pod.Status.ContainerStatuses, isAgent))
	waiting, ended := values.OrZero(status.State.Waiting), cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
	switch {
	case c.pod.Spec.NodeName == "":
		return c.fault(AgentNotScheduled, catalogue.MakeRoom, "The scheduler has not placed the agent's pod",
			quoteIfAny(cluster.PodCondition(c.pod.Pod, corev1.PodScheduled).Message))
	case status.Ready:
		return nil
	case slices.Contains(imageFailures, waiting.Reason):
		return c.fault(AgentImageMissing, catalogue.MendImage, "The node cannot get the agent's image", quoteIfAny(waiting.Message))
	case ended != nil:
		return c.fault(AgentCrashing, catalogue.ShowAgent, "The agent exits", strings.TrimSpace(fmt.Sprintf("%s with code %d, after %s %s",
			reasonOrQuote(cmp.Or(ended.Reason, "Ended")), ended.ExitCode, words.Count(int(status.RestartCount), "restart"),
			quoteIfAny(lastLine(ended.Message)))))
	case status.State.Running != nil:
		return c.fault(AgentNotRunning, catalogue.ShowAgent, "The agent runs and is not ready, so its loop does not turn", "")
	}
	state := cmp.Or(waiting.Reason, c.pod.Status.Reason, string(c.pod.Status.Phase), "Pending")
	detail := fmt.Sprintf("%s for %s %s",
		reasonOrQuote(state), c.Clock.Age(c.pod.CreationTimestamp.Time), quoteIfAny(cmp.Or(waiting.Message, c.pod.Status.Message)))
	return c.fault(AgentNotRunning, catalogue.ShowAgent, "The agent's container has not started", strings.TrimSpace(detail))
}

func quoteIfAny(foreign string) string {
	if foreign == "" {
		return ""
	}
	return words.Quote(foreign)
}

// lastLine is where a log's tail, which stands in for a termination message, has the error.
func lastLine(log string) string {
	log = strings.TrimSpace(log)
	return log[strings.LastIndexByte(log, '\n')+1:]
}

func (c agentCase) dryRun() *agentFault {
	isDryRun := func(argument string) bool { return strings.TrimSuffix(argument, "=true") == "--dry-run" }
	if c.pod.Pod == nil || !slices.ContainsFunc(agentContainer(c.pod.set).Args, isDryRun) {
		return nil
	}
	return c.fault(AgentInDryRun, catalogue.EndDryRun, "The agent is in a dry run, so its findings go only to its log and its metrics", "")
}

// noReport cannot go by a report's age: an idle agent leaves it alone, also when it restarts.
func (c agentCase) noReport() *agentFault {
	switch report := values.OrZero(c.report); {
	case report.Flaw != nil, !report.Status.ObservedAt.IsZero(), !c.listed(c.reportsQuery()):
		return nil
	case c.pod.Pod == nil:
		return c.fault(AgentNotReporting, catalogue.InstallChart, "No agent has reported from here", "")
	}
	return c.fault(AgentNotReporting, catalogue.ReachFromAgent,
		"The agent runs and has not reported. It cannot reach the API server, may not write its report, or is of a release that has none",
		"its pod is "+c.Clock.Age(c.pod.CreationTimestamp.Time)+" old")
}

func (c agentCase) noAnswer() *agentFault {
	if !errors.Is(c.Looks[c.node.name], cluster.ErrNoAnswer) {
		return nil
	}
	if c.pod.Pod == nil {
		return c.fault(AgentNotAnswering, catalogue.DescribeNode,
			"The agent did not answer. It has stopped, hangs, or cannot reach the API server", "")
	}
	return c.fault(AgentNotAnswering, catalogue.ReachFromAgent,
		"The agent runs and did not answer. It hangs, or cannot reach the API server", "")
}
