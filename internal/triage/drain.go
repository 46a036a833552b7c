package triage

import (
	"errors"
	"fmt"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/cluster/drain"
	"github.com/pastgrace/pastgrace/internal/cluster/fleet"
	"github.com/pastgrace/pastgrace/internal/cluster/graph"
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Drains asks what blocks the drain of some nodes, or what would. Each node is evaluated as if it alone were drained.
type Drains struct {
	// Names or else Selector chooses the nodes.
	Names    []string
	Selector labels.Selector
	drain.Options
}

// Forecast is the answer to Drains.
type Forecast struct {
	SchemaVersion int             `json:"schemaVersion"`
	Clock         cluster.Clock   `json:"judgedAt"`
	Nodes         []NodeForecast  `json:"nodes"`
	Refreshes     []fleet.Refresh `json:"looks,omitempty"`
	Unseen        []api.Unseen    `json:"unseen,omitempty"`
	// Partial is set when a read failed, so that the lack of obstacles proves nothing.
	Partial bool `json:"partial,omitempty"`
}

// NodeForecast is one node's drain.
type NodeForecast struct {
	Name     string        `json:"name"`
	By       drain.Drainer `json:"by"`
	UnderWay bool          `json:"underWay"`
	// Pods counts those that the drain has to remove.
	Pods int `json:"pods"`
	// SeenByAgent is set when the node's agent has just scanned its kubelet, its runtime and its pods.
	SeenByAgent bool             `json:"seenByAgent"`
	Obstacles   []drain.Obstacle `json:"obstacles"`
	// Risks may slow or block the drain, or would block another drainer's.
	Risks []drain.Obstacle `json:"risks,omitempty"`
	// Unseen lists what that agent could not read beneath the running pods.
	Unseen []api.Unseen `json:"unseen,omitempty"`
}

// Blocked reports whether anything blocks the drain, or would.
func (n NodeForecast) Blocked() bool { return len(n.Obstacles) > 0 }

func (d Drains) nodes(r cluster.Reader) ([]string, error) {
	all, coverage := r.List(cluster.Query{Kind: cluster.Nodes})
	if coverage.Err != nil {
		return nil, fmt.Errorf("cannot list nodes: %w", coverage.Err)
	}
	named, chosen := sets.New(d.Names...), sets.New[string]()
	for _, node := range all {
		if named.Has(node.Name) || (d.Selector != nil && d.Selector.Matches(labels.Set(node.Labels))) {
			chosen.Insert(node.Name)
		}
	}
	if missing := sets.List(named.Difference(chosen)); len(missing) > 0 {
		return nil, fmt.Errorf("node %q not found", missing[0])
	}
	if len(chosen) == 0 {
		return nil, errors.New("no node matches the selector")
	}
	return sets.List(chosen), nil
}

// AgentNodes lists the nodes that have an agent to ask.
func (d Drains) AgentNodes(r cluster.Reader) ([]string, error) {
	nodes, err := d.nodes(r)
	return fleet.WithReports(r, nodes), err
}

// Answer fails if it could not read the nodes or their pods.
func (d Drains) Answer(r cluster.Reader) (*Forecast, error) {
	nodes, err := d.nodes(r)
	if err != nil {
		return nil, err
	}
	f, noPods := &Forecast{SchemaVersion: api.SchemaVersion, Clock: r.Clock(), Refreshes: fleet.Refreshes(r)}, false
	for _, name := range nodes {
		node := drain.Of(r, name, d.Options)
		if node.Coverage.Err != nil {
			return nil, fmt.Errorf("cannot list pods: %w", node.Coverage.Err)
		}
		f.Nodes, noPods = append(f.Nodes, forecastOf(r, node)), node.Coverage.Outcome == cluster.NotSaved
		if flaw := values.OrZero(node.Node.Report).Flaw; flaw != nil {
			f.Unseen = append(f.Unseen, reports.Flawed(r, name)...)
		}
	}
	if noPods {
		return nil, errors.New("the dump has no pods; save them with: " + saveCommand)
	}
	f.Unseen = slices.Concat(cluster.OnePerSource(append(f.Unseen, r.Unseen()...)), r.SkippedFiles())
	f.Partial = len(r.SkippedFiles()) > 0 || slices.ContainsFunc(r.Gaps(), func(g cluster.Gap) bool { return g.Errored() || g.Outcome == cluster.Forbidden })
	return f, nil
}

func forecastOf(r cluster.Reader, d *drain.Drain) NodeForecast {
	f := NodeForecast{
		Name: d.Node.Name, By: d.By, UnderWay: d.UnderWay, Pods: len(d.Leaving), SeenByAgent: d.Node.Refresh.Answered(),
		Obstacles: append([]drain.Obstacle{}, stuckPods(r, d)...), Unseen: d.Node.Forecast().Unseen,
	}
	for _, o := range d.Obstacles() {
		if o.Risk {
			f.Risks = append(f.Risks, o)
		} else {
			f.Obstacles = append(f.Obstacles, o)
		}
	}
	if !f.Blocked() {
		f.Obstacles = append(f.Obstacles, d.Stalled()...)
	}
	return f
}

// stuckPods gives each pod that is already stuck the finding that it has everywhere else.
func stuckPods(r cluster.Reader, d *drain.Drain) []drain.Obstacle {
	type key struct {
		root    cause.Key
		reason  api.Reason
		verdict api.Verdict
	}
	stuck := graph.Stuck(graph.Of(r).Follow(d.Terminating()...))
	groups := values.GroupBy(stuck, func(n *graph.Node) key { return key{n.Roots[0].Identity(), n.Reason, n.ForceDelete} })
	return values.Map(groups, func(pods []*graph.Node) drain.Obstacle {
		first := pods[0]
		return drain.Obstacle{
			Reason: drain.Reason(first.Reason), Culprit: first.Culprit,
			Summary:   fmt.Sprintf("Stuck Terminating, force delete %s: %s", first.ForceDelete, first.Summary),
			NextSteps: append(values.First(first.NextSteps, 1), cause.Step(first.Object, catalogue.ExplainPod)),
		}.For(values.Map(pods, func(n *graph.Node) cluster.Object { return n.Object })...)
	})
}

// NodeDrain is what the answer about a node's pods says of its drain.
type NodeDrain struct {
	Node string `json:"node"`
	// Cordoned is nil where the Node could not be read.
	Cordoned *bool    `json:"cordoned,omitempty"`
	Budgets  []Budget `json:"disruptionBudgets,omitempty"`
}

// Budget is a PodDisruptionBudget that lets none of Pods be evicted.
type Budget struct {
	Namespace      string   `json:"namespace"`
	Name           string   `json:"name"`
	CurrentHealthy int32    `json:"currentHealthy"`
	DesiredHealthy int32    `json:"desiredHealthy"`
	Pods           []string `json:"pods"`
	Why            string   `json:"-"`
}

// nodeDrain considers only the pods in scope.
func (a *Answer) nodeDrain(r cluster.Reader, pods []cluster.Object) *NodeDrain {
	result, node := &NodeDrain{Node: a.Node}, reports.NodeOf(r, a.Node).Object
	if node == nil {
		return result
	}
	if result.Cordoned = &node.Spec.Unschedulable; !node.Spec.Unschedulable {
		return result
	}
	for _, o := range drain.OfPods(r, a.Node, pods, drain.Options{By: drain.Kubectl}).Budgets() {
		for _, pdb := range cluster.AllAs[policyv1.PodDisruptionBudget](o.Budgets) {
			if o.Reason == drain.BudgetRunsOut {
				continue
			}
			i := slices.IndexFunc(result.Budgets, func(b Budget) bool { return b.Namespace == pdb.Namespace && b.Name == pdb.Name })
			if i < 0 {
				i = len(result.Budgets)
				result.Budgets = append(result.Budgets, Budget{pdb.Namespace, pdb.Name, pdb.Status.CurrentHealthy, pdb.Status.DesiredHealthy, nil, o.Summary})
			}
			result.Budgets[i].Pods = append(result.Budgets[i].Pods, o.Objects[0].Name)
		}
	}
	return result
}
