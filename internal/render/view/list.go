package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/graph"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/triage"
	"github.com/pastgrace/pastgrace/internal/values"
)

// causesInFull is the number of root causes up to which each gets all of its steps.
const causesInFull = 3

// list prints the stuck objects by root cause, and then the other deletions.
func (p *page) list(a *triage.Answer) {
	findings := a.Findings()
	p.headline(a, graph.Stuck(findings), len(graph.RootCauses(findings)))
	p.byRootCause(findings)
	p.nodeDrain(a)
}

func (p *page) byRootCause(findings []*graph.Node) {
	causes := graph.RootCauses(findings)
	explained, _ := bounded(p, causes, causesShown)
	for _, c := range explained {
		p.rootCause(c, p.Wide() || len(causes) <= causesInFull)
	}
	p.boundedBullets(left, "More root causes, which -o wide explains:", values.Map(causes[len(explained):], p.title))
	p.progressing(values.Filter(findings, func(n *graph.Node) bool { return !n.Blocked() }))
}

func (p *page) headline(a *triage.Answer, stuck []*graph.Node, causes int) {
	if len(stuck) > 0 {
		p.Paragraph(left, render.Bold, fmt.Sprintf("Stuck: %s, with %s.", count(stuck), text.Count(causes, "root cause")))
		return
	}
	line, checked, tone := "No pod is stuck", text.Count(a.PodsRead, "pod")+" checked", render.Green
	switch {
	case a.Subjects == triage.Namespaces:
		line, checked = "No namespace is stuck", text.Count(len(a.Nodes), "deletion")+" in progress"
	case a.Subjects == triage.AllKinds && a.Dump:
		line, checked = "Nothing is stuck", "the dump has "+text.Count(a.KindsRead, "kind")+" and "+text.Count(a.PodsRead, "pod")
	case a.Subjects == triage.AllKinds:
		line, checked = "Nothing is stuck", text.Count(a.KindsRead, "kind")+" checked"
	case a.AllNamespaces:
		line = "No pod or namespace is stuck"
	}
	if a.Namespace != "" {
		line += " in namespace " + a.Namespace
	}
	if a.Node != "" {
		line += " on node " + a.Node
	}
	if a.Partial {
		line, tone = line+" among what could be read", render.Yellow
	}
	p.Paragraph(left, tone, line+" ("+checked+").")
}

// count gives a number of objects, as in "3 pods, 1 namespace and 2 other objects".
func count(nodes []*graph.Node) string {
	counts := map[api.Kind]int{}
	for _, n := range nodes {
		counts[n.Kind]++
	}
	var parts []string
	add := func(n int, noun string) {
		if n > 0 {
			parts = append(parts, text.Count(n, noun))
		}
	}
	add(counts[api.KindPod], "pod")
	add(counts[api.KindNamespace], "namespace")
	if others := len(nodes) - counts[api.KindPod] - counts[api.KindNamespace]; len(parts) == 0 {
		add(others, "object")
	} else {
		add(others, "other object")
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return strings.Join(parts[:len(parts)-1], ", ") + " and " + parts[len(parts)-1]
}

// rootName is the reason, with what the objects that share the root cause have in common.
func rootName(root *graph.Branch) string {
	name, key := string(root.Reason), root.Identity()
	switch workload := root.Owner.Workload; {
	case workload.Exists() && key.Object == workload.Ref():
		name += fmt.Sprintf(": finalizers of %s (%s)", workload.Reference(), root.Owner.State)
	case root.Culprit.Name == "" && key.Culprit.Name != "":
		name += ": probably " + render.Culprit(key.Culprit)
	case key.Culprit.Name != "", key.Object.Name != "" && root.Culprit.Name != "":
		name += ": " + render.Culprit(api.Culprit{Kind: root.Culprit.Kind, Name: root.Culprit.Name})
	}
	if key.Node != "" {
		name += " on node " + key.Node
	}
	return name
}

func (p *page) title(c graph.RootCause) string {
	return rootName(c.Branch) + ", blocking " + count(c.Blocked)
}

func (p *page) rootCause(c graph.RootCause, allSteps bool) {
	p.Blank()
	p.Paragraph(left, render.Red, p.title(c))
	p.Paragraph(body, render.Plain, render.Sentence(c.Summary))
	facts, _ := bounded(p, factsOf(c.Edges), objectsShown)
	p.tree(body.Rest, facts)
	if pod := c.Riskiest(); pod != nil {
		because := pod.Because
		if because != "" && len(c.Blocked) > 1 {
			because += " (" + pod.Object.Reference() + ")"
		}
		p.Verdict(body.With("Force delete: "), pod.ForceDelete, because)
	}
	if c.Of.Object.IsPod() {
		p.Paragraph(body, render.Faint, "Finding "+p.source(c.Of)+".")
	}
	shown, rest := bounded(p, c.Blocked, objectsShown)
	if p.objectTable(shown); rest != "" {
		p.Paragraph(body, render.Faint, rest)
	}
	var replacements []string
	for _, n := range values.Filter(shown, func(n *graph.Node) bool { return n.Replacement.Summary != "" }) {
		replacements = append(replacements, n.Object.Reference()+": "+render.Sentence(n.Replacement.Summary))
	}
	p.Bullets(body, "Replacements:", replacements)
	p.atStake(append([]*graph.Node{c.Of}, shown...))
	heading, steps := "Next:", len(c.Steps)
	if len(c.Blocked) > 1 || c.Blocked[0] != c.Of {
		heading = "Next, for " + c.Of.Object.Located() + ":"
	}
	if !allSteps {
		steps = 1
	}
	if p.fix(heading, c.Branch, steps); p.Wide() && c.Of.Object.IsPod() {
		p.Bullets(body, "Evidence for "+c.Of.Object.Located()+":", c.Of.Evidence)
	}
}

// atStake gives the first warning for each kind or, with -o wide, all.
func (p *page) atStake(nodes []*graph.Node) {
	groups := values.GroupBy(values.Filter(nodes, func(n *graph.Node) bool { return n.AtStake != "" }), func(n *graph.Node) cluster.Ref {
		if p.Wide() {
			return n.Object.Ref()
		}
		return cluster.Ref{Kind: string(n.Kind)}
	})
	p.Bullets(body, "At stake:", slices.Compact(values.Map(groups, func(same []*graph.Node) string { return render.Sentence(same[0].AtStake) })))
}

// objectTable has the columns for pods only if there are any.
func (p *page) objectTable(nodes []*graph.Node) {
	type column struct {
		header string
		cell   func(*graph.Node) string
	}
	columns := []column{
		{"OBJECT", func(n *graph.Node) string { return n.Object.Located() }},
		{"STUCK", func(n *graph.Node) string { return p.clock.Age(n.Since) }},
		{"FORCE DELETE", func(n *graph.Node) string {
			if !n.Object.Deleting() {
				return ""
			}
			return string(n.ForceDelete)
		}},
		{"STATUS", func(n *graph.Node) string { return n.Status }},
		{"PHASE", func(n *graph.Node) string { return n.Phase }},
		{"NODE", func(n *graph.Node) string { return n.Node }},
	}
	if p.Wide() || slices.ContainsFunc(nodes, func(n *graph.Node) bool { return n.Reason != nodes[0].Reason }) {
		columns = slices.Insert(columns, 3, column{"REASON", func(n *graph.Node) string { return string(n.Reason) }})
	}
	finalizer := func(n *graph.Node) string { return n.Branches[0].Finalizer }
	if p.Wide() || slices.ContainsFunc(nodes, func(n *graph.Node) bool {
		return n.Kind != api.KindNamespace && n.Reason == nodes[0].Reason && finalizer(n) != finalizer(nodes[0])
	}) {
		columns = append(columns, column{"FINALIZER", finalizer})
	}
	if p.Wide() {
		columns = append(columns, column{"BLOCKER", func(n *graph.Node) string { return string(n.Blocker) }},
			column{"FROM", func(n *graph.Node) string { return string(n.Origin) }}, column{"UID", func(n *graph.Node) string { return string(n.UID) }})
	}
	columns = values.Filter(columns, func(c column) bool { return cmp.Or(values.Map(nodes, c.cell)...) != "" })
	rows := [][]string{values.Map(columns, func(c column) string { return c.header })}
	for _, n := range nodes {
		rows = append(rows, values.Map(columns, func(c column) string { return c.cell(n) }))
	}
	p.Blank()
	p.Table(body, rows)
}

func (p *page) progressing(nodes []*graph.Node) {
	const progressingShown = 50
	if len(nodes) == 0 {
		return
	}
	slices.SortStableFunc(nodes, func(a, b *graph.Node) int { return b.Object.Deadline.Compare(a.Object.Deadline) })
	p.Blank()
	p.Paragraph(left, render.Bold, "Terminating and not stuck: "+count(nodes))
	rows := [][]string{{"OBJECT", "STATE", "DEADLINE"}}
	shown, rest := bounded(p, nodes, progressingShown)
	for _, n := range shown {
		rows = append(rows, []string{n.Object.Located(), string(n.Reason), p.clock.Relative(n.Object.Deadline)})
	}
	if p.Table(body, rows); rest != "" {
		p.Paragraph(body, render.Faint, rest)
	}
}

func (p *page) nodeDrain(a *triage.Answer) {
	d := values.OrZero(a.Drain)
	p.Blank()
	switch {
	case d.Cordoned == nil:
	case !*d.Cordoned:
		p.Paragraph(left, render.Plain, "Node "+d.Node+" is not cordoned, so no drain is under way.")
	case len(d.Budgets) > 0:
		p.boundedBullets(left, "Node "+d.Node+" is cordoned, and these pods cannot be evicted:", values.Map(d.Budgets, func(b triage.Budget) string {
			return p.names(b.Pods) + ": " + render.Sentence(b.Why)
		}))
		p.Paragraph(left, render.Faint, "For the steps: kubectl pastgrace drain "+d.Node)
	case !slices.ContainsFunc(a.Unseen, func(u api.Unseen) bool { return u.Source == cluster.Budgets.Source() }):
		p.Paragraph(left, render.Plain, "Node "+d.Node+" is cordoned, and no PodDisruptionBudget blocks these pods.")
	}
}
