package explain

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
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Doctor asks which nodes have no working agent, or one that cannot see.
type Doctor struct {
	// Nodes selects the nodes to check.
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
	Healthy  int            `json:"healthy"`
	Problems []AgentProblem `json:"problems"`
	// Notes are worth knowing, and are no fault.
	Notes []AgentProblem `json:"notes,omitempty"`
	// Fresh is set when the agents were asked to answer.
	Fresh  bool         `json:"fresh"`
	Unseen []api.Unseen `json:"unseen,omitempty"`
}

// AgentProblem is the nodes that one remedy would mend. The steps take the first as their example.
type AgentProblem struct {
	Reason    AgentReason    `json:"reason"`
	Summary   string         `json:"summary"`
	Nodes     []AffectedNode `json:"nodes"`
	NextSteps []api.Step     `json:"nextSteps"`
}

// AffectedNode is a node with what is particular to it.
type AffectedNode struct {
	Name   string `json:"name"`
	Detail string `json:"detail,omitempty"`
}

func (d Doctor) nodesQuery() cluster.Query {
	return cluster.Query{Kind: cluster.Nodes, Labels: d.Nodes.String()}
}

// Needs is a cluster.Needs. Its requests do not grow with the number of nodes.
func (d Doctor) Needs(snapshot *cluster.Snapshot) []cluster.Query {
	q := newInquiry(snapshot)
	queries := append(q.fleetNeeds(), d.nodesQuery())
	for _, set := range q.fleet().sets {
		queries = append(queries, refusalsQuery(set))
	}
	return queries
}

// Concerned lists the nodes to check.
func (d Doctor) Concerned(snapshot *cluster.Snapshot) []string {
	var names []string
	for _, node := range snapshot.Objects(cluster.Nodes, "") {
		if d.Nodes.Matches(labels.Set(node.Labels)) {
			names = append(names, node.Name)
		}
	}
	return names
}

// Check fails rather than call healthy what it could not see.
func (d Doctor) Check(snapshot *cluster.Snapshot) (*Checkup, error) {
	q, nodes := newInquiry(snapshot), d.Concerned(snapshot)
	if err := q.Coverage(d.nodesQuery()).Err; err != nil {
		return nil, fmt.Errorf("cannot list nodes: %w", err)
	}
	if len(nodes) == 0 {
		return nil, errors.New("there is no node to check")
	}
	checkup := &Checkup{
		SchemaVersion: api.SchemaVersion, Clock: q.Clock, Nodes: len(nodes), Fresh: len(q.Looks) > 0, Unseen: cleanUnseen(q.gaps()),
	}
	var faults, notes []nodeFault
	for _, name := range nodes {
		c := q.agentCase(name)
		own := c.faults()
		if len(own) == 0 {
			checkup.Healthy++
		}
		faults, notes = append(faults, onNode(name, own)...), append(notes, onNode(name, c.notes(d.Version))...)
	}
	checkup.Problems, checkup.Notes = groupFaults(faults), groupFaults(notes)
	if len(faults) > 0 {
		return checkup, nil
	}
	return checkup, q.fleetGap()
}

// fleetGap says why a checkup that found nothing proves nothing.
func (q *Inquiry) fleetGap() error {
	for _, query := range q.fleetNeeds() {
		if err := q.Coverage(query).Err; err != nil {
			return fmt.Errorf("cannot list %s: %w", query.Kind.Resource, err)
		}
	}
	for node, err := range q.Looks {
		if err != nil {
			return fmt.Errorf("no fresh look at node %s: %w", node, err)
		}
	}
	if !q.listed(q.reportsQuery()) {
		return errors.New("the dump holds no NodeReport; save them with: kubectl get nodes,nodereports,daemonsets,pods,events -A -o json")
	}
	return nil
}

// faults lists the outage or else what keeps a running agent from seeing or saying all.
func (c agentCase) faults() []*agentFault {
	if outage := c.outage(); outage != nil {
		return []*agentFault{outage}
	}
	if c.Outcome(c.reportsQuery()) == cluster.NotServed {
		return []*agentFault{c.fault(ReportsNotServed, catalogue.InstallCRD, "The cluster does not serve NodeReports at "+api.Version+
			", so agents cannot say how they are, and their findings come as one sentence", "")}
	}
	report := values.OrZero(c.report)
	if report.Flaw != nil {
		return []*agentFault{c.fault(AgentReportFlawed, catalogue.ShowReport, "The node's report was not read", report.Flaw.Error())}
	}
	var faults []*agentFault
	for _, source := range report.Status.Sources {
		if source.State == api.SourceFailed {
			faults = append(faults, c.fault(AgentSourceFailing, catalogue.MendSource,
				"The agent cannot read its source "+words.DefuseReport(string(source.Name)), words.DefuseReport(source.Error)))
		}
	}
	if rights := report.Status.MissingRights; len(rights) > 0 {
		faults = append(faults, c.fault(AgentLacksRights, catalogue.GrantRights,
			"The agent may not "+words.DefuseReport(strings.Join(rights, ", ")), ""))
	}
	return faults
}

func (c agentCase) notes(version string) []*agentFault {
	if c.report == nil || c.outage() != nil {
		return nil
	}
	var notes []*agentFault
	if c.unconfirmed() {
		notes = append(notes, c.fault(AgentUnconfirmed, catalogue.AskAllAgents,
			"There is a report, and no agent's pod is in sight: the agent runs on the host, or was removed", ""))
	}
	if theirs := c.report.Status.AgentVersion; theirs != "" && strings.TrimPrefix(theirs, "v") != strings.TrimPrefix(version, "v") {
		notes = append(notes, c.fault(AgentOtherVersion, catalogue.AlignVersion,
			fmt.Sprintf("The agent is of version %s, and this plugin of %s", words.DefuseReport(theirs), version), ""))
	}
	return notes
}

// unconfirmed reports whether only a report, which outlasts its writer, speaks for the agent.
func (c agentCase) unconfirmed() bool { return c.pod.Pod == nil && !c.Looks.Answered(c.node.name) }

type nodeFault struct {
	node string
	*agentFault
}

func onNode(node string, faults []*agentFault) []nodeFault {
	var all []nodeFault
	for _, fault := range faults {
		all = append(all, nodeFault{node, fault})
	}
	return all
}

// groupFaults puts the largest group first.
func groupFaults(faults []nodeFault) []AgentProblem {
	problems := []AgentProblem{}
	for _, group := range groupBy(faults, func(f nodeFault) string { return f.summary }) {
		problem := AgentProblem{Reason: group[0].reason, Summary: text.Clean(group[0].summary), NextSteps: []api.Step{group[0].step}}
		for _, fault := range group {
			problem.Nodes = append(problem.Nodes, AffectedNode{text.Clean(fault.node), text.Clean(fault.detail)})
		}
		problems = append(problems, problem)
	}
	slices.SortStableFunc(problems, func(a, b AgentProblem) int { return cmp.Compare(len(b.Nodes), len(a.Nodes)) })
	return problems
}
