// Package view prints the plugin's answers, for people or for programs. It is separate from render, which the agent links.
package view

import (
	"fmt"
	"io"
	"slices"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/fleet"
	"github.com/pastgrace/pastgrace/internal/cluster/graph"
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/triage"
	"github.com/pastgrace/pastgrace/internal/values"
)

var left, body = render.Indent(0), render.Indent(1)

// What -o table leaves to -o wide.
const (
	objectsShown = 5
	causesShown  = 20
	whyLimit     = 400
)

type page struct {
	render.Page
	clock cluster.Clock
	// tenant is the namespace of a user who has rights to no more, and probed lists the nodes that a probe has scanned.
	tenant string
	probed []string
}

func newPage(options render.Options, clock cluster.Clock) *page {
	return &page{Page: render.Page{Options: options}, clock: clock}
}

// document adds to the common JSON form what only the plugin knows.
type document struct {
	api.Document
	JudgedAt   cluster.Clock      `json:"judgedAt"`
	Drain      *triage.NodeDrain  `json:"drain,omitempty"`
	BlindSpots fleet.BlindSpots   `json:"blindSpots,omitzero"`
	Refreshes  []fleet.Refresh    `json:"looks,omitempty"`
	Waits      []api.Edge         `json:"waitsOn,omitempty"`
	Resolved   []reports.Resolved `json:"resolved,omitempty"`
}

// Write prints an answer.
func Write(w io.Writer, a *triage.Answer, options render.Options) error {
	if options.Format.Structured() {
		findings := values.Map(a.Findings(), func(n *graph.Node) api.Finding { return n.Finding })
		return render.Encode(w, options.Format, document{api.NewDocument(findings, a.Unseen), a.Clock, a.Drain, a.BlindSpots, a.Refreshes, a.Waits, a.Resolved})
	}
	options.RawCommands = a.Dump
	p := newPage(options, a.Clock)
	if a.Tenant && !p.Wide() {
		p.tenant = a.Namespace
	}
	for _, refresh := range values.Filter(a.Refreshes, func(r fleet.Refresh) bool { return r.Probe && r.Answered }) {
		p.probed = append(p.probed, refresh.Node)
	}
	if a.Subjects == triage.OneObject {
		return p.objects(a).Print(w)
	}
	p.list(a)
	p.footer(a)
	return p.Print(w)
}

// bounded splits off the items to show, which with -o wide are all, and describes the rest.
func bounded[T any](p *page, items []T, limit int) (shown []T, rest string) {
	if p.Wide() || len(items) <= limit+1 {
		return items, ""
	}
	return items[:limit], fmt.Sprintf("and %d more, which -o wide lists", len(items)-limit)
}

// boundedBullets is for a list that could be as long as the cluster is large.
func (p *page) boundedBullets(m render.Margin, heading string, items []string) {
	shown, rest := bounded(p, items, causesShown)
	if p.Bullets(m, heading, shown); rest != "" {
		p.Paragraph(m.With("  "), render.Faint, rest)
	}
}

// names lists the first few, or with -o wide all.
func (p *page) names(names []string) string {
	if p.Wide() {
		return strings.Join(names, ", ")
	}
	return text.Some(names)
}

func (p *page) nodes(names []string) string {
	return text.Count(len(names), "node") + " (" + p.names(names) + ")"
}

func (p *page) footer(a *triage.Answer) {
	p.resolved(a.Resolved)
	p.Blank()
	for _, spot := range []struct {
		nodes  []string
		format string
	}{
		{a.BlindSpots.NotReady, "Not Ready: %s. A pod that is deleted there may get stuck."},
		{a.BlindSpots.WithoutAgent, "No working agent: %s. Containers that outlive their pod are not detected there; kubectl pastgrace doctor says why."},
		{a.BlindSpots.Unconfirmed, "Not known to have a working agent: %s."},
	} {
		if len(spot.nodes) > 0 {
			p.Paragraph(left, render.Yellow, fmt.Sprintf(spot.format, p.nodes(spot.nodes)))
		}
	}
	p.refreshes(a.Refreshes, "the findings on these nodes are older, and none counts as safe")
	unseen := slices.Concat(values.Map(a.Findings(), func(n *graph.Node) []api.Unseen { return n.Unseen })...)
	if p.tenant == "" || a.Failure() != nil {
		p.unseen(slices.Concat(unseen, a.Unseen))
	} else {
		p.Blank()
		p.Paragraph(left, render.Faint, "You may read only this namespace; -o wide lists what that leaves out.")
	}
	p.Blank()
	switch {
	case a.Omitted > 0:
		p.Paragraph(left, render.Faint, "In progress and not stuck: "+text.Count(a.Omitted, "deletion")+", which --all lists.")
	case a.Subjects == triage.PodsAndNamespaces && !a.Blocked() && a.Node == "":
		p.Paragraph(left, render.Faint, "kubectl pastgrace all also checks claims, volumes, custom resources and every other kind.")
	}
	if a.Subjects != triage.OneObject && a.Blocked() {
		p.Paragraph(left, render.Faint, "To see one object in full: kubectl pastgrace TYPE/NAME -n NAMESPACE")
	}
	p.evaluatedAt()
}

func (p *page) refreshes(refreshes []fleet.Refresh, consequence string) {
	type outcome struct {
		answered, probe bool
		reason          fleet.Reason
		why             string
	}
	var failures []string
	for _, same := range values.GroupBy(refreshes, func(r fleet.Refresh) outcome {
		if r.Probe {
			return outcome{r.Answered, true, "", r.Why}
		}
		return outcome{r.Answered, false, r.Reason, ""}
	}) {
		nodes := values.Map(same, func(r fleet.Refresh) string { return r.Node })
		if !same[0].Answered {
			failures = append(failures, p.names(nodes)+": "+render.Sentence(same[0].Why))
			continue
		}
		by := "agent"
		if p.Blank(); same[0].Probe {
			by = "probe"
		}
		p.Paragraph(left, render.Faint, fmt.Sprintf("Refreshed by %s (%s).", text.Count(len(nodes), by), p.names(nodes)))
	}
	p.Bullets(left, "The refresh failed, so "+consequence+":", failures)
}

// unseen gives each source once or, with -o wide, each of its errors.
func (p *page) unseen(unseen []api.Unseen) {
	groups := values.GroupBy(unseen, func(u api.Unseen) api.Unseen {
		if p.Wide() {
			return u
		}
		return api.Unseen{Source: u.Source}
	})
	p.boundedBullets(left, "Could not be read:", values.Map(groups, func(same []api.Unseen) string {
		if p.Wide() {
			return string(same[0].Source) + ": " + same[0].Why
		}
		return string(same[0].Source) + ": " + text.Truncate(same[0].Why, whyLimit)
	}))
}

func (p *page) evaluatedAt() {
	p.Paragraph(left, render.Faint, fmt.Sprintf("Evaluated at %s, by %s.", text.Timestamp(p.clock.Now), p.clock.Basis))
}

// source says where a pod's finding comes from and, for an agent's, how old it is.
func (p *page) source(n *graph.Node) string {
	switch {
	case n.Origin != api.OriginAgent:
		return "from the API alone"
	case slices.Contains(p.probed, n.Node):
		return "from a probe"
	case n.ObservedAt.IsZero():
		return "from the node's agent"
	}
	return "from the node's agent, " + p.clock.Relative(n.ObservedAt)
}
