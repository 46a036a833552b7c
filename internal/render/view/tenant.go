package view

import (
	"fmt"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster/graph"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/values"
)

// fix prints the steps for a root cause. A user with rights to one namespace gets those that they can take, and a line
// for whoever can take the others.
func (p *page) fix(heading string, root *graph.Branch, most int) {
	if p.tenant == "" {
		p.Steps(body, heading, values.First(root.Steps, most))
		return
	}
	n, own := root.Of, values.Filter(root.Steps, func(step api.Step) bool { return catalogue.StaysInNamespace(step, p.tenant) })
	p.Steps(body, "What you can do:", values.First(own, most))
	if len(own) == len(root.Steps) {
		return
	}
	p.Blank()
	if n.Object.IsPod() && n.Object.Deleting() && n.ForceDelete != api.Safe {
		p.Paragraph(body, render.Yellow, "Do not force-delete the pod: that fixes nothing, and it may still run.")
	}
	p.Paragraph(body, render.Bold, "The fix needs rights beyond this namespace. Send your cluster's administrator:")
	where := ""
	if n.Node != "" {
		where = " on node " + n.Node
	}
	p.Line(body.Rest+"  ", render.Cyan, fmt.Sprintf("%s is stuck Terminating%s (%s). Please run: kubectl pastgrace %s",
		n.Object.Reference(), where, root.Reason, n.Object.Located()))
}
