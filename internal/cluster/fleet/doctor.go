package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Doctor asks which nodes have no working agent, or one that cannot read a source.
type Doctor struct {
	Nodes labels.Selector
	// Version is the plugin's own.
	Version string
}

// Checkup is the state of the agents.
type Checkup struct {
	SchemaVersion int           `json:"schemaVersion"`
	Clock         cluster.Clock `json:"judgedAt"`
	Nodes         int           `json:"nodes"`
	// Healthy counts the nodes that are in none of the Problems.
	Healthy  int       `json:"healthy"`
	Problems []Problem `json:"problems"`
	// Notes are worth knowing, and are not faults.
	Notes []Problem `json:"notes,omitempty"`
	// Fresh is set when the agents were asked to answer.
	Fresh  bool         `json:"fresh"`
	Unseen []api.Unseen `json:"unseen,omitempty"`
}

// Problem is the nodes that need the same fix. The steps take the first as their example.
type Problem struct {
	Reason    Reason         `json:"reason"`
	Summary   string         `json:"summary"`
	Nodes     []AffectedNode `json:"nodes"`
	NextSteps []api.Step     `json:"nextSteps"`
}

// AffectedNode is a node with what is particular to it.
type AffectedNode struct {
	Name   string `json:"name"`
	Detail string `json:"detail,omitempty"`
}

// AgentNodes lists the nodes to check.
func (d Doctor) AgentNodes(r cluster.Reader) ([]string, error) {
	agents, _, err := Survey(r, d.Nodes)
	return values.Map(agents, func(a Agent) string { return a.Node.Name }), err
}

// Answer fails rather than call healthy what it could not see.
func (d Doctor) Answer(r cluster.Reader) (*Checkup, error) {
	agents, gaps, err := Survey(r, d.Nodes)
	if len(agents) == 0 {
		return nil, cmp.Or(err, errors.New("there is no node to check"))
	}
	checkup := &Checkup{SchemaVersion: api.SchemaVersion, Clock: r.Clock(), Nodes: len(agents), Fresh: len(r.Refreshes()) > 0}
	var faults, notes []*Fault
	for _, agent := range agents {
		own := agent.faults()
		if faults, notes = append(faults, own...), append(notes, agent.notes(d.Version)...); len(own) == 0 {
			checkup.Healthy++
		}
	}
	checkup.Problems, checkup.Notes, checkup.Unseen = group(faults), group(notes), reports.Unseen(r, "")
	unanswered := values.Find(Refreshes(r), func(refresh Refresh) bool { return !refresh.Answered })
	switch _, reported := reports.List(r, ""); {
	case len(faults) > 0:
	case len(gaps) > 0:
		return nil, fmt.Errorf("cannot list %s: %w", gaps[0].Query.Kind.Resource, gaps[0].Err)
	case unanswered != nil:
		return nil, fmt.Errorf("no refresh of node %s: %s", unanswered.Node, unanswered.Why)
	case !reported.Presumed():
		return nil, errors.New("the dump has no NodeReport; save them with: kubectl get nodes,nodereports,daemonsets,pods,events -A -o json")
	}
	return checkup, nil
}

// faults lists the outage, or else what keeps a running agent from reading or reporting everything.
func (a Agent) faults() []*Fault {
	switch outage, flaw := a.Outage(), values.OrZero(a.Node.Report).Flaw; {
	case outage != nil:
		return []*Fault{outage}
	case a.Node.ReportCoverage.Outcome == cluster.NotServed:
		return []*Fault{a.fault(ReportsNotServed, catalogue.InstallCRD, "The cluster does not serve NodeReports at "+api.Version+
			", so agents cannot report their state, and each finding is limited to one sentence", "")}
	case flaw != nil:
		return []*Fault{a.fault(AgentReportFlawed, catalogue.ShowReport, "The node's report could not be decoded", flaw.Error())}
	}
	var faults []*Fault
	for _, source := range a.Node.Status().Sources {
		if name := text.DefuseReport(string(source.Name)); source.State == api.SourceFailed {
			faults = append(faults, a.fault(AgentSourceFailing, catalogue.FixSource, "The agent cannot read its source "+name, text.DefuseReport(source.Error)).as(name))
		}
	}
	if rights := text.DefuseReport(strings.Join(a.Node.Status().MissingRights, ", ")); rights != "" {
		faults = append(faults, a.fault(AgentLacksRights, catalogue.GrantRights, "The agent may not "+rights, "").as(rights))
	}
	return faults
}

func (a Agent) notes(ours string) []*Fault {
	if a.Node.Report == nil || a.Outage() != nil {
		return nil
	}
	var notes []*Fault
	if a.unconfirmed() {
		notes = append(notes, a.fault(AgentUnconfirmed, catalogue.AskAllAgents,
			"There is a report but no agent pod: the agent runs on the host, or was removed", ""))
	}
	if theirs := a.Node.Status().AgentVersion; theirs != "" && strings.TrimPrefix(theirs, "v") != strings.TrimPrefix(ours, "v") {
		notes = append(notes, a.fault(AgentOtherVersion, catalogue.AlignVersion,
			fmt.Sprintf("The agent has version %s, and this plugin %s", text.DefuseReport(theirs), ours), "").as(theirs))
	}
	return notes
}

// group puts the largest problem first.
func group(faults []*Fault) []Problem {
	type key struct {
		reason  Reason
		step    api.StepID
		variant string
	}
	problems := []Problem{}
	for _, same := range values.GroupBy(faults, func(f *Fault) key { return key{f.Reason, f.step.ID, f.variant} }) {
		nodes := values.Map(same, func(f *Fault) AffectedNode { return AffectedNode{f.node, f.detail} })
		problems = append(problems, Problem{same[0].Reason, same[0].Summary, nodes, []api.Step{same[0].step}})
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(len(b.Nodes), len(a.Nodes)) })
	return problems
}
