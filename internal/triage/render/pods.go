package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/triage"
)

// What -o table leaves to -o wide.
const (
	podsShown      = 5
	problemsInFull = 3
	problemsShown  = 20
	whyLimit       = 300
)

func describeOrigin(origin api.Origin) string {
	if origin == api.OriginAgent {
		return "from the node's agent"
	}
	return "from the API alone"
}

func title(problem triage.Problem) string {
	text := fmt.Sprintf("%s: %s", problem[0].Reason, triage.Count(len(problem), "pod"))
	if nodes := problem.Nodes(); len(nodes) > 0 {
		text += " on " + triage.Some(nodes)
	}
	origin := describeOrigin(problem[0].Origin)
	if problem[len(problem)-1].Origin != problem[0].Origin {
		origin += ", some " + describeOrigin(api.OriginAPI)
	}
	return text + " (" + origin + ")"
}

func podName(pod triage.PodFinding) string { return pod.Namespace + "/" + pod.Name }

// shown returns the pods to list, and words the rest.
func (p *printer) shown(pods []triage.PodFinding) (listed []triage.PodFinding, rest string) {
	if p.wide() || len(pods) <= podsShown+1 {
		return pods, ""
	}
	return pods[:podsShown], fmt.Sprintf("and %d more, which -o wide lists", len(pods)-podsShown)
}

func (p *printer) problem(problem triage.Problem, among int) {
	first, body := problem[0], indent(1)
	p.blank()
	p.paragraph(indent(0), red, title(problem))
	p.paragraph(body, plain, sentence(first.Summary))
	p.verdict(body, problem.Verdict())

	listed, rest := p.shown(problem)
	p.blank()
	p.podTable(body, listed)
	if rest != "" {
		p.paragraph(body, faint, rest)
	}
	var others []string
	for _, pod := range listed {
		if pod.Summary != first.Summary && pod.Reason == first.Reason {
			others = append(others, podName(pod)+": "+pod.Summary)
		}
	}
	p.bullets(body, "Where pods differ:", others)

	heading, steps := "Next:", first.NextSteps
	if len(problem) > 1 {
		heading = "Next, taking " + podName(first) + " as the example:"
	}
	if p.wide() {
		p.bullets(body, "Evidence for "+podName(first)+":", first.Evidence)
	} else if among > problemsInFull {
		steps = steps[:min(len(steps), 1)]
	}
	p.steps(body, heading, steps)
}

func (p *printer) verdict(m margin, verdict api.Verdict) {
	p.paragraph(m, toneOf(verdict), fmt.Sprintf("Force delete: %s (%s).", verdict, verdict.Meaning()))
}

func (p *printer) podTable(m margin, pods []triage.PodFinding) {
	rows := [][]string{{"POD", "STATUS", "PHASE", "STUCK", "FORCE DELETE", "FROM"}}
	manyNodes := p.wide() || len(triage.Problem(pods).Nodes()) > 1
	if manyNodes {
		rows[0] = append(rows[0], "NODE")
	}
	if p.wide() {
		rows[0] = append(rows[0], "REASON", "BLOCKER", "UID")
	}
	for _, pod := range pods {
		row := []string{podName(pod), pod.Status, pod.Phase, p.Clock.Age(pod.Since), string(pod.ForceDelete), string(pod.Origin),
			pod.Node, string(pod.Reason), string(pod.Blocker), string(pod.UID)}
		for i := range row {
			row[i] = cmp.Or(row[i], "-")
		}
		rows = append(rows, row[:len(rows[0])])
	}
	p.table(m, rows)
}

func (p *printer) movingPods() {
	moving := slices.DeleteFunc(slices.Clone(p.Pods), triage.PodFinding.Blocked)
	if len(moving) == 0 {
		return
	}
	slices.SortStableFunc(moving, func(a, b triage.PodFinding) int { return b.Deadline.Compare(a.Deadline) })
	p.blank()
	p.paragraph(indent(0), bold, "Terminating and not stuck: "+triage.Count(len(moving), "pod"))
	rows := [][]string{{"POD", "STATE", "DEADLINE"}}
	for _, pod := range moving {
		rows = append(rows, []string{podName(pod), string(pod.Reason), p.deadline(pod)})
	}
	p.table(indent(1), rows)
}

func (p *printer) deadline(pod triage.PodFinding) string {
	return triage.Timestamp(pod.Deadline) + " (" + p.Clock.Relative(pod.Deadline) + ")"
}

func (p *printer) drain() {
	drain := p.Drain
	if drain == nil || drain.Cordoned == nil {
		return
	}
	p.blank()
	switch {
	case !*drain.Cordoned:
		p.paragraph(indent(0), plain, "Node "+drain.Node+" is not cordoned, so no drain is under way.")
	case len(drain.Budgets) > 0:
		p.paragraph(indent(0), red, "Node "+drain.Node+" is cordoned, and these disruption budgets allow no eviction from it:")
		rows := [][]string{{"BUDGET", "HEALTHY", "REQUIRED", "PODS HERE"}}
		for _, budget := range drain.Budgets {
			pods := triage.Some(budget.Pods)
			if p.wide() {
				pods = strings.Join(budget.Pods, ", ")
			}
			rows = append(rows, []string{budget.Namespace + "/" + budget.Name, fmt.Sprint(budget.CurrentHealthy), fmt.Sprint(budget.DesiredHealthy), pods})
		}
		p.table(indent(1), rows)
		p.paragraph(indent(1), plain, "The drain goes on once more of a budget's pods are healthy than it requires: add a replica on another node, or relax the budget.")
	case !p.Lacks(triage.SourceBudgets):
		p.paragraph(indent(0), plain, "Node "+drain.Node+" is cordoned, and no disruption budget holds these pods.")
	}
}

func (p *printer) podView() {
	if p.NotDeleting {
		p.paragraph(indent(0), green, "Pod "+p.Scope.Pod+" is not being deleted.")
	}
	for _, pod := range p.Pods {
		p.pod(pod)
	}
}

func (p *printer) pod(pod triage.PodFinding) {
	body := indent(1)
	p.blank()
	if pod.Blocked() {
		p.paragraph(indent(0), red, fmt.Sprintf("Pod %s: %s for %s (%s)", podName(pod), pod.Reason, p.Clock.Age(pod.Since), describeOrigin(pod.Origin)))
	} else {
		p.paragraph(indent(0), green, fmt.Sprintf("Pod %s is not stuck: %s (%s)", podName(pod), pod.Reason, describeOrigin(pod.Origin)))
	}
	p.paragraph(body, plain, sentence(pod.Summary))
	p.verdict(body, pod.ForceDelete)

	p.blank()
	for _, field := range [][2]string{
		{"Blocker", string(pod.Blocker)},
		{"Culprit", strings.TrimSpace(string(pod.Culprit.Kind) + " " + pod.Culprit.Name)},
		{"Stage", string(pod.Stage)},
		{"Status", pod.Status},
		{"Node", pod.Node},
		{"UID", string(pod.UID)},
	} {
		if field[1] != "" {
			p.paragraph(body.with(fmt.Sprintf("%-9s", field[0]+":")), plain, field[1])
		}
	}
	p.bullets(body, "Evidence:", pod.Evidence)
	p.steps(body, "Next:", pod.NextSteps)
}
