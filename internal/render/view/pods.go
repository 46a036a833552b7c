package view

import (
	"cmp"
	"fmt"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster/explain"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
)

// What -o table leaves to -o wide.
const (
	podsShown      = 5
	problemsInFull = 3
	problemsShown  = 20
	whyLimit       = 400
)

// source says where a pod's finding comes from and, for an agent's, how old it is.
func (p *printer) source(pod explain.Result) string {
	if pod.Origin == api.OriginAgent && !pod.ObservedAt.IsZero() {
		return describeOrigin(pod.Origin) + ", " + p.Clock.Relative(pod.ObservedAt)
	}
	return describeOrigin(pod.Origin)
}

func describeOrigin(origin api.Origin) string {
	if origin == api.OriginAgent {
		return "from the node's agent"
	}
	return "from the API alone"
}

func (p *printer) title(problem explain.Problem) string {
	text := fmt.Sprintf("%s: %s", problem[0].Reason, words.Count(len(problem), "pod"))
	if nodes := problem.Nodes(); len(nodes) > 0 {
		text += " on " + words.Some(nodes)
	}
	origin := p.source(problem[0])
	if problem[len(problem)-1].Origin != problem[0].Origin {
		origin += ", some " + describeOrigin(api.OriginAPI)
	}
	return text + " (" + origin + ")"
}

func podName(pod explain.Result) string { return pod.Namespace + "/" + pod.Name }

// shown returns the pods to list, and words the rest.
func (p *printer) shown(pods []explain.Result) (listed []explain.Result, rest string) {
	if p.wide() || len(pods) <= podsShown+1 {
		return pods, ""
	}
	return pods[:podsShown], more(len(pods) - podsShown)
}

func (p *printer) problem(problem explain.Problem, among int) {
	first, body := problem[0], indent(1)
	p.blank()
	p.paragraph(indent(0), red, p.title(problem))
	p.paragraph(body, plain, sentence(first.Summary))
	p.verdict(body, problem)

	listed, rest := p.shown(problem)
	p.blank()
	p.podTable(body, listed)
	if rest != "" {
		p.paragraph(body, faint, rest)
	}
	var others, lastKnown, replacements []string
	for _, pod := range listed {
		if pod.Summary != first.Summary && pod.Reason == first.Reason {
			others = append(others, podName(pod)+": "+pod.Summary)
		}
		if pod.LastKnown != "" {
			lastKnown = append(lastKnown, podName(pod)+": "+pod.LastKnown)
		}
		if pod.Replacement.Summary != "" {
			replacements = append(replacements, podName(pod)+": "+sentence(pod.Replacement.Summary))
		}
	}
	p.bullets(body, "Where pods differ:", others)
	p.bullets(body, "Before the agent stopped reporting:", lastKnown)
	p.bullets(body, "Replacements:", replacements)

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

func (p *printer) verdict(m margin, problem explain.Problem) {
	pod := problem.Riskiest()
	p.paragraph(m, toneOf(pod.ForceDelete), fmt.Sprintf("Force delete: %s (%s).", pod.ForceDelete, pod.ForceDelete.Meaning()))
	label := "Because"
	if pod.ForceDelete == api.Ineffective {
		label = "Besides"
	}
	if len(problem) > 1 {
		label += ", for " + podName(pod)
	}
	if pod.Because != "" {
		p.paragraph(m, plain, label+": "+sentence(pod.Because))
	}
}

func (p *printer) podTable(m margin, pods []explain.Result) {
	rows := [][]string{{"POD", "STATUS", "PHASE", "STUCK", "FORCE DELETE", "FROM"}}
	manyNodes := p.wide() || len(explain.Problem(pods).Nodes()) > 1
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
	moving := slices.DeleteFunc(slices.Clone(p.Pods), explain.Result.Blocked)
	if len(moving) == 0 {
		return
	}
	slices.SortStableFunc(moving, func(a, b explain.Result) int { return b.Deadline.Compare(a.Deadline) })
	p.blank()
	p.paragraph(indent(0), bold, "Terminating and not stuck: "+words.Count(len(moving), "pod"))
	rows := [][]string{{"POD", "STATE", "DEADLINE"}}
	listed, rest := firstOf(moving, p.limit(movingShown))
	for _, pod := range listed {
		rows = append(rows, []string{podName(pod), string(pod.Reason), p.deadline(pod)})
	}
	if p.table(indent(1), rows); rest > 0 {
		p.paragraph(indent(1), faint, more(rest))
	}
}

func (p *printer) deadline(pod explain.Result) string {
	return words.Timestamp(pod.Deadline) + " (" + p.Clock.Relative(pod.Deadline) + ")"
}
