package explain

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/values"
)

// reportsQuery is one list, whatever the number of stuck pods. Any node's report may hold a pod whose object is gone.
func (q *Inquiry) reportsQuery() cluster.Query {
	query := cluster.Query{Kind: cluster.Reports}
	if q.Scope.Node != "" {
		query.Fields = fields.OneTermEqualSelector(metav1.ObjectNameField, q.Scope.Node).String()
	}
	return query
}

// report returns a node's NodeReport, or nil. One that an earlier Node of the same name owns is of another machine.
func (q *Inquiry) report(node string) *cluster.Report {
	report := cluster.Get[cluster.Report](q.Snapshot, cluster.Reports, "", node)
	if report == nil {
		return nil
	}
	current, _ := q.Object(cluster.Nodes, "", node)
	ownedByAnother := slices.ContainsFunc(report.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return current.UID != "" && owner.UID != current.UID
	})
	if ownedByAnother {
		return nil
	}
	return report
}

// reported returns what a node's report says of a pod.
func (q *Inquiry) reported(node string, pod podIdentity) (statement, bool) {
	report := q.report(node)
	finding := values.Find(values.OrZero(report).Status.Findings, func(f api.Finding) bool { return identityOf(f) == pod })
	if finding == nil {
		return statement{}, false
	}
	return reportStatement(report, *finding), true
}

func identityOf(f api.Finding) podIdentity { return podIdentity{f.Namespace, f.Name, f.UID} }

// reportStatement takes a report's finding whole. Its verdict is derived again from its checks, and its blocker from its reason.
func reportStatement(report *cluster.Report, f api.Finding) statement {
	entry := catalogue.Lookup(f.Reason)
	ownNode := f.Node == "" || f.Node == report.Name
	f.Node, f.Blocker, f.ObservedAt = report.Name, entry.Blocker, cmp.Or(f.ObservedAt, report.Status.ObservedAt).UTC()
	claimed := f.ForceDelete
	f.ForceDelete = f.Safety.Verdict(false)
	deciding, _ := f.Safety.Deciding()
	if !slices.Contains(api.Verdicts(), claimed) {
		claimed = api.Unknown
	}
	if claimed != api.Ineffective && claimed.GraverThan(f.ForceDelete) {
		f.ForceDelete = claimed
	}
	return statement{medium: inReport, finding: f, because: deciding.Detail, wellFormed: ownNode && agentsGive(entry)}
}

// adoptReport takes over a whole finding, so that it reads as it does on the node. r names the pod.
func (r *Result) adoptReport(s statement, own api.StepParams) {
	f := s.finding
	f.Kind, f.Origin, f.Phase, f.Replacement = r.Kind, api.OriginAgent, cmp.Or(r.Phase, f.Phase), api.Replacement{}
	if !r.Deadline.IsZero() {
		f.Workload, f.Claims = r.Workload, r.Claims
	}
	if !f.Blocked() || !f.Since.IsZero() {
		r.Since = f.Since
	}
	f.Since, f.NextSteps = r.Since, s.rebuildSteps(own)
	if dropped := len(s.finding.NextSteps) - len(f.NextSteps); dropped > 0 {
		f.Unseen = append(slices.Clip(f.Unseen), api.Unseen{Source: cluster.Reports.Source(), Why: fmt.Sprintf(
			"the report of node %s has %s that this plugin cannot vouch for; the agent's log has them", f.Node, words.Count(dropped, "step"))})
	}
	r.Finding, r.Because, r.fromReport = f, s.because, true
	r.rewrite(words.DefuseReport)
}

// reportGap says why a finding lacks what its node's report would add. It is empty where no more can be said.
func (q *Inquiry) reportGap(node string, fromAgent bool) []api.Unseen {
	const adds = "; a NodeReport would add the stage, the culprit, the node's evidence, every safety check and the further steps"
	var why string
	switch report, coverage := q.report(node), q.Coverage(q.reportsQuery()); {
	case report != nil && report.Flaw != nil:
		why = flawOf(report)
	case report != nil && report.Status.Omitted > 0:
		why = fmt.Sprintf("the report of node %s is full, and leaves out %s", node, words.Count(report.Status.Omitted, "finding"))
	case report != nil, !fromAgent:
		return nil
	case coverage.Outcome == cluster.NotServed:
		why = "the cluster does not serve them at " + api.Version + adds
	case coverage.Outcome == cluster.NotSaved:
		why = "the dump lacks them" + adds
	case coverage.Err != nil:
		why = coverage.Err.Error() + adds
	default:
		why = "node " + node + " has none" + adds
	}
	return []api.Unseen{{Source: cluster.Reports.Source(), Why: why}}
}

func flawOf(report *cluster.Report) string {
	return fmt.Sprintf("the report of node %s was not read, because %v", report.Name, report.Flaw)
}

// flawedReports names the reports that were not read. Each may hide a pod whose object is gone.
func (q *Inquiry) flawedReports() []api.Unseen {
	var flawed []*cluster.Report
	var others []string
	for _, report := range cluster.List[cluster.Report](q.Snapshot, cluster.Reports, "") {
		if report.Flaw != nil && (q.Scope.Node == "" || q.Scope.Node == report.Name) {
			flawed, others = append(flawed, report), append(others, report.Name)
		}
	}
	if len(flawed) == 0 {
		return nil
	}
	why := flawOf(flawed[0])
	if len(flawed) > 1 {
		why += "; nor were those of " + words.Some(others[1:])
	}
	return []api.Unseen{{Source: cluster.Reports.Source(), Why: why}}
}
