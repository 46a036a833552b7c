package view

import (
	"fmt"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/explain"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/text"
)

// drain is a drain's result as it is printed.
type drain struct {
	Node string `json:"node"`
	// Cordoned is nil where the Node could not be read.
	Cordoned *bool    `json:"cordoned,omitempty"`
	Budgets  []budget `json:"disruptionBudgets,omitempty"`
}

// budget is a disruption budget that lets none of Pods be evicted.
type budget struct {
	Namespace      string   `json:"namespace"`
	Name           string   `json:"name"`
	CurrentHealthy int32    `json:"currentHealthy"`
	DesiredHealthy int32    `json:"desiredHealthy"`
	Pods           []string `json:"pods"`
}

func newDrain(result *explain.Result) *drain {
	if result == nil {
		return nil
	}
	d := &drain{Node: result.Name}
	if result.Status != "" {
		d.Cordoned = new(result.Status == explain.Cordoned)
	}
	for _, cause := range result.Causes {
		if pdb := cluster.As[policyv1.PodDisruptionBudget](cause.On); pdb != nil {
			b := budget{text.Clean(pdb.Namespace), text.Clean(pdb.Name), pdb.Status.CurrentHealthy, pdb.Status.DesiredHealthy, nil}
			for _, edge := range cause.Edges {
				b.Pods = append(b.Pods, text.Clean(edge.From.Name))
			}
			d.Budgets = append(d.Budgets, b)
		}
	}
	return d
}

func (p *printer) drain() {
	d := newDrain(p.Drain)
	if d == nil || d.Cordoned == nil {
		return
	}
	p.blank()
	switch {
	case !*d.Cordoned:
		p.paragraph(indent(0), plain, "Node "+d.Node+" is not cordoned, so no drain is under way.")
	case len(d.Budgets) > 0:
		p.paragraph(indent(0), red, "Node "+d.Node+" is cordoned, and these disruption budgets allow no eviction from it:")
		rows := [][]string{{"BUDGET", "HEALTHY", "REQUIRED", "PODS HERE"}}
		for _, b := range d.Budgets {
			pods := words.Some(b.Pods)
			if p.wide() {
				pods = strings.Join(b.Pods, ", ")
			}
			rows = append(rows, []string{b.Namespace + "/" + b.Name, fmt.Sprint(b.CurrentHealthy), fmt.Sprint(b.DesiredHealthy), pods})
		}
		p.table(indent(1), rows)
		var reasons []string
		for _, cause := range p.Drain.Causes {
			if why := sentence(cause.Summary); !slices.Contains(reasons, why) {
				reasons = append(reasons, why)
			}
		}
		p.bullets(indent(1), "Why, with the steps in kubectl pastgrace drain "+d.Node+":", reasons)
	case !p.Lacks(cluster.Budgets):
		p.paragraph(indent(0), plain, "Node "+d.Node+" is cordoned, and no disruption budget holds these pods.")
	}
}
