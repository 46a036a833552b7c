package reports

import (
	"fmt"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// reportedAt returns when the node's agent last wrote its report, or zero.
func (n *Node) reportedAt() time.Time {
	if at := n.Status().ObservedAt; !n.clock.InFuture(at) {
		return at
	}
	return time.Time{}
}

// AgentIsUp reports whether the agent has shown that the machine runs, at a time when the kubelet no longer did.
func (n *Node) AgentIsUp() bool {
	switch {
	case n.Gone, n.Refresh.AgentFailed(), n.Refresh.ByProbe && n.Refresh.Err != nil:
		return false
	case n.Refresh.Answered():
		return true
	}
	missedHeartbeat := n.lastHeartbeat()
	if n.lease != nil {
		missedHeartbeat = missedHeartbeat.Add(n.lease.Period())
	}
	return n.reportedAt().After(missedHeartbeat) && n.clock.Now.Sub(n.reportedAt()) <= api.RenewalOverdueAfter
}

// stoppedReporting reports whether the agent that wrote a statement has missed its renewals. They are due only while the
// node is unreachable or has a fault, and the first only once the agent has had time to notice that.
func (n *Node) stoppedReporting(s Statement) bool {
	lastHeard := values.Latest(n.reportedAt(), s.finding.ObservedAt)
	switch {
	case n.Gone:
		return true
	case n.Refresh.Answered():
		return false
	case n.MayBeUnreachable():
		lastHeard = values.Latest(lastHeard, values.OrZero(n.lease).Renewed)
	case n.Status().NodeProblem == "":
		return false
	}
	return n.clock.Now.Sub(lastHeard) > api.RenewalOverdueAfter
}

// DescribeReportAge says how long the node's agent has been quiet.
func (n *Node) DescribeReportAge() string {
	if at := n.reportedAt(); !at.IsZero() {
		return "its agent's last report is " + n.clock.Age(at) + " old"
	}
	return "no agent report is available for it"
}

// DescribeKubeletDown is for a node whose agent is up while its kubelet is not.
func (n *Node) DescribeKubeletDown() string {
	state := fmt.Sprintf("The kubelet of node %s sends no heartbeat, but the node's agent reported %s, so the machine is up",
		n.Name, n.clock.Relative(n.reportedAt()))
	if problem := n.Status().NodeProblem; problem != "" {
		state += ". " + text.DefuseReport(problem)
	}
	return state
}

// Forecast is what the agent sees beneath the running pods. It is empty unless the agent has just answered a refresh,
// since anything older may have been fixed. Its steps are the agent's own: pass them through HazardSteps.
func (n *Node) Forecast() api.Forecast {
	if !n.Refresh.Answered() {
		return api.Forecast{}
	}
	forecast := text.Rewrite(n.Status().Forecast, text.DefuseReport)
	forecast.Hazards = values.Filter(forecast.Hazards, func(h api.Hazard) bool { return agentsGive(catalogue.Lookup(h.Reason)) })
	return forecast
}

// HazardSteps rebuilds a hazard's steps from the catalogue. A hazard is on the node, so no step may remove an object.
func HazardSteps(hazard api.Hazard, own api.StepParams) []api.Step {
	said := Statement{medium: inReport, finding: api.Finding{Reason: hazard.Reason, NextSteps: hazard.NextSteps}}
	return values.Filter(said.rebuildSteps(own), func(step api.Step) bool { return !catalogue.RemovesObject(step.ID) })
}

// reportGap says why a finding lacks what the node's report would add.
func (n *Node) reportGap(fromAgent bool) []api.Unseen {
	const adds = "; a NodeReport would add the stage, the culprit, the node's evidence, every safety check and more steps"
	var why string
	switch {
	case n.Report != nil && n.Report.Flaw != nil:
		why = describeFlaw(n.Report)
	case n.Status().Omitted > 0:
		why = fmt.Sprintf("the report of node %s is full, and omits %s", n.Name, text.Count(n.Status().Omitted, "finding"))
	case n.Report != nil, !fromAgent:
		return nil
	case n.ReportCoverage.Outcome == cluster.NotServed:
		why = "the cluster does not serve them at " + api.Version + adds
	case n.ReportCoverage.Saved():
		why = "the dump lacks them" + adds
	case !n.ReportCoverage.Complete() && n.ReportCoverage.Err != nil:
		why = n.ReportCoverage.Err.Error() + adds
	default:
		why = "node " + n.Name + " has none" + adds
	}
	return []api.Unseen{{Source: cluster.Reports.Source(), Why: why}}
}

func describeFlaw(report *cluster.Report) string {
	return fmt.Sprintf("the report of node %s was not read, because %v", report.Name, report.Flaw)
}

// List returns the report of one node or, for "", of all. It is one request, however many pods are stuck.
func List(r cluster.Reader, node string) ([]*cluster.Report, cluster.Coverage) {
	return cluster.List[cluster.Report](r, cluster.Query{Kind: cluster.Reports, Name: node})
}

// Flawed names the reports that could not be decoded. Each may hide a container that has outlived its pod.
func Flawed(r cluster.Reader, node string) []api.Unseen {
	all, _ := List(r, node)
	flawed := values.Filter(all, func(report *cluster.Report) bool { return report.Flaw != nil })
	if len(flawed) == 0 {
		return nil
	}
	why := describeFlaw(flawed[0])
	if len(flawed) > 1 {
		why += "; nor were those of " + text.Some(values.Map(flawed[1:], (*cluster.Report).GetName))
	}
	return []api.Unseen{{Source: cluster.Reports.Source(), Why: why}}
}

// AllRead reports whether all was read that can show what has outlived a pod of a namespace or, for "", of any.
func AllRead(r cluster.Reader, namespace string) bool {
	_, coverage := List(r, "")
	return coverage.Complete() && len(Flawed(r, "")) == 0 && !agentEvents(r, namespace).errored
}

// Unseen adds the flawed reports to what the reader could not read.
func Unseen(r cluster.Reader, node string) []api.Unseen {
	return cluster.OnePerSource(append(Flawed(r, node), r.Unseen()...))
}
